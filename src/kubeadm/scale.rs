//! What a control plane needs for simulated nodes. docs/simulation.md gives the reasons.

use crate::base::k8s::Component;

/// Up to here, KWOK's leases are no burden at the usual pace.
const FEW: usize = 250;
/// A minute of grace for each this many nodes keeps the renewals to some 17 a second.
const NODES_FOR_A_MINUTE: usize = 200;
/// Each round of the node monitor copies every Node, so it gets a second for this many.
const NODES_FOR_A_SECOND: usize = 500;
pub(crate) const NOT_READY_PLUGIN: &str = "TaintNodesByCondition";

pub(crate) fn flags(nodes: usize) -> Vec<(Component, &'static str, String)> {
    let manager = Component::ControllerManager;
    let mut flags = vec![
        // It taints each new Node, and taking that off again is half of the work.
        (
            Component::ApiServer,
            "disable-admission-plugins",
            NOT_READY_PLUGIN.into(),
        ),
        (manager, "kube-api-qps", "5000".into()),
        (manager, "kube-api-burst", "10000".into()),
    ];
    if nodes > FEW {
        flags.push((
            manager,
            "node-monitor-grace-period",
            format!("{}m", nodes.div_ceil(NODES_FOR_A_MINUTE)),
        ));
        flags.push((
            manager,
            "node-monitor-period",
            format!("{}s", nodes.div_ceil(NODES_FOR_A_SECOND).max(2)),
        ));
    }
    flags
}
