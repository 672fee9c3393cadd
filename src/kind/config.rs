//! A kind config: written by hand or compiled from a topology.

use std::rc::Rc;

use indexmap::IndexMap;

use super::{Edit, Patch, Written};
use crate::base::common::{Mount, Networking, PortMapping, Role};
use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::{Document, Version};
use crate::base::yaml::Value;
use crate::kubeadm::Phases;

#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    pub name: Traced<String>,
    /// The release of kind that will read the config, if it is known.
    pub kind_version: Option<Version>,
    /// The oldest kind that can use the chosen image. It is set only if `kind_version` is unknown.
    pub needs_kind: Option<Version>,
    /// Whether patches for kubeadm's v1beta3 and v1beta4 both apply, whichever version kind writes.
    pub any_current_api: bool,
    /// The nodes, of which at least one is a control plane.
    pub nodes: Vec<ConfigNode>,
    pub networking: Networking,
    pub feature_gates: IndexMap<Traced<String>, bool>,
    pub runtime_config: IndexMap<Traced<String>, String>,
    /// The top-level patches, in the order in which kind applies them.
    pub patches: Vec<Rc<Patch>>,
    pub containerd_patches: Vec<Traced<String>>,
    pub containerd_json_patches: Vec<Traced<String>>,
    /// The settings derived for simulated nodes, each with its path in a topology.
    pub derived: Vec<(String, String)>,
    /// What `fastFailover` has set, each with its document's kind and its path there.
    pub fast_failover: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ConfigNode {
    pub origin: Origin,
    /// The name of its container, if that is not the one that kind would give it.
    pub container: Option<String>,
    /// The node's role. Its origin is the default one if the file names no role.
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

    /// Returns the nodes' port mappings, and the API server's if its port is set.
    pub fn host_ports(&self) -> Vec<Traced<PortMapping>> {
        self.nodes
            .iter()
            .flat_map(|node| node.ports.clone())
            .chain(self.networking.api_mapping())
            .collect()
    }

    /// Returns the edits that `fastStart` adds.
    pub fn tunings(&self) -> impl Iterator<Item = &Edit> {
        self.patches
            .iter()
            .take_while(|patch| matches!(patch.written, Written::Tuning))
            .flat_map(|patch| &patch.edits)
    }

    /// Returns the dotted paths that the first control plane's patches set in a document.
    pub fn paths_set_in(&self, document: Document) -> Vec<String> {
        let Some(first) = self.nodes.get(self.phases().init) else {
            return Vec::new();
        };
        self.edits_for(first)
            .filter(|edit| edit.target() == Some(document))
            .flat_map(Edit::settings)
            .map(|setting| setting.path.replace('_', "-"))
            .collect()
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
