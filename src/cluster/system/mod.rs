//! All input and output but the cluster's: files, the environment and other programs.

mod executor;
#[cfg_attr(unix, path = "group/unix.rs")]
#[cfg_attr(windows, path = "group/windows.rs")]
mod group;
mod lock;
mod process;
mod processes;
mod program;
mod resources;
mod side_files;
mod sources;
mod system;
mod user_files;

use std::path::{Path, PathBuf};

pub(crate) use self::executor::{AT_ONCE, Executor, Interrupt};
pub(crate) use self::lock::{LOCKS_VARIABLE, Lock};
pub(crate) use self::program::{Invocation, Program, Watcher};
pub(crate) use self::side_files::write_generated_folder;
pub(crate) use self::system::System;
pub use self::user_files::{IfExists, is_stream, write_files};
use crate::base::error::Error;
use crate::base::host::Host;
use crate::base::limits;

/// The machine that we run on.
pub(crate) struct Machine;

impl Host for Machine {
    fn is_windows(&self) -> bool {
        cfg!(windows)
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|value| value.to_string_lossy().into())
    }

    fn exists(&self, path: &Path) -> bool {
        // What we may not look at, Docker may.
        path.try_exists()
            .unwrap_or_else(|error| error.kind() == std::io::ErrorKind::PermissionDenied)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        if path.is_symlink() {
            path.canonicalize().ok()
        } else {
            None
        }
    }

    fn text(&self, path: &Path) -> Option<String> {
        path.metadata()
            .ok()
            .filter(|file| file.is_file() && file.len() <= limits::FILE_BYTES as u64)?;
        std::fs::read(path)
            .ok()
            .map(|bytes| String::from_utf8_lossy(&bytes).into())
    }

    fn working_folder(&self) -> Option<PathBuf> {
        std::env::current_dir().ok()
    }

    fn home_folder(&self) -> Option<PathBuf> {
        std::env::home_dir()
    }
}

pub(crate) fn write_error(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::Write {
        path: path.into(),
        cause,
    }
}

/// A folder that only this user can enter, and that is removed when dropped.
pub(crate) fn private_folder() -> Result<tempfile::TempDir, Error> {
    private_folder_named("kind-config-")
}

/// The same, with a name that starts with `prefix`.
pub(crate) fn private_folder_named(prefix: &str) -> Result<tempfile::TempDir, Error> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder
        .prefix(prefix)
        .tempdir()
        .map_err(write_error(std::env::temp_dir()))
}

/// Whether the folder can be made and filled, without making it.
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

/// Returns a random number, for a name that no other cluster has.
pub(crate) fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}
