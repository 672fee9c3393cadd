//! Mistakes that no rule knows, on real nodes.

use super::live::{KUBERNETES, Live};
use crate::support::assert_has;

/// The mistake is in the topology's last line.
pub(super) fn fails(kubernetes: &str, topology: &str, component: &str, node: &str, error: &str) {
    let live = Live::new("fails", kubernetes, &format!("fastStart: true\n{topology}"));
    live.sh("kind-config check --strict --allow unlisted-version");
    let said = live.run("kind-config up --retries 1 --logs logs").fails(3);
    assert_has(
        &said,
        &format!("error: {component} fails on {}-{node}\n", live.name),
    );
    assert_has(&said, error);
    assert_has(
        &said,
        &format!("topology.yaml:{}:", 3 + topology.lines().count()),
    );
    assert!(
        said.lines().count() < 50 && !said.contains("Attempt"),
        "{said}"
    );
    assert!(
        live.sandbox
            .path(&format!("logs/{}-{node}/journal.log", live.name))
            .exists()
            && !live.exists()
    );
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn the_first_kubelet() {
    fails(
        KUBERNETES,
        "allNodes: {kubelet: {args: {reserved-cpus: 9999}}}",
        "kubelet",
        "control-plane",
        "not a subset of online",
    );
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn a_joining_kubelet() {
    let topology = "pools:\n  w:\n    kubelet: {config: {reservedSystemCPUs: 9999}}";
    fails(
        KUBERNETES,
        topology,
        "kubelet",
        "worker",
        "not a subset of online",
    );
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn etcd() {
    fails(
        KUBERNETES,
        "etcd: {args: {heartbeat-interval: 9000}}",
        "etcd",
        "control-plane",
        "at least as 5 times",
    );
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn containerd() {
    let topology = "containerdConfigPatches:\n  - |\n    [debug]\n    level = \"loud\"";
    fails(KUBERNETES, topology, "containerd", "control-plane", "loud");
}
