use super::{Config, ConfigNode, images};
use crate::base::k8s::{KubeadmApi, Milestone, Version};
use crate::kubeadm;

/// The releases of kind and Kubernetes for one node. An unknown one is assumed to be the newest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Release {
    pub kind: Version,
    pub kubernetes: Version,
    pub kind_is_known: bool,
    pub kubernetes_is_known: bool,
}

impl Release {
    pub fn new(kind: Option<Version>, kubernetes: Option<Version>, has_image: bool) -> Self {
        let default = || kind.and_then(images::default_kubernetes);
        Self {
            kind: kind.unwrap_or_else(images::newest_kind),
            kubernetes: kubernetes
                .or_else(default)
                .unwrap_or_else(images::newest_kubernetes),
            kind_is_known: kind.is_some(),
            kubernetes_is_known: kubernetes.is_some() || (!has_image && default().is_some()),
        }
    }

    pub fn of(config: &Config, node: &ConfigNode) -> Self {
        Self::new(config.kind_version, node.version, node.image.is_some())
    }

    pub fn kubeadm(self) -> kubeadm::Release {
        kubeadm::Release {
            kubernetes: self.kubernetes,
            kubernetes_is_known: self.kubernetes_is_known,
            api: self.api(),
        }
    }

    /// The version of the kubeadm config that kind writes.
    pub fn api(self) -> KubeadmApi {
        if !self.kubernetes.has(Milestone::WritesV1beta3) {
            KubeadmApi::V1beta2
        } else if self.kubernetes.has(Milestone::WritesV1beta4)
            && self.kind.has(Milestone::KindWritesV1beta4)
        {
            KubeadmApi::V1beta4
        } else {
            KubeadmApi::V1beta3
        }
    }

    /// Whether a patch's `certSANs` add to kind's own. In older releases they replace them.
    pub fn adds_cert_sans(self) -> bool {
        self.kind.has(Milestone::KindAddsCertSans)
    }

    pub fn writes_skip_phases(self) -> bool {
        self.kind.has(Milestone::KindSkipsPhases) && self.api() >= KubeadmApi::V1beta3
    }

    pub fn includes_lone_node_in_load_balancers(self) -> bool {
        self.kind.has(Milestone::KindIncludesLoneNode)
    }

    pub fn kubernetes_assumption(self) -> Option<String> {
        self.kubeadm().kubernetes_assumption()
    }

    pub fn kind_assumption(self) -> Option<String> {
        if self.kind_is_known {
            return None;
        }
        Some(format!(
            "this assumes kind {}, the newest; --kind-version names yours",
            self.kind
        ))
    }

    /// Returns a note on the releases that [`Release::api`] had to assume, if they matter.
    pub fn api_assumption(self) -> Option<String> {
        match (self.kubernetes_is_known, self.kind_is_known) {
            (false, false) => Some(format!(
                "this assumes the newest releases, kind {} and Kubernetes {}; --kind-version and --kubernetes-version name yours",
                self.kind,
                self.kubernetes.without_patch()
            )),
            (true, false) if self.kubernetes.has(Milestone::WritesV1beta4) => {
                self.kind_assumption()
            }
            (false, true) if self.kind.has(Milestone::KindWritesV1beta4) => {
                self.kubernetes_assumption()
            }
            _ => None,
        }
    }
}
