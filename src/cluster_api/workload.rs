//! A cluster as Cluster API will make it, and what kubeadm is given there.

use indexmap::IndexMap;

use super::group::MachineGroup;
use crate::base::common::Networking;
use crate::base::diagnostic::Traced;
use crate::base::k8s::Document;
use crate::base::yaml::Value;
use crate::kubeadm::{KubeadmConfig, KubeadmNode};
use crate::topology::ObjectReference;
use crate::topology::layout::Layout;

/// Cluster API's term for a cluster that it makes, as against the management cluster that it runs in.
pub(crate) struct WorkloadCluster {
    pub name: Traced<String>,
    pub namespace: Option<String>,
    pub infrastructure: Option<Traced<ObjectReference>>,
    /// The zones, each with whether it may have control planes.
    pub(super) failure_domains: IndexMap<String, bool>,
    pub networking: Networking,
    /// The `ClusterConfiguration`, with flags as maps.
    pub config: Value,
    pub control_plane: MachineGroup,
    pub deployments: Vec<MachineGroup>,
    /// Stands for the documents that Cluster API has no field for.
    pub(super) no_document: Value,
}

impl WorkloadCluster {
    pub fn groups(&self) -> impl Iterator<Item = &MachineGroup> {
        [&self.control_plane].into_iter().chain(&self.deployments)
    }

    pub fn kubeadm<'a>(&'a self, layout: &'a Layout) -> KubeadmConfig<'a> {
        let mut nodes = Vec::new();
        for group in self.groups() {
            for _ in 0..group.replicas {
                nodes.push(KubeadmNode {
                    origin: group.pool.origin,
                    hostname: &group.name,
                    role: Traced::new(group.role, group.pool.origin),
                    release: group.release,
                    reads: if nodes.is_empty() {
                        Document::Init
                    } else {
                        Document::Join
                    },
                    registration: &group.known_registration,
                    is_hand_patched: false,
                    kubelet_patch: group.kubelet_patch.as_ref(),
                    labels: &group.labels,
                    taints: &group.taints,
                    mounts: &group.sources,
                    has_own_image: true,
                    desired: Some(&group.desired),
                });
            }
        }
        KubeadmConfig {
            release: self.control_plane.release,
            api_assumption: None,
            cluster: &self.config,
            kubelet: &self.no_document,
            kube_proxy: &self.no_document,
            networking: &self.networking,
            feature_gates: &layout.feature_gates,
            runtime_config: &layout.runtime_config,
            edited: vec![Document::Cluster],
            nodes,
        }
    }
}
