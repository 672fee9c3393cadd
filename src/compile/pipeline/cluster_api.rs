//! Takes a topology through the stages for Cluster API.

use super::{Run, facts};
use crate::base::options::OutputFormat;
use crate::base::yaml::Value;
use crate::check;
use crate::cluster_api::{self, Target, WorkloadCluster};
use crate::topology::layout::Layout;

impl Run<'_> {
    /// Compiles and checks a topology, and gives `finish` the result if there are no errors.
    pub fn cluster_api<T>(
        &mut self,
        layers: Vec<Value>,
        finish: impl FnOnce(&WorkloadCluster, &Layout) -> T,
    ) -> Option<T> {
        let mut topology = self.read_topology(layers, OutputFormat::ClusterApi)?;
        cluster_api::leave_out_unsupported(&mut topology, &mut self.findings);
        let target = Target::take_from(&mut topology);
        self.allowed.extend(target.irrelevant_warnings());

        let layout = Layout::new(topology, &self.paths, &mut self.findings)?;
        let cluster = cluster_api::lower(&layout, &target, &self.paths, &mut self.findings)?;
        let subject = check::kubeadm::Subject {
            config: &cluster.kubeadm(&layout),
            format: OutputFormat::ClusterApi,
            patches_containerd: !layout.registries.is_empty(),
            layout: Some(&layout),
            paths: &self.paths,
        };
        check::kubeadm::check(&subject, &mut self.findings);
        if let Some(facts) = &mut self.facts {
            facts.extend(facts::of(
                subject.config,
                self.cluster.as_deref().unwrap_or_default(),
            ));
        }
        if self.has_errors() {
            return None;
        }
        Some(finish(&cluster, &layout))
    }
}
