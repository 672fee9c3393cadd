//! What is deleted, and what is not, with a real engine and kind.

use std::net::TcpListener;

use serde_json::Value;

use super::live::{KUBERNETES, Live, free_port};
use crate::support::{assert_has, items};

/// Runs `down --prune` over and over, from a folder with no topology, while a command runs.
const WHILE_PRUNING: &str = r#"
    while_pruning() {
        "$@" & local command=$!
        mkdir -p empty
        while kill -0 $command 2>/dev/null; do (cd empty && kind-config down --prune) 2>>pruned; sleep 1; done
        wait $command
    }"#;

struct WithShared(Live);

impl Drop for WithShared {
    fn drop(&mut self) {
        self.0.run("kind delete cluster --name $NAME; docker rm -fv $NAME-registry $NAME-worker; docker network rm $NAME-own $NAME-extra");
    }
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn a_cluster_outlives_prune_and_failed_checks_and_goes_once_it_is_an_orphan() {
    let topology = format!(
        r#"
fastStart: true
pools: {{control-plane: {{ports: ["127.0.0.1:{}:80"]}}}}
localRegistry: {{name: "${{NAME}}-registry", port: {}}}
engine:
  network: {{name: "${{NAME}}-own", subnets: [10.213.7.0/24]}}
  extraNetworks: {{"${{NAME}}-extra": {{}}}}"#,
        free_port(),
        free_port()
    );
    let guard = WithShared(Live::new("deletions", KUBERNETES, &topology));
    let live = &guard.0;
    live.require_nothing_to_prune();
    let started = live
        .run(&format!(
            "{WHILE_PRUNING}\nwhile_pruning kind-config up -o json"
        ))
        .json();
    assert_eq!(started["network"]["subnets"][0], "10.213.7.0/24");
    let pruned = live.sandbox.read("pruned");
    assert!(
        pruned.lines().count() > 3 && !pruned.contains("Removed"),
        "{pruned}"
    );
    live.sh("kind-config verify");

    failed_checks_leave_it_running(live);
    a_killed_run_that_replaced_it_leaves_an_orphan(live);
}

fn failed_checks_leave_it_running(live: &Live) {
    let before = live.containers();
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = busy.local_addr().unwrap().port();
    live.sh(&format!(
        "docker create --name $NAME-worker {}",
        "$(docker inspect -f '{{.Image}}' $NAME-registry)"
    ));
    live.sh("echo 'not: [yaml' >junk; mkdir overlay; echo 'resources: [absent.yaml]' >overlay/kustomization.yaml");
    for (layer, more, status, cause) in [
        (
            format!("allNodes: {{ports: [127.0.0.1:{port}:81]}}"),
            "",
            3,
            format!("port {port} of the host is in use"),
        ),
        ("{}".into(), "-- --bogus", 3, "unknown flag: --bogus".into()),
        (
            "{}".into(),
            "-- --wait 1m stray",
            3,
            "unknown argument `stray`".into(),
        ),
        (
            "image: localhost:1/absent:v1.34.0".into(),
            "",
            3,
            "cannot be pulled".into(),
        ),
        (
            "setup: [{apply: junk}]".into(),
            "",
            1,
            "error parsing".into(),
        ),
        (
            "setup: [{apply: overlay}]".into(),
            "",
            1,
            "accumulating resources".into(),
        ),
        (
            "loadImages: [{archive: junk}]".into(),
            "",
            1,
            "no tar archive".into(),
        ),
        (
            "pools: {w: 1}".into(),
            "",
            1,
            "needs the name of the container".into(),
        ),
    ] {
        assert_has(
            &live
                .run(&format!(
                    "echo '{layer}' | kind-config up --recreate topology.yaml - {more}"
                ))
                .fails(status),
            &cause,
        );
        assert_eq!(live.containers(), before, "{layer} {more}");
    }
    live.sh("docker rm -v $NAME-worker && kubectl get --raw /readyz");
}

fn a_killed_run_that_replaced_it_leaves_an_orphan(live: &Live) {
    let listed = || -> Value {
        let all = live.run("kind-config list -o json").json();
        items(&all)
            .iter()
            .find(|cluster| cluster["name"] == live.name)
            .unwrap()
            .clone()
    };
    let before = live.containers();
    assert_eq!(listed()["orphaned"], false);
    assert_eq!(
        live.run("kind-config run --recreate -- sh -c 'kill -KILL $PPID' || exit")
            .status,
        Some(137)
    );
    assert_ne!(live.containers(), before);
    let cluster = listed();
    assert!(
        cluster["orphaned"] == true
            && cluster["state"] == "running"
            && cluster["nodes"] == 1
            && cluster["created"].is_string(),
        "{cluster}"
    );

    let said = live.run("kind-config down --orphans --prune").stderr;
    assert_eq!(said.matches("Removed the").count(), 3, "{said}");
    assert!(!live.exists());
}
