//! What `docker exec` runs in a node. It tells our scripts apart by a word, and does what they are meant to do.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::File;

use serde_json::{Value, json};

use super::api_server::path_of;
use super::{Answer, Container, Engine, Pid, etcd, kubeadm};
use crate::cluster::system::Invocation;

pub const BOOTED: &str = "2026-01-01T10:00:00Z";
pub const SYSCTL_DEFAULT: &str = "1024";
pub const SETTINGS: &str = "/api/v1/namespaces/default/configmaps/settings";

pub fn exec(
    engine: &mut Engine,
    pid: Pid,
    name: &str,
    command: &[String],
    call: &Invocation,
) -> Answer {
    let node = engine.container(name)?.clone();
    if !node.is_running {
        return Err(format!(
            "Error response from daemon: container {} is not running",
            node.id
        ));
    }
    if node.is_paused {
        return Err(format!(
            "Error response from daemon: Container {name} is paused, unpause the container before exec"
        ));
    }
    if call.is_a_step {
        engine.change(pid, name)?;
        assert_eq!(command[2], r#"exec "$@" 2>&1"#);
        return step(engine, &command[4..]);
    }
    let (script, arguments) = (&command[2], &command[4..]);
    if let Some(answer) = of_reset_or_network(engine, pid, &node, command, &call.input) {
        return answer;
    }
    if script.contains("kubeadm token") || script.contains("kubeadm join") {
        return kubeadm::run(engine, pid, &node, script, &call.input);
    }
    if let Some(output) = of_failure_or_resize(engine, pid, name, script, arguments) {
        return Ok(output);
    }
    let mut output = String::new();
    if script.contains("images ls") {
        output = "x86_64\nREF TYPE DIGEST SIZE PLATFORMS LABELS\n".into();
        for (image, id) in &node.images {
            writeln!(
                output,
                "{image} manifest {id}-manifest 1.0 MiB linux/amd64 -"
            )
            .unwrap();
        }
    } else if script.contains("images import") {
        let images = read_archive(call.input_file.as_ref().unwrap());
        engine.change(pid, name)?.images.extend(images);
    } else if script.contains("images tag") {
        let id = node
            .images
            .get(&arguments[0])
            .ok_or("ctr: image not found")?;
        engine
            .change(pid, name)?
            .images
            .insert(arguments[1].clone(), id.clone());
    } else if script.contains("sysctl -n") {
        for key in arguments {
            writeln!(
                output,
                "{}",
                node.sysctls.get(key).map_or(SYSCTL_DEFAULT, String::as_str)
            )
            .unwrap();
        }
    } else if script.contains("sysctl -qw") {
        for (key, value) in arguments.iter().filter_map(|pair| pair.split_once('=')) {
            let number = match value.strip_prefix("0x") {
                Some(digits) => u32::from_str_radix(digits, 16),
                None => value.parse(),
            };
            let number = number.map_err(|_| format!("sysctl: {key}={value}: Invalid argument"))?;
            engine
                .change(pid, name)?
                .sysctls
                .insert(key.into(), number.to_string());
        }
    } else if script == "systemctl restart kubelet" {
        engine.change(pid, name)?;
        let mut object = node.registration.clone();
        // kubeadm gives a control plane its role, and the kubelet cannot.
        let labels = object["metadata"]["labels"].as_object_mut().unwrap();
        labels.retain(|key, _| {
            !key.starts_with("node-role.") && !key.contains("exclude-from-external")
        });
        if let Some(server) = engine.api_servers.get_mut(node.cluster().unwrap()) {
            server.create(&path_of(&object), object)?;
            server.restart_kubelet(name, &node.kubelet_flags);
        }
    } else if script.contains("systemctl restart kubelet") {
        engine
            .change(pid, name)?
            .kubelet_flags
            .clone_from(&arguments[0]);
        if let Some(server) = engine.api_servers.get_mut(node.cluster().unwrap()) {
            server.restart_kubelet(name, &arguments[0]);
        }
    } else if script.contains("kubeadm-flags.env") {
        output = format!("{BOOTED}\n{}\n", node.kubelet_flags);
    } else if script.contains("ExecMainStartTimestamp") {
        output = BOOTED.into();
    } else {
        let is_known = ["journalctl", "test -f", "kubeadm.conf"]
            .iter()
            .any(|word| script.contains(word));
        assert!(is_known, "the world does not know: {script}");
    }
    Ok(output)
}

fn of_failure_or_resize(
    engine: &mut Engine,
    pid: Pid,
    name: &str,
    script: &str,
    arguments: &[String],
) -> Option<String> {
    if script.starts_with("ls /etc/cni") {
        return Some("10-kindnet.conflist".into());
    }
    let words = ["containerd.sock", "restart containerd", "ip route delete"];
    if words.iter().any(|word| script.contains(word)) && !script.contains("journalctl")
        || arguments.contains(&"--check".into())
    {
        return Some(String::new());
    }
    if script.contains("delete table") {
        engine.change(pid, name).unwrap().rules.clear();
    } else if script.contains("| nft ") {
        engine
            .change(pid, name)
            .unwrap()
            .rules
            .push_str(&arguments[0]);
    } else if let Some(verb @ ("stop" | "start")) = script
        .strip_prefix("systemctl ")
        .and_then(|rest| rest.strip_suffix(" kubelet"))
    {
        engine.change(pid, name).unwrap().is_kubelet_stopped = verb == "stop";
    } else {
        return None;
    }
    engine.monitor_nodes();
    Some(String::new())
}

/// The scripts for etcd, our own files and the network. No pod has a process here, and DNS always answers.
fn of_reset_or_network(
    engine: &mut Engine,
    pid: Pid,
    node: &Container,
    command: &[String],
    input: &str,
) -> Option<Answer> {
    let (script, first) = (&command[2], command.get(4).map(String::as_str));
    let is_for_server = script.contains("/v3/kv/") || script.starts_with("kubectl ");
    let cluster = node.cluster().unwrap_or_default();
    if is_for_server && !engine.api_servers.contains_key(cluster) {
        return Some(Err("curl: (7) Failed to connect".into()));
    }
    let mut output = String::new();
    if script.starts_with("kubectl ") {
        output = engine.api_servers[cluster]
            .get("/api/v1/nodes")
            .unwrap()
            .to_string();
    } else if is_for_server && first == Some("range") {
        output = etcd::range(&engine.api_servers[cluster]);
    } else if is_for_server {
        engine.change(pid, &node.name).unwrap();
        output = etcd::write(engine.api_servers.get_mut(cluster).unwrap(), input);
    } else if script.contains(r#"then cat "$1""#) {
        output = node.files.get(first?).cloned().unwrap_or_default();
    } else if script.contains(r#">>"$1""#) {
        let files = &mut engine.change(pid, &node.name).unwrap().files;
        writeln!(files.entry(first?.into()).or_default(), "{}", command[5]).unwrap();
    } else if script.contains("mktemp") {
        let files = &mut engine.change(pid, &node.name).unwrap().files;
        files.insert(first?.into(), input.into());
    } else if script.contains("/dev/udp/") {
        output = "dns 0 1 133 0\n".into();
    } else if first.is_some_and(|path| path.ends_with("free-range")) {
        engine
            .change(pid, &node.name)
            .unwrap()
            .files
            .insert(first?.into(), command[5].clone());
    } else if script.contains("%{http_code}") {
        let is_absent = command[5].contains("absent");
        output = if is_absent {
            "curl: (6) Could not resolve host\n000 6"
        } else {
            "200 0"
        }
        .into();
    } else if script.contains("content get") {
        output =
            json!({"config": {"digest": first.unwrap().trim_end_matches("-manifest")}}).to_string();
    } else if script.contains("default-cni.yaml") {
        engine.change(pid, &node.name).unwrap();
    } else if !script.contains("kill -KILL") {
        return None;
    }
    Some(Ok(output))
}

/// What `docker save` writes for images, each with its name and its ID.
pub fn archive(images: &[(&str, &str)]) -> Vec<u8> {
    let entry = |(name, id): &(&str, &str)| json!({"Config": format!("{}.json", &id[7..]), "RepoTags": [name]});
    let manifest = images.iter().map(entry).collect::<Value>().to_string();
    tar_of("manifest.json", &manifest)
}

pub fn tar_of(name: &str, text: &str) -> Vec<u8> {
    let (mut builder, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_ustar());
    header.set_size(text.len() as u64);
    builder
        .append_data(&mut header, name, text.as_bytes())
        .unwrap();
    builder.into_inner().unwrap()
}

/// The names that containerd gives an archive's images, each with its ID.
fn read_archive(file: &File) -> BTreeMap<String, String> {
    let mut archive = tar::Archive::new(file);
    let manifest: Vec<Value> =
        serde_json::from_reader(archive.entries().unwrap().next().unwrap().unwrap()).unwrap();
    let mut images = BTreeMap::new();
    for entry in manifest {
        let id = format!(
            "sha256:{}",
            entry["Config"].as_str().unwrap().trim_end_matches(".json")
        );
        images.insert(
            format!(
                "docker.io/library/{}",
                entry["RepoTags"][0].as_str().unwrap()
            ),
            id.clone(),
        );
        images.insert(id.clone(), id);
    }
    images
}

/// The program of an `exec` or a `run` step. Its words may tell it to `fail`, or to `edit` or `delete` the
/// ConfigMap `settings`.
pub fn step(engine: &mut Engine, command: &[String]) -> Answer {
    engine.steps.push(command.to_vec());
    for server in engine.api_servers.values_mut() {
        match command.last().map(String::as_str) {
            Some("edit") => server.patch(SETTINGS, &json!({"data": {"mode": "of the step"}}))?,
            Some("delete") => drop(server.objects.remove(SETTINGS)),
            _ => {}
        }
    }
    if command.iter().any(|word| word == "fail") {
        Err("exit status: 1".into())
    } else {
        Ok(String::new())
    }
}
