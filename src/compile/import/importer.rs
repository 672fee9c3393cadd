use std::path::PathBuf;

use serde_json::{Value as Json, json};

use crate::kind::EffectiveConfig;

/// What the parts of an import share.
pub(super) struct Importer<'a> {
    pub effect: &'a EffectiveConfig<'a>,
    pub repair: bool,
    /// The working folder, which kind's relative paths start from, and the topology's folder.
    pub folders: Option<(PathBuf, PathBuf)>,
}

/// Sets a field unless its value says nothing.
pub(super) fn put(target: &mut Json, path: &[&str], value: impl serde::Serialize) {
    let value = json!(value);
    if !(value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(serde_json::Map::is_empty))
    {
        *path.iter().fold(target, |parent, key| &mut parent[*key]) = value;
    }
}
