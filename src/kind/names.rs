//! How kind names things.

use crate::base::common::{Role, numbered};

pub(crate) const DEFAULT_NAME: &str = "kind";

/// Whether kind accepts `name` unchanged. It replaces an empty name with [`DEFAULT_NAME`].
pub(crate) fn is_cluster_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-".contains(&byte))
}

/// The kubeconfig context of a cluster.
pub(crate) fn context(cluster: &str) -> String {
    format!("kind-{cluster}")
}

/// The container of the control plane that runs `kubeadm init`.
pub(crate) fn first_control_plane(cluster: &str) -> String {
    format!("{cluster}-{}", Role::ControlPlane.as_str())
}

/// Names a cluster's containers, in the order of its nodes.
pub(crate) struct Namer<'a> {
    cluster: &'a str,
    control_planes: usize,
    workers: usize,
}

impl<'a> Namer<'a> {
    pub fn new(cluster: &'a str) -> Self {
        Self {
            cluster,
            control_planes: 0,
            workers: 0,
        }
    }

    pub fn next(&mut self, role: Role) -> String {
        let count = match role {
            Role::ControlPlane => &mut self.control_planes,
            Role::Worker => &mut self.workers,
        };
        *count += 1;
        numbered(&format!("{}-{}", self.cluster, role.as_str()), *count - 1)
    }
}
