//! A kind config: written by hand or compiled from a topology.

use std::rc::Rc;

use indexmap::IndexMap;

use super::{Edit, Patch, Written};
use crate::base::common::{Mount, Networking, PortMapping, Role};
use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::Version;
use crate::base::yaml::Value;
use crate::kubeadm::Phases;

#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    pub name: Traced<String>,
    /// The release of kind that will read the config, if it is known.
    pub kind_version: Option<Version>,
    /// If not, the oldest that can use the image which was chosen for the topology.
    pub needs_kind: Option<Version>,
    /// Whether a patch for kubeadm's v1beta3 or v1beta4 counts, whichever kind writes.
    pub any_current_api: bool,
    /// Never empty, and never without a control plane.
    pub nodes: Vec<ConfigNode>,
    pub networking: Networking,
    pub feature_gates: IndexMap<Traced<String>, bool>,
    pub runtime_config: IndexMap<Traced<String>, String>,
    /// In the order in which kind applies them, as are a node's.
    pub patches: Vec<Rc<Patch>>,
    pub containerd_patches: Vec<Traced<String>>,
    pub containerd_json_patches: Vec<Traced<String>>,
    /// What was worked out for simulated nodes, by its path in a topology.
    pub derived: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ConfigNode {
    pub origin: Origin,
    /// Its origin is unwritten if the role is kind's default.
    pub role: Traced<Role>,
    pub image: Option<Traced<String>>,
    /// The Kubernetes release in the image, if it is known.
    pub version: Option<Version>,
    pub labels: IndexMap<Traced<String>, Traced<String>>,
    pub mounts: Vec<Traced<Mount>>,
    pub ports: Vec<Traced<PortMapping>>,
    pub patches: Vec<Rc<Patch>>,
    /// What a file in the node's kubeadm patches directory changes in its `KubeletConfiguration`.
    pub kubelet_patch: Option<Rc<Value>>,
}

impl Config {
    pub fn phases(&self) -> Phases {
        Phases::of(self.nodes.iter().map(|node| node.role.value))
    }

    /// The nodes' mappings, and the API server's if its port is stated.
    pub fn host_ports(&self) -> Vec<Traced<PortMapping>> {
        self.nodes
            .iter()
            .flat_map(|node| node.ports.clone())
            .chain(self.networking.api_mapping())
            .collect()
    }

    /// What `fastStart` adds.
    pub fn tunings(&self) -> impl Iterator<Item = &Edit> {
        self.patches
            .iter()
            .take_while(|patch| matches!(patch.written, Written::Tuning))
            .flat_map(|patch| &patch.edits)
    }

    pub fn control_planes(&self) -> impl Iterator<Item = &ConfigNode> {
        self.nodes.iter().filter(|node| node.is_control_plane())
    }

    pub fn is_single_node(&self) -> bool {
        self.nodes.len() == 1
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.patches.iter().flat_map(|patch| &patch.edits)
    }

    /// Every edit that kind tries on a node's documents, in order.
    pub fn edits_for<'a>(&'a self, node: &'a ConfigNode) -> impl Iterator<Item = &'a Edit> {
        self.edits().chain(node.edits())
    }
}

impl ConfigNode {
    pub fn is_control_plane(&self) -> bool {
        self.role.value == Role::ControlPlane
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.patches.iter().flat_map(|patch| &patch.edits)
    }
}
