use crate::base::common::Role;
use crate::base::k8s::Document;

/// Decides whether a node reads `InitConfiguration` or `JoinConfiguration`.
#[derive(Clone, Copy)]
pub(crate) struct Phases {
    /// The index of the first control plane, which alone runs `kubeadm init`.
    pub init: usize,
}

impl Phases {
    pub fn of(roles: impl IntoIterator<Item = Role>) -> Self {
        Self {
            init: roles
                .into_iter()
                .position(|role| role == Role::ControlPlane)
                .unwrap_or(0),
        }
    }

    pub fn document(self, index: usize) -> Document {
        if index == self.init {
            Document::Init
        } else {
            Document::Join
        }
    }
}
