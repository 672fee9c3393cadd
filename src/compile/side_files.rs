//! Files that a config mounts and that only we know the content of.

use std::collections::BTreeMap;

use super::Compiler;
use crate::{
    diagnostic::{Origin, Traced},
    fingerprint::fingerprint,
    terms::Mount,
};

/// A folder that is named after its content, so that it never has to change.
#[derive(Clone, Debug)]
pub(crate) struct SideFolder {
    pub path: String,
    /// Each file's relative path and text.
    pub files: BTreeMap<String, String>,
}

#[derive(Default)]
pub(super) struct SideFiles(BTreeMap<String, SideFolder>);

impl SideFiles {
    pub fn into_folders(self) -> Vec<SideFolder> {
        self.0.into_values().collect()
    }
}

impl Compiler<'_, '_> {
    /// Plans a folder, and gives the mount that puts it at `node_path`.
    pub(super) fn side_folder(
        &mut self,
        files: BTreeMap<String, String>,
        node_path: &str,
        cause: Origin,
    ) -> Option<Traced<Mount>> {
        let name = fingerprint(files.iter().flat_map(|(name, text)| [name.as_str(), text]));
        let path = self.paths.side_folder(&name, cause, self.findings)?;
        self.side_files.0.insert(name, SideFolder { path: path.clone(), files });
        // No one wrote this mount, and its source is not missing: it is yet to be made.
        Some(Traced::new(Mount::read_only(path, node_path.into()), Origin::DEFAULT))
    }
}
