//! The cluster commands against `tests/mock/program`, for what a real cluster will not do on demand.

mod action;
mod apply;
mod down;
mod failures;
mod faults;
mod hooks;
mod plugin;
mod reuse;
mod run;
mod services;
mod up;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{CONTROL_PLANE, Ran, Sandbox, root};

const TOPOLOGY: &str =
    "name: t\npools: {control-plane: {schedulable: false, labels: {k8s.io/a: b}}}";

/// A Ready control plane, as kind leaves it.
fn fresh_node() -> Value {
    let labels = json!({"kind-config/pool": "control-plane", CONTROL_PLANE: "", "other": "x"});
    json!({
        "metadata": {"name": "t-control-plane", "resourceVersion": "1", "labels": labels},
        "spec": {"providerID": "kind://podman/t/t-control-plane", "podCIDRs": ["10.244.0.0/24"], "taints": []},
        "status": {"conditions": [{"type": "Ready", "status": "True"}], "nodeInfo": {"kubeletVersion": "v1.34.0"}},
    })
}

/// The same, with all that `TOPOLOGY` states.
fn whole_node() -> Value {
    let mut node = fresh_node();
    node["metadata"]["labels"]["k8s.io/a"] = "b".into();
    node["spec"]["taints"] = json!([{"key": CONTROL_PLANE, "effect": "NoSchedule"}]);
    node
}

struct Mock(Sandbox);

impl Mock {
    /// No cluster yet.
    fn new() -> Self {
        let mock = Self(
            Sandbox::with(TOPOLOGY)
                .file("tmp/.keep", "")
                .file("bin/.keep", "")
                .file("calls", ""),
        );
        for name in ["kind", "kubectl", "docker"] {
            std::os::unix::fs::symlink(
                root().join("tests/mock/program"),
                mock.0.path(&format!("bin/{name}")),
            )
            .unwrap();
        }
        mock.write("fresh.json", &fresh_node())
            .write("patched.json", &whole_node());
        mock
    }

    /// A cluster that kind made, and we have not seen.
    fn piped() -> Self {
        let mock = Self::new();
        mock.write("cluster", "").write("nodes.json", &fresh_node());
        mock
    }

    fn started(topology: &str) -> Self {
        let mock = Self::new();
        mock.write("topology.yaml", topology).run(&["up"]).ok();
        mock.write("calls", "");
        mock
    }

    fn write(&self, name: &str, content: &(impl ToString + ?Sized)) -> &Self {
        std::fs::create_dir_all(self.0.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.0.path(name), content.to_string()).unwrap();
        self
    }

    fn remove(&self, name: &str) -> &Self {
        let _ = std::fs::remove_file(self.0.path(name));
        self
    }

    fn fault(&self, pattern: &str, fault: &str) -> &Self {
        self.write("fault", &format!("{pattern}\n{fault}\n"))
    }

    fn has(&self, name: &str) -> bool {
        self.0.path(name).exists()
    }

    fn calls(&self, part: &str) -> usize {
        self.0.read("calls").matches(part).count()
    }

    fn patches(&self) -> Vec<Value> {
        self.0
            .read("calls")
            .lines()
            .filter_map(|call| serde_json::from_str(call.split_once("--patch=")?.1).ok())
            .collect()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.command(arguments);
        command
            .env("PATH", self.0.path("bin"))
            .env("TMPDIR", self.0.path("tmp"))
            .env("MOCK", self.0.path(""));
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        let ran = Ran::of(&mut self.command(arguments));
        assert_eq!(
            self.0.list("tmp"),
            [".keep"],
            "the private kubeconfig is left behind"
        );
        ran
    }

    fn shell(&self, script: &str) -> Ran {
        let surroundings = "export PATH=$PWD/bin:$PATH MOCK=$PWD HOME=$PWD KIND_CONFIG_LOCKS=$PWD; unset KUBECONFIG";
        Ran::of(&mut self.0.shell(&format!("{surroundings}\n{script}")))
    }
}
