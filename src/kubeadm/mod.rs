//! A model of kubeadm's configuration, and the patches for its documents that a layout needs.

pub(crate) mod arguments;
mod cluster;
mod config;
mod desired;
pub(crate) mod fast_failover;
pub(crate) mod fast_start;
pub(crate) mod list_flags;
pub(crate) mod metadata;
mod node;
mod patch;
pub(crate) mod paths;
mod phases;
mod release;
pub(crate) mod scale;
pub(crate) mod skew;
mod taints;

pub(crate) use self::cluster::{ClusterPatch, prepend_cert_sans};
pub(crate) use self::config::{KubeadmConfig, KubeadmNode, patched_kubelet};
pub(crate) use self::desired::DesiredNode;
pub(crate) use self::node::{KUBELET_PATCH_FILE, PATCHES_FOLDER, Registration};
pub(crate) use self::patch::patch_text;
pub(crate) use self::phases::Phases;
pub(crate) use self::release::Release;
pub(crate) use self::taints::{TAINTS_PATH, listed_taint};
