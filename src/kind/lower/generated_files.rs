//! Files that a config mounts and that only we know the content of.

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

/// No one wrote this mount, and its source is not missing: it is yet to be made.
pub(super) fn generated_mount(host_path: String, node_path: String) -> Traced<Mount> {
    Traced::new(Mount::read_only(host_path, node_path), Origin::DEFAULT)
}
