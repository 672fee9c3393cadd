//! What others have done to a Node in fields that the topology does not set. It gets a warning, and is left alone.

use std::sync::Arc;

use super::matching::{self, Matched};
use crate::base::k8s::{TaintEffect, control_plane};
use crate::cluster::clients::node::{LiveNode, UNREADY_TAINTS};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};

pub(super) struct UnmanagedFields;

impl Resource for UnmanagedFields {
    type State = Arc<Vec<LiveNode>>;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("ready")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        Ok(cluster.nodes()?)
    }

    fn diff(&self, plan: &Plan, nodes: Self::State) -> Diff {
        let mut diff = Diff::default();
        for (planned, live) in Matched::new(plan, &nodes).pairs {
            diff.warnings.extend(obstacles(planned, live));
            diff.warnings.extend(lost_defaults(planned, live));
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
            || UNREADY_TAINTS.contains(&taint.key.as_str())
            || planned.spec.absent_taints.contains(taint);
        if !is_explained && taint.effect != TaintEffect::PreferNoSchedule {
            warnings.push(format!(
                "{name} has the taint {taint}, which its pool's tolerations do not cover"
            ));
        }
    }
    warnings
}

/// Describes the labels and taints that kubeadm gave a control plane, and that someone has taken off.
fn lost_defaults(planned: &PlannedNode, live: &LiveNode) -> Vec<String> {
    // The plan may only assume a release, and the defaults depend on it.
    let Ok(release) = live.status.node_info.kubelet_version.parse() else {
        return Vec::new();
    };
    let mut lost = Vec::new();
    for &key in control_plane::labels(release) {
        let is_stated = planned.spec.label_keys.iter().any(|own| own == key);
        if planned.labels.contains_key(key) && !is_stated {
            lost.extend(matching::of_label(key, planned.metadata(), live));
        }
    }
    for taint in control_plane::taints(release) {
        if planned.taints.contains(&taint) && !planned.spec.taints.contains(&taint) {
            lost.extend(matching::of_taint(&taint, true, live));
        }
    }
    lost.iter()
        .map(|difference| {
            format!("{difference}; it is left so, since kubeadm sets it and the topology does not")
        })
        .collect()
}
