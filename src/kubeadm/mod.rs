//! A layout as kubeadm's documents. Which node reads `InitConfiguration` is decided here, and asked for everywhere else.

mod cluster;
pub(crate) mod fast_start;
mod intent;
mod node;
mod patch;
mod phases;
pub(crate) mod scale;
mod taints;

pub(crate) use self::cluster::ClusterPatch;
pub(crate) use self::intent::DesiredNode;
pub(crate) use self::node::{PATCHES_FOLDER, Registration};
pub(crate) use self::patch::patch_text;
pub(crate) use self::phases::Phases;
pub(crate) use self::taints::{TAINTS_PATH, listed_taint};
