//! Whether kind installed its own CNI. It is compared only for a cluster that has no record.

use crate::base::difference::Difference;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;

const DAEMON_SETS: &str = "/apis/apps/v1/daemonsets";
const FIELD: &str = "networking.disableDefaultCNI";

pub(super) struct DefaultCni;

impl Resource for DefaultCni {
    /// Whether the cluster has kindnet.
    type State = bool;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("compare")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<bool> {
        Ok(cluster.kubectl.find(DAEMON_SETS, "kindnet")?.is_some())
    }

    fn diff(&self, plan: &Plan, has_kindnet: bool) -> Diff {
        let mut diff = Diff::default();
        if has_kindnet && !plan.spec.has_cni {
            diff.add_conflict(Difference::setting(&plan.name, FIELD, "true", "false"));
        } else if !has_kindnet && plan.spec.has_cni {
            // A node image may bring another CNI.
            diff.warnings.push(format!(
                "the cluster has no kindnet, so it may have been made with `{FIELD}`"
            ));
        }
        diff
    }
}
