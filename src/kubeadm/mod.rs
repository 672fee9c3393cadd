//! Builds the patches for kubeadm's documents from a layout.

mod cluster;
mod desired;
pub(crate) mod fast_failover;
pub(crate) mod fast_start;
mod node;
mod patch;
mod phases;
pub(crate) mod scale;
mod taints;

pub(crate) use self::cluster::ClusterPatch;
pub(crate) use self::desired::DesiredNode;
pub(crate) use self::node::{PATCHES_FOLDER, Registration};
pub(crate) use self::patch::patch_text;
pub(crate) use self::phases::Phases;
pub(crate) use self::taints::{TAINTS_PATH, listed_taint};
