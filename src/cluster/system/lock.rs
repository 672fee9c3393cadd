//! Named locks between processes. The system releases one however its holder ends.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::System;
use crate::base::error::Error;

pub(crate) const LOCKS_VARIABLE: &str = "KIND_CONFIG_LOCKS";

type TryLock = fn(&File) -> Result<(), TryLockError>;

#[derive(Debug)]
pub(crate) struct Lock {
    path: PathBuf,
    /// Closing it releases the lock.
    file: File,
}

impl Lock {
    /// `None` while another holds it.
    pub fn try_take(system: &dyn System, name: &str) -> Result<Option<Self>, Error> {
        Self::try_with(system, name, File::try_lock)
    }

    /// Takes it beside others who share it. `None` while one holds it alone.
    pub fn try_share(system: &dyn System, name: &str) -> Result<Option<Self>, Error> {
        Self::try_with(system, name, File::try_lock_shared)
    }

    fn try_with(system: &dyn System, name: &str, lock: TryLock) -> Result<Option<Self>, Error> {
        let path = folder(system).join(format!("kind-config-{name}.lock"));
        try_take(&path, lock).map_err(super::write_error(&path))
    }
}

/// An engine serves every user and shell of a machine, so this follows neither `HOME` nor `TMPDIR`.
fn folder(system: &dyn System) -> PathBuf {
    match system.env_var(LOCKS_VARIABLE) {
        Some(folder) if !folder.is_empty() => folder.into(),
        _ if cfg!(unix) && Path::new("/tmp").is_dir() => "/tmp".into(),
        _ => std::env::temp_dir(),
    }
}

fn try_take(path: &Path, lock: TryLock) -> io::Result<Option<Lock>> {
    loop {
        // Another user's file is only read, which is enough to lock it.
        let file = match File::create_new(path) {
            Ok(file) => {
                #[cfg(unix)]
                file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
                file
            }
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            Err(_) => match File::open(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
                    continue;
                }
                other => other?,
            },
        };
        match lock(&file) {
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
            // Its last holder may have removed it between our opening and our locking it.
            Ok(()) if is_at(&file, path) => {
                return Ok(Some(Lock {
                    path: path.into(),
                    file,
                }));
            }
            Ok(()) => {}
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // The last holder removes the file. One that is left behind locks nothing.
        let is_last = self.file.unlock().is_ok() && self.file.try_lock().is_ok();
        if cfg!(unix) && is_last && is_at(&self.file, &self.path) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    matches!((file.metadata(), path.metadata()), (Ok(ours), Ok(there)) if ours.ino() == there.ino())
}

#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> bool {
    true
}
