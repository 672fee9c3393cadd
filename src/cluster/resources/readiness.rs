//! Whether every node is Ready, and open to its pool's pods.

use std::sync::Arc;

use super::matching::Matched;
use crate::base::k8s::TaintEffect;
use crate::cluster::clients::node::{LiveNode, UNREADY_TAINTS};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};

pub(super) struct NodeReadiness;

impl Resource for NodeReadiness {
    type State = Arc<Vec<LiveNode>>;
    type Action = ();

    fn step(&self) -> Step {
        Step::titled("ready", "Waiting until the nodes are Ready").health_check()
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        Ok(cluster.nodes()?)
    }

    fn diff(&self, plan: &Plan, nodes: Self::State) -> Diff {
        let mut diff = Diff::default();
        for (planned, live) in Matched::new(plan, &nodes).pairs {
            // Without a CNI, no node gets Ready until the user installs one.
            if plan.spec.has_cni && !live.is_ready() {
                diff.pending.push(planned.name.clone());
            } else {
                diff.warnings.extend(obstacles(planned, live));
            }
        }
        diff
    }
}

/// Describes what someone else has done to keep the pool's pods off a node.
fn obstacles(planned: &PlannedNode, live: &LiveNode) -> Vec<String> {
    let name = &planned.name;
    let mut warnings = Vec::new();
    if live.spec.unschedulable {
        warnings.push(format!(
            "{name} is cordoned, and takes no pods; `kubectl uncordon {name}` undoes that"
        ));
    }
    for taint in live
        .taints()
        .filter(|taint| !planned.taints.contains(taint))
    {
        let is_explained = taint.key == "node.kubernetes.io/unschedulable"
            || UNREADY_TAINTS.contains(&taint.key.as_str());
        if !is_explained && taint.effect != TaintEffect::PreferNoSchedule {
            warnings.push(format!(
                "{name} has the taint {taint}, which its pool's tolerations do not cover"
            ));
        }
    }
    warnings
}
