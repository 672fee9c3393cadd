//! The `helm` command. A chart gives one ConfigMap, which has the release's name and its `--set` arguments.

use serde_json::json;

use super::{Answer, Arguments, Engine, Pid, kubectl};

pub fn run(engine: &mut Engine, pid: Pid, all: &[String]) -> Answer {
    let arguments = Arguments::new(all);
    let mut kubectl = |words: &[&str], input: &str| {
        let kubeconfig = arguments
            .get("kubeconfig")
            .expect("Helm would use the user's current context");
        let mut all: Vec<String> = words.iter().map(ToString::to_string).collect();
        all.push(format!("--kubeconfig={kubeconfig}"));
        kubectl::run(engine, pid, &all, input)
    };
    let config_map = |name: &str, data| json!({"kind": "ConfigMap", "metadata": {"name": name, "namespace": arguments.get("namespace")}, "data": data});
    match arguments.words[..] {
        ["version"] => Ok("v4.0.0".into()),
        ["show", "chart", path] => std::fs::read_to_string(format!("{path}/Chart.yaml"))
            .map_err(|_| "Error: Chart.yaml file is missing".into()),
        ["get", "manifest", release] => {
            let record = config_map(&format!("helm.{release}"), json!({})).to_string();
            let found = kubectl(&["get", "--filename=-"], &record)?;
            let found: serde_json::Value =
                serde_json::from_str(&found).map_err(|_| "Error: release: not found")?;
            Ok(found["data"]["manifest"].as_str().unwrap().into())
        }
        ["get", "hooks", _] => Ok(String::new()),
        ["upgrade", release, _] => {
            let set = [arguments.all("set"), arguments.all("set-json")]
                .concat()
                .join(" ");
            let manifest = config_map(release, json!({"set": set})).to_string();
            kubectl(&["apply", "--filename=-"], &manifest)?;
            let record = config_map(&format!("helm.{release}"), json!({"manifest": manifest}));
            kubectl(&["apply", "--filename=-"], &record.to_string())
        }
        _ => panic!("the world does not know: helm {all:?}"),
    }
}
