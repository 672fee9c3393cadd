use std::path::{Path, PathBuf};

/// The only way for the pure core to read the machine's files and environment.
pub(crate) trait Host {
    /// Whether host paths follow the rules of Windows.
    fn is_windows(&self) -> bool;
    fn variable(&self, name: &str) -> Option<String>;
    fn exists(&self, path: &Path) -> bool;
    fn is_folder(&self, path: &Path) -> bool;
    /// Where a symbolic link leads in the end; `None` for anything else.
    fn link_target(&self, path: &Path) -> Option<PathBuf>;
    /// The content of a file that is not too large to be a config.
    fn bytes(&self, path: &Path) -> Option<Vec<u8>>;
    fn text(&self, path: &Path) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes(path)?).into())
    }
    fn working_folder(&self) -> Option<PathBuf>;
    fn home_folder(&self) -> Option<PathBuf>;
}
