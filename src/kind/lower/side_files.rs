//! Files that a config mounts and that only we know the content of.

use std::collections::BTreeMap;

use super::Lowering;
use crate::base::common::Mount;
use crate::base::diagnostic::{Origin, Traced};
use crate::base::fingerprint::fingerprint;

/// A folder that is named after its content, so that it never has to change.
#[derive(Clone, Debug)]
pub(crate) struct GeneratedFolder {
    pub path: String,
    /// Each file's relative path and text.
    pub files: BTreeMap<String, String>,
}

impl Lowering<'_, '_> {
    /// Plans a folder, and gives its path on the host.
    pub(super) fn side_folder(
        &mut self,
        files: BTreeMap<String, String>,
        cause: Origin,
    ) -> Option<String> {
        let name = fingerprint(files.iter().flat_map(|(name, text)| [name.as_str(), text]));
        let path = self.paths.side_folder(&name, cause, self.findings)?;
        self.generated_folders.insert(
            name,
            GeneratedFolder {
                path: path.clone(),
                files,
            },
        );
        Some(path)
    }
}

/// No one wrote this mount, and its source is not missing: it is yet to be made.
pub(super) fn side_mount(host_path: String, node_path: String) -> Traced<Mount> {
    Traced::new(Mount::read_only(host_path, node_path), Origin::DEFAULT)
}
