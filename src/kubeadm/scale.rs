//! The control plane's flags for simulated nodes. docs/simulation.md gives the reasons.

use crate::base::k8s::Component;

/// Up to this many nodes, KWOK can renew leases at the default rate.
const FEW_NODES: usize = 250;
/// The grace period is a minute per this many nodes, which keeps lease renewals near 17 a second.
const NODES_PER_GRACE_MINUTE: usize = 200;
/// The node monitor's period is a second per this many nodes, since each round copies every Node.
const NODES_PER_MONITOR_SECOND: usize = 500;
pub(crate) const NOT_READY_PLUGIN: &str = "TaintNodesByCondition";

pub(crate) fn flags(nodes: usize) -> Vec<(Component, &'static str, String)> {
    let manager = Component::ControllerManager;
    let mut flags = vec![
        // This plugin taints each new Node, and removing that taint is half of the work.
        (
            Component::ApiServer,
            "disable-admission-plugins",
            NOT_READY_PLUGIN.into(),
        ),
        (manager, "kube-api-qps", "5000".into()),
        (manager, "kube-api-burst", "10000".into()),
    ];
    if nodes > FEW_NODES {
        flags.push((
            manager,
            "node-monitor-grace-period",
            format!("{}m", nodes.div_ceil(NODES_PER_GRACE_MINUTE)),
        ));
        flags.push((
            manager,
            "node-monitor-period",
            format!("{}s", nodes.div_ceil(NODES_PER_MONITOR_SECOND).max(2)),
        ));
    }
    flags
}
