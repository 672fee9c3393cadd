//! Folders to write in.

use std::path::{Path, PathBuf};

use crate::base::error::Error;

pub(crate) fn write_error(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::Write {
        path: path.into(),
        cause,
    }
}

/// Makes a folder that only this user can enter, and that is removed when dropped.
pub(crate) fn private_folder() -> Result<tempfile::TempDir, Error> {
    private_folder_named("kind-config-")
}

/// Makes a private folder whose name starts with `prefix`.
pub(crate) fn private_folder_named(prefix: &str) -> Result<tempfile::TempDir, Error> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder
        .prefix(prefix)
        .tempdir()
        .map_err(write_error(std::env::temp_dir()))
}

/// Checks that a folder can be made and filled, without making it.
pub(crate) fn check_folder(folder: &Path) -> Result<(), Error> {
    let absolute = std::path::absolute(folder).map_err(write_error(folder))?;
    let nearest = absolute
        .ancestors()
        .find(|path| path.exists())
        .unwrap_or(&absolute);
    if nearest.is_file() {
        let cause = std::io::Error::new(
            std::io::ErrorKind::NotADirectory,
            format!("{} is a file, not a folder", nearest.display()),
        );
        return Err(write_error(folder)(cause));
    }
    tempfile::tempfile_in(nearest)
        .map(drop)
        .map_err(write_error(folder))
}
