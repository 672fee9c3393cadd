use crate::base::k8s::{KubeadmApi, Version};

/// The release of Kubernetes on one node, and the version of the config that its kubeadm is given.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Release {
    pub kubernetes: Version,
    /// If it is false, `kubernetes` is a guess.
    pub kubernetes_is_known: bool,
    pub api: KubeadmApi,
}

impl Release {
    pub fn kubernetes_assumption(self) -> Option<String> {
        if self.kubernetes_is_known {
            return None;
        }
        Some(format!(
            "this assumes Kubernetes {}; --kubernetes-version names yours",
            self.kubernetes.without_patch()
        ))
    }
}
