//! Whether the nodes are Ready.

use std::sync::Arc;

use super::matching::Matched;
use crate::cluster::clients::node::LiveNode;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;

pub(super) struct NodeReadiness {
    /// The only containers whose nodes count, if not all do.
    pub only: Option<Vec<String>>,
}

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
            let only = self.only.as_ref();
            let counts = only.is_none_or(|only| only.contains(&planned.container));
            // Without a CNI, no node gets Ready until the user installs one.
            if counts && plan.spec.has_cni && !live.is_ready() {
                diff.pending.push(planned.name.clone());
            }
        }
        diff
    }
}
