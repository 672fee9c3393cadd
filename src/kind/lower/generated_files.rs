//! Files that kind-config generates and the kind config mounts.

use std::collections::BTreeMap;

use crate::base::common::Mount;
use crate::base::diagnostic::{Origin, Traced};

/// A folder that is named after its content, so that it never has to change.
#[derive(Clone, Debug)]
pub(crate) struct GeneratedFolder {
    pub path: String,
    /// Each file's relative path and text.
    pub files: BTreeMap<String, String>,
}

/// Returns a mount of a generated file. It has no origin, so checks do not report its source as
/// missing before it is written.
pub(super) fn generated_mount(host_path: String, node_path: String) -> Traced<Mount> {
    Traced::new(Mount::read_only(host_path, node_path), Origin::DEFAULT)
}
