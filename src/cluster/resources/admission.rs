//! Whether the cluster takes pods, which a manifest of `setup` or the user's test may create at once.

use serde_json::Value as Json;

use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;

/// A pod is refused until its service account exists.
const SERVICE_ACCOUNT: &str = "/api/v1/namespaces/default/serviceaccounts/default";
const UNPLACED_PODS: &str = "/api/v1/namespaces/kube-system/pods?fieldSelector=spec.nodeName%3D";

pub(super) struct PodAdmission(pub Policy);

impl Resource for PodAdmission {
    /// What is not there yet.
    type State = Vec<String>;
    type Action = ();

    fn step(&self) -> Step {
        Step::titled("admit", "Waiting until pods are admitted")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let mut missing = Vec::new();
        if !self.0.is_whole_topology && cluster.plan.provisioning.setup.is_empty() {
            return Ok(missing);
        }
        if cluster.plan.runs_controller("serviceaccount")
            && !cluster.kubectl.has(SERVICE_ACCOUNT)?
        {
            missing.push("the default ServiceAccount".into());
        }
        if self.0.is_new_cluster && !is_scheduling(cluster) {
            missing.push("the scheduler".into());
        }
        Ok(missing)
    }

    fn diff(&self, _: &Plan, pending: Self::State) -> Diff {
        Diff {
            pending,
            ..Diff::default()
        }
    }
}

/// Whether the scheduler has placed each of kubeadm's pods, or given it a condition that says why not.
fn is_scheduling(cluster: &ClusterHandle<'_>) -> bool {
    let unplaced: Vec<Json> = cluster.kubectl.list(UNPLACED_PODS).unwrap_or_default();
    unplaced.iter().all(|pod| {
        pod["spec"]["schedulerName"] != "default-scheduler"
            || pod["status"]["conditions"].is_array()
    })
}
