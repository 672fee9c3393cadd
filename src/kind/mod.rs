//! kind's config, and a model of what kind and kubeadm make of it.

mod config;
mod containerd;
pub(crate) mod defaults;
mod deferred;
mod effective;
mod file;
pub(crate) mod images;
mod join;
mod lower;
mod names;
mod operation;
mod patch;
mod patching;
mod release;
mod reservations;
mod settings;

pub(crate) use config::{Config, ConfigNode};
pub(crate) use containerd::ContainerdPatches;
pub(crate) use effective::{EffectiveConfig, EffectiveNode, patched};
pub(crate) use file::{API_VERSION, Overrides, read};
pub(crate) use join::{JoinTemplate, JoinValues};
pub(crate) use lower::{GeneratedFolder, Releases, Target, lower};
pub(crate) use names::{DEFAULT_NAME, Namer, context, first_control_plane, is_cluster_name};
pub(crate) use patch::{Action, Edit, Patch, Written};
pub(crate) use release::Release;
pub(crate) use reservations::{KubeletSettings, Quantities, Reservations, Shortfall};
pub(crate) use settings::{InEffect, Setting, settings};

pub use self::deferred::Deferred;
