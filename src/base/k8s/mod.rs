//! Kubernetes values that cannot be invalid, and facts about Kubernetes by release.

mod component;
pub(crate) mod control_plane;
pub(crate) mod fields;
pub(crate) mod flag_line;
pub(crate) mod form;
pub(crate) mod kwok;
pub(crate) mod label;
mod milestone;
pub(crate) mod misplaced;
mod name;
pub(crate) mod overrides;
mod quantity;
pub(crate) mod resource;
mod selector;
pub(crate) mod subnet;
pub(crate) mod support;
mod table;
mod taint;
mod version;

pub(crate) use component::{Component, Document, key_of, parts};
pub(crate) use flag_line::{NODE_LABELS, REGISTER_WITH_TAINTS};
pub(crate) use label::{LabelKey, LabelValue};
pub(crate) use milestone::Milestone;
pub(crate) use name::{is_dns_subdomain, is_image, is_repository};
pub(crate) use quantity::Quantity;
pub(crate) use selector::LabelSelector;
pub(crate) use table::rows;
pub use taint::{Taint, TaintEffect};
pub use version::KubeadmApi;
pub(crate) use version::Version;
