//! `fastFailover` gives way to all that is stated.

use std::collections::BTreeMap;

use crate::support::{Sandbox, assert_has, compile};

const GRACE: &str = "ClusterConfiguration.controllerManager.extraArgs.node-monitor-grace-period";
const LEASE: &str = "KubeletConfiguration.nodeLeaseDurationSeconds";

/// Returns what it has set, and the controller manager's flags.
fn tuned(rest: &str) -> (BTreeMap<String, String>, BTreeMap<String, String>) {
    let compiled = compile(&format!(
        "fastFailover: true\nkubernetesVersion: 1.34\nallow: [needs-apply]\n{rest}"
    ));
    assert_eq!(compiled.warnings().to_string(), "", "{rest}");
    let plan = compiled.plan();
    (
        plan.fast_failover.clone(),
        plan.component_args["controllerManager"].clone(),
    )
}

#[test]
fn off_is_the_same_as_absent() {
    assert_eq!(
        compile("fastFailover: false").config(),
        compile("{}").config()
    );
}

#[test]
fn plan_shows_what_it_set() {
    let table = Sandbox::with("fastFailover: true").run(&["plan"]).ok();
    assert_has(&table, &format!("{GRACE}: 10s"));
    assert_has(&table, &format!("{LEASE}: 8"));
}

#[test]
fn a_setting_of_the_users_wins_in_any_form() {
    for stated in [
        "controllerManager: {args: {node-monitor-grace-period: 20s}}",
        "kubeadmConfigPatches: ['{kind: ClusterConfiguration, controllerManager: {extraArgs: {node-monitor-grace-period: 20s}}}']",
    ] {
        let (set, flags) = tuned(stated);
        assert!(!set.contains_key(GRACE) && set.contains_key(LEASE));
        assert_eq!(flags["node-monitor-grace-period"], "20s");
    }
    let (set, _) = tuned("allNodes: {kubelet: {config: {nodeLeaseDurationSeconds: 4}}}");
    assert!(set.contains_key(GRACE) && !set.contains_key(LEASE));
}

#[test]
fn it_keeps_the_shorter_period_of_fast_start_and_its_grace_period_among_simulated_nodes() {
    assert_eq!(tuned("").1["node-monitor-period"], "1s");
    assert_eq!(tuned("fastStart: true").1["node-monitor-period"], "200ms");
    let (_, flags) = tuned("pools: {many: {simulated: true, count: 1000}}");
    assert_eq!(flags["node-monitor-grace-period"], "10s");
}
