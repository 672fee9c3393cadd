use std::path::{Path, PathBuf};

/// All that the pure core may ask of the machine.
pub(crate) trait Surroundings {
    fn variable(&self, name: &str) -> Option<String>;
    fn exists(&self, path: &Path) -> bool;
    fn working_folder(&self) -> Option<PathBuf>;
    fn home_folder(&self) -> Option<PathBuf>;
}
