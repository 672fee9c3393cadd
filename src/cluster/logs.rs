//! Saves a cluster's logs before it is deleted.

use std::path::{Path, PathBuf};

use super::clients::kind::Kind;
use super::progress::Progress;

/// Returns the folder for one cluster's logs. Each of `clusters` has one of its own, named after its key.
pub(super) fn folder_for(folder: &Path, key: Option<&str>) -> PathBuf {
    key.map_or_else(|| folder.into(), |key| folder.join(key))
}

/// Saves `kind export logs`. kind fails if any one log is missing, as on a broken node, so a failure is only a warning.
pub(super) fn save(kind: Kind<'_>, folder: &Path, tell: &mut dyn FnMut(Progress<'_>)) {
    if !kind.exists().unwrap_or(true) {
        return;
    }
    match kind.export_logs(folder) {
        Ok(()) => tell(Progress::Step(&format!(
            "Saved the logs in {}",
            folder.display()
        ))),
        Err(error) => {
            tell(Progress::Warning(&format!(
                "{} lacks some or all logs: {}",
                folder.display(),
                error.summary()
            )));
        }
    }
}
