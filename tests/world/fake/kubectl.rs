//! The `kubectl` command.

use serde_json::{Value, json};

use super::api_server::{ApiServer, path_of};
use super::{Answer, Arguments, Container, Engine, Pid, Subject, Verb, kind};

const REFUSED: &str = "The connection to the server 127.0.0.1:6443 was refused - did you specify the right host or port?";

pub fn run(engine: &mut Engine, pid: Pid, all: &[String], input: &str) -> Answer {
    let arguments = Arguments::new(all);
    if arguments.words == ["version"] {
        return Ok("Client Version: v1.34.0".into());
    }
    if all.iter().any(|argument| argument == "--local") {
        return manifest(&arguments, input).map(|_| String::new());
    }
    let file = arguments
        .get("kubeconfig")
        .expect("kubectl would use the user's current context")
        .as_ref();
    let mut kubeconfig = kind::read_kubeconfig(file);
    if let ["config", verb, name] = arguments.words[..] {
        if verb == "use-context" {
            kubeconfig["current-context"] = name.into();
        }
        std::fs::write(file, kubeconfig.to_string()).unwrap();
        return Ok(String::new());
    }
    let address = &kubeconfig["clusters"][0]["cluster"]["server"];
    let (cluster, before) = engine
        .api_servers
        .iter()
        .find(|(_, server)| *address == server.address)
        .ok_or(REFUSED)?;
    let (cluster, mut server) = (cluster.clone(), before.clone());
    let first = engine
        .container(&format!("{cluster}-control-plane"))?
        .clone();
    if !first.is_running || first.is_paused {
        return Err(REFUSED.into());
    }
    if let Some((node, _)) = arguments
        .get("raw")
        .and_then(|url| url.strip_prefix("/api/v1/nodes/")?.split_once("/proxy/"))
    {
        let is_its_own = |each: &&Container| {
            each.cluster() == Some(&cluster) && each.registration["metadata"]["name"] == node
        };
        let is_up = engine
            .containers
            .iter()
            .find(is_its_own)
            .is_some_and(Container::is_healthy);
        return if is_up {
            Ok("ok".into())
        } else {
            Err("Error from server (ServiceUnavailable)".into())
        };
    }
    let answer = request(&mut server, &arguments, input);
    server.start_pods(&first);
    if server != engine.api_servers[&cluster] {
        engine.note(
            Some(pid),
            Verb::Change,
            Subject::Cluster(cluster.clone()),
            first.maker,
        );
        engine.api_servers.insert(cluster, server);
    }
    answer
}

/// A manifest has one object here. No URL can be reached.
fn manifest(arguments: &Arguments<'_>, input: &str) -> Result<Value, String> {
    let text = match arguments.get("filename").unwrap() {
        "-" => input.into(),
        url if url.starts_with("http") => return Err(REFUSED.into()),
        path => std::fs::read_to_string(path).map_err(|error| error.to_string())?,
    };
    let mut object: Value =
        serde_yaml::from_str(&text).map_err(|error| format!("error: error parsing it: {error}"))?;
    if object["kind"] == "List" {
        object = object["items"][0].take();
    }
    if object["metadata"]["namespace"].is_null() {
        let kubeconfig = kind::read_kubeconfig(arguments.get("kubeconfig").unwrap().as_ref());
        let default = kubeconfig["contexts"][0]["context"]["namespace"].as_str();
        object["metadata"]["namespace"] = default.unwrap_or("default").into();
    }
    Ok(object)
}

fn request(server: &mut ApiServer, arguments: &Arguments<'_>, input: &str) -> Answer {
    let sent: Value = serde_json::from_str(input).unwrap_or_default();
    let patch: Value = serde_json::from_str(arguments.get("patch").unwrap_or("null")).unwrap();
    let named = |kind: &str, name: &str| {
        path_of(
            &json!({"kind": kind, "metadata": {"name": name, "namespace": arguments.get("namespace")}}),
        )
    };
    match (&arguments.words[..], arguments.get("raw")) {
        (["get"], Some(url)) => return server.get(url).map(|found| found.to_string()),
        (["create"], Some(url)) => {
            server.create(
                &format!("{url}/{}", sent["metadata"]["name"].as_str().unwrap()),
                sent,
            )?;
        }
        (["replace"], Some(url)) => server.replace(url, sent)?,
        // The charts here have no workload.
        (["get", kinds], None) if kinds.contains(',') => {}
        (["get", resource], None) => {
            let (kind, name) = resource.split_once('/').unwrap();
            return Ok(server
                .get(&named(kind.trim_end_matches('s'), name))
                .map(|found| found.to_string())
                .unwrap_or_default());
        }
        (["patch", "node", name], None) => server.patch(&named("Node", name), &patch)?,
        (["patch", "daemonsets", name], None) => server.patch(&named("DaemonSet", name), &patch)?,
        (["patch", "configmap", name], None) => server.patch(&named("ConfigMap", name), &patch)?,
        (["patch", "deployment", name], None) => {
            server.patch(&named("Deployment", name), &patch)?;
        }
        ([verb @ ("drain" | "uncordon"), names @ ..], None) => {
            for name in names {
                server.patch(
                    &named("Node", name),
                    &json!({"spec": {"unschedulable": *verb == "drain"}}),
                )?;
            }
            if *verb == "drain"
                && server
                    .objects
                    .keys()
                    .any(|path| path.contains("poddisruptionbudgets"))
            {
                return Err("error when evicting pods/\"app\": Cannot evict pod as it would violate the pod's disruption budget.".into());
            }
        }
        (["delete", "pods"], None) => {
            let (_, node) = arguments
                .get("field-selector")
                .unwrap()
                .split_once('=')
                .unwrap();
            server
                .objects
                .retain(|_, object| object["spec"]["nodeName"] != node);
        }
        (["delete", "pod", name], None) => drop(server.objects.remove(&named("Pod", name))),
        (["get"], None) => {
            let found = server.get(&path_of(&manifest(arguments, input)?));
            return Ok(found.map(|object| object.to_string()).unwrap_or_default());
        }
        (["apply"], None) => {
            let wanted = manifest(arguments, input)?;
            let path = path_of(&wanted);
            let mut object = server.get(&path).unwrap_or_default();
            json_patch::merge(&mut object, &wanted);
            if arguments.get("dry-run").is_none() {
                server.store(&path, object.clone());
            }
            return Ok(object.to_string());
        }
        ([verb], None) => {
            for object in sent["items"].as_array().unwrap() {
                let path = path_of(object);
                match *verb {
                    "create" => server.create(&path, object.clone())?,
                    "replace" => server.replace(&path, object.clone())?,
                    "patch" => server.patch(&path, &patch)?,
                    "delete" => drop(server.objects.remove(&path)),
                    _ => panic!("the world does not know: kubectl {verb}"),
                }
            }
        }
        (words, _) => panic!("the world does not know: kubectl {words:?}"),
    }
    Ok(String::new())
}
