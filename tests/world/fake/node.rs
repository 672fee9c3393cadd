//! What `docker exec` runs in a node. It tells our scripts apart by a word, and does what they are meant to do.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Answer, Engine, Pid};
use crate::cluster::system::Invocation;

pub const BOOTED: &str = "2026-01-01T10:00:00Z";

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
    if call.is_a_step {
        engine.change(pid, name)?;
        return step(engine, command);
    }
    let (script, arguments) = (&command[2], &command[4..]);
    let mut output = String::new();
    if script.contains("images ls") {
        for image in arguments {
            let id = node
                .images
                .get(image.trim_start_matches("docker.io/library/"));
            writeln!(output, "{}", id.map_or("", String::as_str)).unwrap();
        }
    } else if script.contains("images import") {
        let images: BTreeMap<String, String> =
            serde_json::from_reader(call.input_file.as_ref().unwrap()).unwrap();
        engine.change(pid, name)?.images.extend(images);
    } else if script.contains("sysctl") {
        for (key, value) in arguments[1..]
            .iter()
            .filter_map(|pair| pair.split_once('='))
        {
            if node.sysctls.get(key).is_none_or(|found| found != value) {
                writeln!(output, "{key}={value}").unwrap();
                if arguments[0] == "set" {
                    engine
                        .change(pid, name)?
                        .sysctls
                        .insert(key.into(), value.into());
                }
            }
        }
    } else if script.contains("kubeadm-flags.env") && node.kubelet_flags != arguments[0] {
        engine
            .change(pid, name)?
            .kubelet_flags
            .clone_from(&arguments[0]);
        if let Some(server) = engine.api_servers.get_mut(node.cluster().unwrap()) {
            server.restart_kubelet(name, &arguments[0]);
        }
    } else if script.contains("ExecMainStartTimestamp") {
        output = BOOTED.into();
    } else {
        assert!(
            script.contains("journalctl") || script.contains("test -f"),
            "the world does not know: {script}"
        );
    }
    Ok(output)
}

/// The program of an `exec` or a `run` step. It fails if it is given the word `fail`.
pub fn step(engine: &mut Engine, command: &[String]) -> Answer {
    engine.steps.push(command.to_vec());
    if command.iter().any(|word| word == "fail") {
        Err("exit status: 1".into())
    } else {
        Ok(String::new())
    }
}
