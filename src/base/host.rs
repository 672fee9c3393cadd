use std::path::{Path, PathBuf};

/// All that the pure core may ask of the machine.
pub(crate) trait Host {
    /// Which rules the host's paths follow.
    fn is_windows(&self) -> bool;
    fn variable(&self, name: &str) -> Option<String>;
    fn exists(&self, path: &Path) -> bool;
    /// Where a symbolic link leads in the end; `None` for anything else.
    fn link_target(&self, path: &Path) -> Option<PathBuf>;
    /// The text of a file that is not too large to be a config.
    fn text(&self, path: &Path) -> Option<String>;
    fn working_folder(&self) -> Option<PathBuf>;
    fn home_folder(&self) -> Option<PathBuf>;
}
