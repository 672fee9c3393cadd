//! What a real cluster will not do on demand: conflicts, failures and missing programs. `kind` and
//! `kubectl` are scripts here, which log their calls.

use std::{os::unix::fs::PermissionsExt, process::Command};

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, assert_has};

const TOPOLOGY: &str = "name: t\npools: {control-plane: {schedulable: false, labels: {k8s.io/a: b}}}";
const KIND: &str = r#"
case "$1 ${2-}" in
  "version ") echo "kind v0.31.0 go1.25 linux/amd64" ;;
  "get clusters") cat clusters 2>/dev/null || true ;;
  "get kubeconfig") [ -e clusters ] && echo credentials ;;
  "create cluster") cat > config; echo t > clusters; [ ! -e kind-fails ] || { echo "ERROR: no luck" >&2; exit 1; } ;;
  "delete cluster") rm -f clusters ;;
esac"#;
const KUBECTL: &str = r#"
case "$*" in
  get*nodes) printf '{"items": ['; cat node.json; echo ']}' ;;
  get*nodes/*) cat node.json ;;
  patch*) [ ! -e newer.json ] || { mv newer.json node.json; echo "Error from server (Conflict): modified" >&2; exit 1; } ;;
esac"#;

fn node(version: &str, taints: &Value) -> String {
    let metadata = json!({"name": "t-control-plane", "resourceVersion": version, "labels": {"kind-config/pool": "control-plane", "other": "x"}});
    json!({"metadata": metadata, "spec": {"providerID": "kind://podman/t/t-control-plane", "taints": taints}})
        .to_string()
}

fn mocked(programs: &[(&str, &str)]) -> Sandbox {
    let mut sandbox =
        Sandbox::with(TOPOLOGY).file("node.json", node("1", &json!([]))).file("tmp/.keep", "").file("calls", "");
    for (name, body) in programs {
        sandbox = sandbox.file(
            &format!("scripts/{name}"),
            format!("#!/bin/sh\nPATH=/usr/bin:/bin\necho {name} \"$@\" >> calls\n{body}\n"),
        );
        // A copy by another process: one that we wrote could still be open in a thread's child, and so not run.
        assert!(
            Command::new("cp")
                .arg(sandbox.path(&format!("scripts/{name}")))
                .arg(sandbox.path(""))
                .status()
                .unwrap()
                .success()
        );
        std::fs::set_permissions(sandbox.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    sandbox
}

fn run(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    let ran = Ran::of(sandbox.command(arguments).env("PATH", sandbox.path("")).env("TMPDIR", sandbox.path("tmp")));
    assert_eq!(sandbox.list("tmp"), [".keep"], "the private kubeconfig is left behind");
    ran
}

fn patches(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.read("calls").lines().filter_map(|call| serde_json::from_str(call.split_once("--patch=")?.1).ok()).collect()
}

#[test]
fn a_conflict_is_retried_on_the_newer_node_and_keeps_its_taints() {
    let theirs = json!({"key": "theirs", "value": "", "effect": "NoExecute", "timeAdded": "2030-01-01T00:00:00Z"});
    let ours = json!({"key": "node-role.kubernetes.io/control-plane", "value": "", "effect": "NoSchedule"});
    let sandbox = mocked(&[("kind", KIND), ("kubectl", KUBECTL)])
        .file("clusters", "t\n")
        .file("newer.json", node("2", &json!([theirs])));
    let changes = run(&sandbox, &["apply"]).ok();
    assert_eq!(
        changes,
        "t-control-plane: add label k8s.io/a=b\nt-control-plane: add taint node-role.kubernetes.io/control-plane:NoSchedule\n"
    );
    let patch = |version: &str, taints: Value| json!({"metadata": {"labels": {"k8s.io/a": "b"}, "resourceVersion": version}, "spec": {"taints": taints}});
    assert_eq!(patches(&sandbox), [patch("1", json!([ours])), patch("2", json!([theirs, ours]))]);
}

#[test]
fn nothing_is_written_in_a_dry_run_or_to_other_nodes() {
    let sandbox =
        mocked(&[("kind", KIND), ("kubectl", KUBECTL)]).file("clusters", "t\n").file("more.yaml", "pools: {w: 1}");
    assert_has(&run(&sandbox, &["apply", "--dry-run"]).ok(), "add label k8s.io/a=b");
    assert_has(&run(&sandbox, &["apply", "topology.yaml", "more.yaml"]).fails(1), "t-worker: the node is missing");
    assert_eq!(patches(&sandbox), [Value::Null; 0]);
}

#[test]
fn failed_surroundings_are_status_3() {
    let stopped = "[ $1 = version ] || { echo 'Cannot connect to the Docker daemon' >&2; exit 1; }";
    for command in ["up", "down", "apply", "verify"] {
        assert_has(&run(&mocked(&[]), &[command]).fails(3), "cannot run `kind`");
        assert_has(&run(&mocked(&[("kind", stopped)]), &[command]).fails(3), "check that Docker");
    }
    let without_kubectl = mocked(&[("kind", KIND)]);
    assert_has(&run(&without_kubectl, &["up"]).fails(3), "cannot run `kubectl`");
    assert!(!without_kubectl.read("calls").contains("create"));
    assert_has(&run(&without_kubectl, &["verify"]).fails(3), "no cluster named t");
    let unreachable = mocked(&[("kind", KIND), ("kubectl", "echo refused >&2; exit 1")]).file("clusters", "t\n");
    assert_has(&run(&unreachable, &["apply"]).fails(3), "API server is up");
}

#[test]
fn a_hangup_deletes_the_unfinished_cluster_unless_under_nohup() {
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

    let kind = format!("{KIND}\n[ $1 != create ] || {{ kill -HUP $PPID; sleep 2; }}");
    // Under nohup it goes on, until it finds that the node is not Ready.
    for (prefix, status) in [("", 130), ("nohup", 3)] {
        let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
        let device = ptsname(&terminal, []).unwrap().into_string().unwrap();
        let sandbox = mocked(&[("kind", &kind), ("kubectl", KUBECTL)]);
        let script = format!("PATH=$PWD:$PATH; exec {prefix} kind-config up --timeout 0 2>{device}");
        assert_eq!(Ran::of(&mut sandbox.shell(&script)).status, Some(status));
        assert!(!sandbox.path("clusters").exists());
    }
}

#[test]
fn a_cluster_that_fails_is_deleted_unless_retained() {
    let programs = [("kind", KIND), ("kubectl", KUBECTL)];
    for (retain, is_kept) in [(&[][..], false), (&["--retain"], true), (&["--", "--retain"], true)] {
        let never_ready = mocked(&programs);
        assert_has(
            &run(&never_ready, &[&["up", "--timeout", "0"], retain].concat()).fails(3),
            "t-control-plane not ready",
        );
        let failing = mocked(&programs).file("kind-fails", "");
        assert_has(&run(&failing, &[&["up"], retain].concat()).fails(3), "no luck");
        assert_eq!([never_ready.path("clusters").exists(), failing.path("clusters").exists()], [is_kept; 2]);
    }
}

#[test]
fn up_checks_against_the_installed_kind_and_passes_arguments_on() {
    let sandbox = mocked(&[("kind", KIND), ("kubectl", KUBECTL)]).file("kind-fails", "");
    assert_has(
        &run(&sandbox, &["up", "--strict", "--kubernetes-version", "1.37"]).fails(1),
        "kind 0.31.0 is reported not to start",
    );
    run(&sandbox, &["up", "--kubernetes-version", "1.34", "--", "-v", "3"]).fails(3);
    assert_has(&sandbox.read("calls"), "kind create cluster --name=t --config=- -v 3\n");
    assert_has(&sandbox.read("config"), "kindest/node:v1.34.3@");
    for argument in ["--name=x", "-nx", "--image", "--config"] {
        assert_has(&run(&sandbox, &["up", "--", argument]).fails(2), "cannot be passed through");
    }
}

#[test]
fn down_needs_only_a_name() {
    let sandbox = mocked(&[("kind", KIND)]).file("topology.yaml", "name: t\npools: ${UNSET}").file("clusters", "t\n");
    assert_eq!(run(&sandbox, &["down"]).stderr, "Deleted cluster \"t\".\n");
    std::fs::remove_file(sandbox.path("topology.yaml")).unwrap();
    run(&sandbox, &["down", "--name", "t"]).ok();
    assert_has(&run(&sandbox, &["down"]).fails(1), "pass --name");
}
