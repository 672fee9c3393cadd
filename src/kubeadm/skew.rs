//! The rules on nodes of different releases.

use crate::base::common::Role;
use crate::base::k8s::{Milestone, Version};

/// Says what is wrong with a node of the release `own` in a cluster that `init` started, if the two differ.
pub(crate) fn problem(role: Role, own: Version, init: Version) -> Option<&'static str> {
    if own.covers(init) || init.covers(own) {
        return None;
    }
    let allowed = if own.has(Milestone::AllowsWiderSkew) {
        3
    } else {
        2
    };
    Some(match own.minor {
        minor if role == Role::ControlPlane && minor.abs_diff(init.minor) > 1 => {
            "API servers must be within one minor of each other"
        }
        minor if minor > init.minor => "a kubelet must not be newer than the API server",
        minor if minor < init.minor.saturating_sub(allowed) => {
            "that is too old a kubelet for the API server"
        }
        _ => "kubeadm supports joining only with the version that ran `init`",
    })
}
