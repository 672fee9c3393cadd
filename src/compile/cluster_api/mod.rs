//! What a topology comes to for Cluster API: its manifests and its plan.

mod plan;
mod table;

pub use self::plan::{ClusterApiPlan, PlannedMachines};
use crate::base::diagnostic::Report;
use crate::cluster_api::{WorkloadCluster, manifests};
use crate::topology::layout::Layout;

/// A topology that has passed every check for Cluster API.
#[derive(Clone, Debug)]
pub struct ClusterApiManifests {
    yaml: String,
    plan: ClusterApiPlan,
    pub(crate) warnings: Report,
}

impl ClusterApiManifests {
    /// The caller adds the warnings once the run has ended.
    pub(crate) fn new(cluster: &WorkloadCluster, layout: &Layout) -> Self {
        Self {
            yaml: manifests(cluster),
            plan: ClusterApiPlan::new(cluster, layout),
            warnings: Report::default(),
        }
    }

    /// The objects, as YAML documents for `kubectl apply`.
    pub fn yaml(&self) -> &str {
        &self.yaml
    }

    /// Each group of machines as it will be.
    pub fn plan(&self) -> &ClusterApiPlan {
        &self.plan
    }

    /// What is doubtful, or is left out of the manifests.
    pub fn warnings(&self) -> &Report {
        &self.warnings
    }
}
