//! The command line's own behaviour.

use std::process::Stdio;

use serde_json::json;

use crate::support::{Ran, Sandbox, assert_has, documents, yaml};

const TOPOLOGY: &str = "kubernetesVersion: 1.30\npools: {w: {labels: {a: on}, nodeName: w}}";

#[test]
fn patches_come_in_either_shape() {
    let sandbox = Sandbox::with(TOPOLOGY);
    let patch = |api: &str, node: &str| {
        yaml(
            &sandbox
                .run(&["patches", "--kubeadm-api", api, "--node", node])
                .ok(),
        )
    };
    let expected = |api: &str, arguments| json!({"apiVersion": format!("kubeadm.k8s.io/{api}"), "kind": "JoinConfiguration", "nodeRegistration": {"name": "w", "kubeletExtraArgs": arguments}});
    assert_eq!(
        patch("v1beta3", "w"),
        expected("v1beta3", json!({"node-labels": "a=on,kind-config/pool=w"}))
    );
    assert_eq!(
        patch("v1beta4", "kind-worker"),
        expected(
            "v1beta4",
            json!([{"name": "node-labels", "value": "a=on,kind-config/pool=w"}])
        )
    );
    assert_eq!(
        documents(&sandbox.run(&["patches"]).ok())[1],
        patch("v1beta3", "w")
    );
    assert_has(
        &sandbox.run(&["patches", "--node", "x"]).fails(1),
        "kind-control-plane, w",
    );
}

#[test]
fn patches_go_in_a_folder_without_replacing_other_content() {
    let sandbox = Sandbox::with(TOPOLOGY).file("out/w.yaml", "mine");
    assert_has(
        &sandbox.run(&["patches", "--out-dir", "out"]).fails(1),
        "--force",
    );
    assert_eq!(
        (sandbox.list("out"), sandbox.read("out/w.yaml")),
        (vec!["w.yaml".into()], "mine".into())
    );
    sandbox
        .run(&["patches", "--out-dir", "out", "--force"])
        .ok();
    sandbox.run(&["patches", "--out-dir", "out"]).ok();
    assert_eq!(sandbox.list("out"), ["kind-control-plane.yaml", "w.yaml"]);
    assert_eq!(
        yaml(&sandbox.read("out/kind-control-plane.yaml"))["kind"],
        "InitConfiguration"
    );
}

#[test]
fn init_writes_a_starter_that_works_and_never_overwrites() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init"]).ok();
    sandbox.run(&["check", "--strict"]).ok();
    let uncommented: String = sandbox
        .read("topology.yaml")
        .lines()
        .skip(2)
        .map(|line| line.replacen("# ", "", 1) + "\n")
        .collect();
    let sandbox = sandbox
        .file("topology.yaml", &uncommented)
        .file("data/x", "")
        .file("deploy/a.yaml", "");
    sandbox
        .run(&["check", "--strict", "--allow", "needs-apply,needs-up"])
        .ok();
    assert_has(&sandbox.run(&["init"]).fails(1), "already exists");
    assert_eq!(sandbox.read("topology.yaml"), uncommented);
}

#[test]
fn wrong_usage_is_status_2() {
    let sandbox = Sandbox::with("{}");
    for arguments in [
        &["generate", "--var", "X"][..],
        &["generate", "--allow", "nope"],
        &["generate", "-", "-"],
        &["explain", "nope"],
        &[],
    ] {
        sandbox.run(arguments).fails(2);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::with("allow: [invalid-subnet]\npools: {w: 1000}");
    for arguments in [
        &["generate"][..],
        &["plan"],
        &["plan", "-o", "json"],
        &["completions", "bash"],
        &["schema"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(
            sandbox
                .command(arguments)
                .stdout(writer)
                .stderr(Stdio::piped()),
        );
        assert_eq!((ran.status, ran.stderr.as_str()), (Some(0), ""));
    }
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let sandbox = Sandbox::with("name: A");
    let has_colour = |variables: &[(&str, &str)]| {
        Ran::of(sandbox.command(&["generate"]).envs(variables.to_vec()))
            .fails(1)
            .contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn help_version_and_completions() {
    let sandbox = Sandbox::new();
    let help = sandbox.run(&["--help"]).ok();
    let listed = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|command| *command != "help")
        .collect();
    assert_eq!(commands.len(), 21);
    for command in commands {
        assert_has(
            sandbox
                .run(&[command, "--help"])
                .ok()
                .split("Example:")
                .nth(1)
                .unwrap(),
            &format!("kind-config {command}"),
        );
    }
    for shell in ["bash", "zsh", "fish"] {
        assert_has(
            &sandbox.run(&["completions", shell]).ok(),
            "kubernetes-version",
        );
    }
    assert_has(
        &sandbox.run(&["--version"]).ok(),
        "kind up to v0.33.0 and Kubernetes up to v1.37.0",
    );
}

#[test]
fn words_from_kind_lead_to_our_own() {
    for (typed, tip) in [
        ("create", "kind-config up"),
        ("delete", "kind-config down"),
        ("validate", "kind-config check"),
    ] {
        assert_has(&Sandbox::new().run(&[typed, "cluster"]).fails(2), tip);
    }
    for arguments in [
        &["up", "--config", "k.yaml"][..],
        &["up", "--", "--config", "k.yaml"],
    ] {
        let said = Sandbox::with("pools: {}").run(arguments).fails(2);
        assert!(
            said.contains("kind-config import") && !said.contains("-- --config"),
            "{said}"
        );
    }
}
