//! `run`, and what is refused before a container starts.

use serde_json::json;

use super::{Mock, TOPOLOGY};
use crate::support::assert_has;

#[test]
fn the_commands_status_is_ours_and_the_cluster_goes() {
    for (script, status) in [
        ("true", 0),
        ("exit 42", 42),
        ("kill -TERM $PPID; exec /bin/sleep 9", 143),
    ] {
        let mock = Mock::new();
        let script = format!(
            "test -s \"$KUBECONFIG\" -a -s \"$KIND_CONFIG_CLUSTER\" && echo $KIND_CLUSTER_NAME; {script}"
        );
        let ran = mock.run(&[
            "run", "--name", "t", "--logs", "out", "--", "/bin/sh", "-c", &script,
        ]);
        assert_eq!(
            (ran.status, ran.stdout.as_str()),
            (Some(status), "t\n"),
            "{}",
            ran.stderr
        );
        assert_eq!(
            (mock.has("cluster"), mock.has("out"), mock.has(".kube")),
            (false, status != 0, false)
        );
    }
}

#[test]
fn what_is_missing_is_refused_before_kind_runs() {
    for field in [
        "setup: [{apply: none.yaml}]",
        "setup: [{run: [none]}]",
        "loadImages: [{archive: none.tar}]",
        "loadImages: [none]",
    ] {
        let mock = Mock::new();
        assert_has(
            &mock
                .write("topology.yaml", &format!("{TOPOLOGY}\n{field}"))
                .run(&["up"])
                .fails(1),
            "topology.yaml:3: the",
        );
        assert_eq!(mock.calls("kind create"), 0);
    }
    let mock = Mock::new();
    mock.run(&["run", "--", "none"]).fails(127);
    assert_eq!(mock.calls("kind create"), 0);
}

#[test]
fn a_container_that_is_no_registry_is_left_alone() {
    let mock = Mock::new();
    mock.write("topology.yaml", &format!("{TOPOLOGY}\nlocalRegistry: true"))
        .write(
            "container.json",
            &json!([{"Config": {"Image": "postgres:17"}}]),
        );
    assert_has(&mock.run(&["up"]).fails(1), "is no registry");
    assert_eq!(
        mock.calls("docker rm") + mock.calls("docker run") + mock.calls("kind create"),
        0
    );
}

#[test]
fn a_killed_run_is_found_and_a_live_one_is_left_alone() {
    let script = r#"
        kind-config run --name t -- sh -c 'touch began; until [ -e go ]; do sleep 0.05; done' 2>log & run=$!
        until [ -e began ]; do sleep 0.05; done
        kind-config list | grep -q "^t  .*process $run$"
        kind-config down --orphans; test -e cluster
        kind-config up --recreate 2>refusal || echo refused $?
        kill -KILL $run; wait $run || true; touch go
        kind-config list
        kind-config down --orphans --prune
        kind-config list -o json"#;
    let mock = Mock::new();
    let table = "NAME  STATE     NODES  AGE   OWNER\nt     running   1      -     gone (orphaned)";
    assert_eq!(
        mock.shell(&format!("export TMPDIR=$PWD/tmp\n{script}"))
            .ok(),
        format!("refused 1\n{table}\n[]\n")
    );
    assert_has(&mock.0.read("refusal"), "is using the cluster t");
}

#[test]
fn the_command_of_a_run_may_replace_or_delete_its_own_cluster() {
    for inner in ["up --reuse", "up --recreate && kind-config down", "down"] {
        let mock = Mock::new();
        mock.shell(&format!(
            "kind-config run --name t -- sh -c 'kind-config {inner}'"
        ))
        .ok();
        assert!(!mock.has("cluster"), "{inner}");
    }
}

#[test]
fn a_step_ends_with_its_program_and_what_that_left_running_lives_on() {
    let mock = Mock::new();
    let child = "until [ -e go ]; do echo forwarding; sleep 0.01; done; echo after; touch alive";
    let step = json!({"setup": [{"run": ["sh", "-c", format!("({child}) & echo started")]}]});
    mock.write("step.yaml", &step);
    let script = "
        timeout 60 kind-config up topology.yaml step.yaml 2>log; touch go
        for _ in $(seq 400); do [ -e alive ] || sleep 0.05; done";
    mock.shell(script).ok();
    assert_has(&mock.0.read("log"), "started");
    assert!(mock.has("alive"));
}

#[test]
fn a_step_may_apply_to_the_cluster_that_its_up_has_locked() {
    let mock = Mock::new();
    mock.write(
        "step.yaml",
        "setup: [{run: [kind-config, apply, --name, t]}]",
    );
    mock.shell("timeout 60 kind-config up topology.yaml step.yaml")
        .ok();
}

#[test]
fn under_a_run_of_several_clusters_a_command_means_the_same_clusters() {
    let mock = Mock::new();
    let started =
        json!({"clusters": {"east": {"name": "ci-1a-east"}, "west": {"name": "ci-1a-west"}}});
    mock.write("cluster.json", &started)
        .write("topology.yaml", "name: ci\nclusters: {east: {}, west: {}}");
    for (variable, name) in [("ci-1a-east", "ci-1a-west"), ("us-east", "us-east-west")] {
        let plan = format!(
            "KIND_CONFIG_CLUSTER=cluster.json KIND_CLUSTER_NAME={variable} kind-config plan --cluster west -o json"
        );
        assert_eq!(mock.shell(&plan).json()["name"], name);
    }

    // A step, and the command of `run --cluster`, are told of one cluster.
    let west = json!({"name": "ci-1a-west"});
    for started in [json!({"clusters": {"west": west}}), west] {
        mock.write("cluster.json", &started);
        let generate =
            "KIND_CONFIG_CLUSTER=cluster.json KIND_CLUSTER_NAME=ci-1a-west kind-config generate";
        assert_has(&mock.shell(generate).ok(), "name: ci-1a-west\n");
        assert_has(
            &mock.shell(&generate.replace("generate", "plan")).ok(),
            "ci-1a-west-control-plane",
        );
    }
}
