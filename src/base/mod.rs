//! What every other part uses: diagnostics, YAML, Kubernetes types and tables, limits and errors.

pub(crate) mod collect;
pub(crate) mod common;
pub(crate) mod diagnostic;
pub(crate) mod difference;
pub(crate) mod error;
pub(crate) mod failed_node;
pub(crate) mod failure;
pub(crate) mod fingerprint;
pub(crate) mod host;
pub(crate) mod k8s;
pub(crate) mod limits;
pub(crate) mod options;
pub(crate) mod outcome;
pub(crate) mod placement;
pub(crate) mod template;
pub(crate) mod yaml;
