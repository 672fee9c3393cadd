//! Mistakes that no rule knows, on real nodes.

use super::live::{KUBERNETES, Live};
use crate::support::assert_has;

/// The mistake is in the topology's last line.
fn fails(kubernetes: &str, topology: &str, component: &str, node: &str, error: &str) {
    let live = Live::new("fails", kubernetes, &format!("fastStart: true\n{topology}"));
    live.sh("kind-config check --strict --allow unlisted-version");
    let said = live.run("kind-config up --retries 1 --logs logs").fails(3);
    assert_has(&said, &format!("error: {component} fails on {}-{node}\n", live.name));
    assert_has(&said, error);
    assert_has(&said, &format!("topology.yaml:{}:", 3 + topology.lines().count()));
    assert!(said.lines().count() < 50 && !said.contains("Attempt"), "{said}");
    assert!(live.sandbox.path(&format!("logs/{}-{node}/journal.log", live.name)).exists() && !live.exists());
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
    fails(KUBERNETES, topology, "kubelet", "worker", "not a subset of online");
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn a_scheduler_that_an_older_kubeadm_does_not_wait_for() {
    fails(
        "1.24.3",
        "scheduler: {args: {bind-address: 192.0.2.1}}",
        "kube-scheduler",
        "control-plane",
        "cannot assign requested address",
    );
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn etcd() {
    fails(KUBERNETES, "etcd: {args: {heartbeat-interval: 9000}}", "etcd", "control-plane", "at least as 5 times");
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn containerd() {
    let topology = "containerdConfigPatches:\n  - |\n    [debug]\n    level = \"loud\"";
    fails(KUBERNETES, topology, "containerd", "control-plane", "loud");
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn a_fast_start_takes_pods() {
    let live = Live::new("fast", KUBERNETES, "fastStart: true\npools: {w: 1}");
    live.sh("kind-config up");
    live.assert_is_as_planned();
    assert_eq!(live.schedule("w"), format!("{}-worker", live.name));
    assert_has(&live.sh("docker exec $NAME-control-plane cat /etc/kubernetes/pki/ca.key"), "BEGIN EC PRIVATE KEY");
    assert_has(&live.sh("docker exec $NAME-control-plane pgrep -af kube-controller-manager"), "--leader-elect=false");
}
