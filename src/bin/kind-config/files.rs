//! The files that commands write, with the advice for one that exists.

use std::io;
use std::path::PathBuf;

use anyhow::{Result, bail};
use kind_config::{Error, IfExists};

use crate::output::Failure;

/// Writes files that must not exist yet. `advice` says what to do about one that does.
pub fn create(files: &[(PathBuf, Vec<u8>)], advice: &str) -> Result<()> {
    match kind_config::write_files(files, IfExists::Refuse) {
        Err(Error::Write { path, cause, .. })
            if cause.kind() == io::ErrorKind::AlreadyExists && path.symlink_metadata().is_ok() =>
        {
            bail!(Failure::Refused(format!(
                "{} already exists, and is left alone; {advice}",
                path.display()
            )))
        }
        other => Ok(other?),
    }
}

/// Writes the files of a command that has `--force`.
pub fn write(files: &[(PathBuf, Vec<u8>)], force: bool) -> Result<()> {
    if force {
        return Ok(kind_config::write_files(files, IfExists::Replace)?);
    }
    create(files, "choose another place, or replace it with --force")
}
