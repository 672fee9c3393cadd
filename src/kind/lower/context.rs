use std::collections::BTreeMap;
use std::rc::Rc;

use super::generated_files::GeneratedFolder;
use super::releases::Releases;
use crate::base::diagnostic::{Findings, Origin};
use crate::base::fingerprint::fingerprint;
use crate::base::yaml::Reader;
use crate::kind::Patch;
use crate::topology::layout::{Layout, Paths, RawPatches};

/// The inputs and outputs that the stages of [`lower`](super::lower) share.
pub(super) struct Lowering<'a, 'r> {
    pub layout: &'a Layout,
    pub releases: Releases,
    pub paths: &'a Paths<'a>,
    pub generated_folders: BTreeMap<String, GeneratedFolder>,
    pub reader: &'a mut Reader<'r>,
    pub findings: &'a mut Findings,
}

impl Lowering<'_, '_> {
    pub fn read_patches(&mut self, patches: &RawPatches) -> Vec<Rc<Patch>> {
        Patch::read_all(&patches.merge, &patches.json, self.reader, self.findings)
    }

    /// Records a folder of files to be written later, and returns its path on the host.
    pub fn add_generated_folder(
        &mut self,
        files: BTreeMap<String, String>,
        cause: Origin,
    ) -> Option<String> {
        let name = fingerprint(files.iter().flat_map(|(name, text)| [name.as_str(), text]));
        let path = self.paths.generated_folder(&name, cause, self.findings)?;
        let folder = GeneratedFolder {
            path: path.clone(),
            files,
        };
        self.generated_folders.insert(name, folder);
        Some(path)
    }
}
