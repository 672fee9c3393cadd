//! A hash of the `teardown` that a cluster was set up with. By it, `down --name` knows whether the `topology.yaml` that
//! happens to be in the working folder is this cluster's.

use crate::base::fingerprint::fingerprint;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;

const STATE: &str = "teardown";

pub(super) struct TeardownRecord;

impl Resource for TeardownRecord {
    type State = Option<String>;
    type Action = String;

    fn step(&self) -> Step {
        Step::silent("record")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        Ok(cluster.state(STATE)?)
    }

    fn diff(&self, plan: &Plan, stored: Self::State) -> Diff<String> {
        let (mut diff, wanted) = (Diff::default(), hash(plan));
        if stored.as_ref() != Some(&wanted) {
            diff.action = Some(wanted);
        }
        diff
    }

    fn apply(
        &mut self,
        hash: String,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        Ok(cluster.save_state(STATE, &hash)?)
    }
}

/// Whether the running cluster is known to have been set up with the `teardown` of its plan.
pub(in crate::cluster) fn has_this_teardown(cluster: &ClusterHandle<'_>) -> bool {
    cluster.connect_by_any_address().is_ok()
        && cluster.state(STATE).ok().flatten() == Some(hash(cluster.plan))
}

fn hash(plan: &Plan) -> String {
    fingerprint(
        plan.provisioning
            .teardown
            .iter()
            .map(|step| step.title.as_str()),
    )
}
