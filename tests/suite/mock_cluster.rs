//! What a real cluster will not do on demand: conflicts, failures and missing programs. `kind` and
//! `kubectl` are scripts here, which log their calls.

use std::{os::unix::fs::PermissionsExt, process::Command};

use serde_json::{Value, json};

use crate::{
    released::{assert_only_grew, fixture},
    support::{Ran, Sandbox, assert_has},
};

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
  get*configmaps*) printf '{"items": ['; cat record.json 2>/dev/null; echo ']}' ;;
  create*) cat > record.json ;;
  patch*) [ ! -e newer.json ] || { mv newer.json node.json; echo "Error from server (Conflict): modified" >&2; exit 1; }
    [ ! -e patched.json ] || cp patched.json node.json ;;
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
    for argument in ["--name=x", "-nx", "--image", "--config", "--help", "-h"] {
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

/// A cluster whose node is Ready, and lacks the deferred changes until it is patched.
fn healthy() -> Sandbox {
    let mut node: Value = serde_json::from_str(&node("1", &json!([]))).unwrap();
    node["status"] = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    let fresh = node.to_string();
    node["metadata"]["labels"]["k8s.io/a"] = "b".into();
    node["spec"]["taints"] = json!([{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]);
    mocked(&[("kind", KIND), ("kubectl", KUBECTL)])
        .file("node.json", &fresh)
        .file("fresh.json", fresh)
        .file("patched.json", node.to_string())
}

#[test]
fn up_verify_apply_and_down() {
    let sandbox = healthy();
    let started = json!({"name": "t", "context": "kind-t", "kubeconfig": sandbox.path(".kube/config"), "reused": false, "nodes": null, "pools": null, "componentArgs": null});
    assert_only_grew(&started, &run(&sandbox, &["up", "-o", "json"]).json(), "up");
    assert_eq!(run(&sandbox, &["up", "--reuse", "-o", "json"]).json()["reused"], true);
    assert_eq!(run(&sandbox, &["verify", "-o", "json"]).json(), json!([]));

    std::fs::copy(sandbox.path("fresh.json"), sandbox.path("node.json")).unwrap();
    let differences = json!([
        {"kind": "label", "node": "t-control-plane", "key": "k8s.io/a", "expected": "b", "found": null},
        {"kind": "taint", "node": "t-control-plane", "expected": {"key": null, "value": "", "effect": "NoSchedule"}, "found": null},
    ]);
    assert_only_grew(
        &differences,
        &serde_json::from_str(&run(&sandbox, &["verify", "-o", "json"]).stdout).unwrap(),
        "verify",
    );
    assert_has(&run(&sandbox, &["apply"]).ok(), "add label k8s.io/a=b");
    run(&sandbox, &["verify"]).ok();

    assert_eq!(run(&sandbox, &["down"]).stderr, "Deleted cluster \"t\".\n");
    assert!(!sandbox.path("clusters").exists());
}

#[test]
fn a_cluster_with_the_first_record_is_reused() {
    let sandbox = healthy().file("clusters", "t\n").file("record.json", std::fs::read(fixture("record.json")).unwrap());
    let topology = fixture("recorded.yaml");
    assert_eq!(run(&sandbox, &["up", "--reuse", "-o", "json", topology.to_str().unwrap()]).json()["reused"], true);
}

#[test]
fn the_users_old_context_is_never_trusted() {
    let old =
        "{current-context: kind-t, clusters: [{name: kind-t}], contexts: [{name: kind-t}], users: [{name: kind-t}]}";
    let creates_nothing = KIND.replace("echo t > clusters;", "");
    let sandbox = mocked(&[("kind", &creates_nothing), ("kubectl", KUBECTL)]).file(".kube/config", old);
    run(&sandbox, &["up", "--timeout", "0"]).fails(3);
    assert!(!sandbox.path("record.json").exists());
}

#[test]
fn of_two_ups_one_waits_and_deletes_nothing_even_if_interrupted() {
    let waits = format!("[ $1 != create ] || {{ touch creating; until [ -e go ]; do sleep 0.05; done; }}\n{KIND}");
    let sandbox =
        healthy().file("scripts/slow", format!("#!/bin/sh\nPATH=/usr/bin:/bin\necho kind \"$@\" >> calls\n{waits}\n"));
    let script = "
        cat scripts/slow > kind; PATH=$PWD:$PATH; export KIND_CONFIG_LOCKS=$PWD
        kind-config up 2> winner & winner=$!
        until [ -e creating ]; do sleep 0.05; done
        HOME=/elsewhere TMPDIR=$PWD/tmp kind-config up 2> loser & loser=$!
        kind-config up 2> stopped & stopped=$!
        until grep -q Waiting loser && grep -q Waiting stopped; do sleep 0.05; done
        kill -TERM $stopped; wait $stopped || echo stopped $?
        touch go; wait $winner; wait $loser || echo loser $?";
    assert_eq!(Ran::of(&mut sandbox.shell(script)).ok(), "stopped 130\nloser 1\n");
    assert_has(&sandbox.read("loser"), "already exists");
    assert_eq!(
        [sandbox.read("calls").matches("kind create").count(), sandbox.read("calls").matches("delete").count()],
        [1, 0]
    );
}

#[test]
fn no_mistaken_down_reaches_kind() {
    let mistakes: [(&str, &[&str]); 10] = [
        ("name: ''", &[]),
        ("nmae: e2e", &[]),
        ("name: E2E", &[]),
        ("name: ${N}", &["--var", "N="]),
        ("name: [e2e]", &[]),
        ("name: ${UNSET}", &[]),
        ("pools:\n  name: e2e", &[]),
        ("name: base", &["topology.yaml", "typo.yaml"]),
        ("pools: {w: 1}", &["--name", ""]),
        ("name: e2e", &["--name", " "]),
    ];
    for (topology, arguments) in mistakes {
        let sandbox = mocked(&[("kind", KIND)]).file("topology.yaml", topology).file("typo.yaml", "Name: other");
        run(&sandbox, &[&["down"], arguments].concat()).fails(1);
        assert_eq!(sandbox.read("calls"), "", "{topology}");
    }
}

#[test]
fn down_takes_the_name_that_up_would() {
    for (topology, name) in
        [("name: ${KIND_CLUSTER_NAME}-manager", "ci-manager"), ("name: file", "ci"), ("[broken", "ci")]
    {
        let sandbox = mocked(&[("kind", KIND)]).file("topology.yaml", topology);
        Ran::of(sandbox.command(&["down"]).env("PATH", sandbox.path("")).env("KIND_CLUSTER_NAME", "ci")).ok();
        assert_has(&sandbox.read("calls"), &format!("kind delete cluster --name={name}\n"));
    }
    for slip in ["nmae: ${KIND_CLUSTER_NAME}-a", "name: ${KIND_CLUSTER_NAM}-a", "name: $KIND_CLUSTER_NAME-a"] {
        let sandbox = mocked(&[("kind", KIND)]).file("topology.yaml", slip);
        Ran::of(sandbox.command(&["down"]).env("PATH", sandbox.path("")).env("KIND_CLUSTER_NAME", "ci")).fails(1);
        assert_eq!(sandbox.read("calls"), "", "{slip}");
    }
    let unnamed = mocked(&[("kind", KIND)]).file("topology.yaml", "pools: {w: 1}");
    run(&unnamed, &["down"]).ok();
    assert_has(&unnamed.read("calls"), "kind delete cluster --name=kind\n");
}
