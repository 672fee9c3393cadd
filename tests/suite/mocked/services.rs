//! The wait for DNS and Services, when they do not come.

use serde_json::{Value, json};

use super::Mock;
use crate::support::assert_has;

/// A cluster whose DNS never answers, with a kube-proxy and this pod of CoreDNS.
fn without_dns(coredns: &Value) -> Mock {
    let pod = |label: &str| json!({"metadata": {"name": label, "labels": {"k8s-app": label}}});
    let mut dns = pod("kube-dns");
    json_patch::merge(&mut dns, coredns);
    let mock = Mock::new();
    mock.write("add-ons.json", &json!({"items": [dns, pod("kube-proxy")]}));
    mock
}

fn waiting(reason: &str) -> Value {
    json!({"status": {"containerStatuses": [{"state": {"waiting": {"reason": reason}}}]}})
}

#[test]
fn up_fails_if_dns_does_not_come_and_says_what_is_in_the_way() {
    let ran = without_dns(&waiting("CrashLoopBackOff")).run(&["up", "--timeout=1"]);
    assert_eq!(ran.status, Some(3));
    assert_has(
        &ran.stderr,
        "kube-dns (CrashLoopBackOff), kube-proxy and DNS on t-control-plane not ready",
    );
}

#[test]
fn up_warns_if_coredns_cannot_start_and_waits_if_the_scheduler_may_yet_place_it() {
    let unschedulable = |tolerations: Value| {
        let condition =
            json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
        json!({"spec": {"tolerations": tolerations}, "status": {"conditions": [condition]}})
    };
    for (coredns, is_blocked) in [
        (waiting("ImagePullBackOff"), true),
        (unschedulable(json!([{"key": "other"}])), true),
        (
            unschedulable(json!([{"key": crate::support::CONTROL_PLANE}])),
            false,
        ),
    ] {
        let ran = without_dns(&coredns).run(&["up", "--timeout=1"]);
        let warns = ran
            .stderr
            .contains("not waiting for DNS and Services: CoreDNS cannot start (");
        assert_eq!(
            (ran.status == Some(0), warns),
            (is_blocked, is_blocked),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn up_does_not_ask_for_dns_if_the_topology_turns_off_what_that_needs() {
    for networking in ["{kubeProxyMode: none}", "{disableDefaultCNI: true}"] {
        let mock = without_dns(&waiting("CrashLoopBackOff"));
        mock.write(
            "topology.yaml",
            &format!("{}\nnetworking: {networking}", super::TOPOLOGY),
        );
        mock.run(&["up", "--timeout=1"]).ok();
        assert_eq!(mock.calls("/dev/udp"), 0);
    }
}
