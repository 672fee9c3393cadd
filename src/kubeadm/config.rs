//! What kubeadm is given on each node, whichever program starts the nodes. It borrows from that
//! program's own model, so that nodes which are alike can share their documents.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexMap;

use super::{DesiredNode, Release};
use crate::base::common::{Mount, Networking, Role};
use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::{Component, Document, Taint};
use crate::base::yaml::Value;

/// In every document, arguments are a map, and each value keeps the origin of the text that set it.
pub(crate) struct KubeadmConfig<'a> {
    /// The release of the first control plane, which decides the cluster's documents.
    pub release: Release,
    /// A note on what `release.api` assumes, if it is a guess.
    pub api_assumption: Option<String>,
    pub cluster: &'a Value,
    /// The `KubeletConfiguration` that every node starts from.
    pub kubelet: &'a Value,
    /// The `KubeProxyConfiguration`, which is null if there is none.
    pub kube_proxy: &'a Value,
    pub networking: &'a Networking,
    /// The top-level `featureGates`, from which the components' flags are derived.
    pub feature_gates: &'a IndexMap<Traced<String>, bool>,
    /// The top-level `runtimeConfig`, from which the API server's flag is derived.
    pub runtime_config: &'a IndexMap<Traced<String>, String>,
    /// The documents in which anything but a default may be set.
    pub edited: Vec<Document>,
    pub nodes: Vec<KubeadmNode<'a>>,
}

pub(crate) struct KubeadmNode<'a> {
    pub origin: Origin,
    /// The machine's name. Where that is not known yet, it is the name of the machine's group.
    pub hostname: &'a str,
    pub role: Traced<Role>,
    pub release: Release,
    /// The kind of document that the node reads: `Init` or `Join`.
    pub reads: Document,
    /// The node's `InitConfiguration` or `JoinConfiguration`.
    pub registration: &'a Value,
    /// Whether `registration` may hold something that was not checked as it was read.
    pub is_hand_patched: bool,
    /// What a file in the node's patches directory changes in its `KubeletConfiguration`.
    pub kubelet_patch: Option<&'a Rc<Value>>,
    /// Its labels once kubeadm has run.
    pub labels: &'a BTreeMap<String, String>,
    /// Its taints once kubeadm has run.
    pub taints: &'a [Traced<Taint>],
    /// The files and folders of the host that the node has, whether mounted or copied.
    pub mounts: &'a [Traced<Mount>],
    /// Whether the node's image is a custom one, which may contain anything.
    pub has_own_image: bool,
    /// What the topology wants of the node, if there is a topology.
    pub desired: Option<&'a DesiredNode>,
}

impl<'a> KubeadmConfig<'a> {
    /// Returns the node that runs `kubeadm init`.
    pub fn first(&self) -> Option<&KubeadmNode<'a>> {
        self.nodes.iter().find(|node| node.reads == Document::Init)
    }

    pub fn shared_documents(&self) -> [(Document, &'a Value); 3] {
        [
            (Document::Cluster, self.cluster),
            (Document::Kubelet, self.kubelet),
            (Document::KubeProxy, self.kube_proxy),
        ]
    }
}

impl<'a> KubeadmNode<'a> {
    pub fn is_control_plane(&self) -> bool {
        self.role.value == Role::ControlPlane
    }

    pub fn kubelet_arg(&self, name: &str) -> Option<&'a Value> {
        self.registration
            .at(Component::Kubelet.args_path())?
            .get(name)
    }
}

/// Returns a node's `KubeletConfiguration`: the cluster's, with the node's own patch.
pub(crate) fn patched_kubelet(shared: &Value, patch: Option<&Rc<Value>>) -> Value {
    let mut config = shared.clone();
    if let Some(patch) = patch {
        config.merge_patch(patch);
    }
    config
}
