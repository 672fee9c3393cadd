//! Writes files whole or not at all, and over an existing one only when asked.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use tempfile::TempPath;

use crate::output::Failure;

#[derive(Clone, Copy)]
pub enum IfExists {
    /// Fails with this advice.
    Refuse(&'static str),
    Replace,
}

impl IfExists {
    pub fn unless_forced(force: bool) -> Self {
        if force { Self::Replace } else { Self::Refuse("choose another place, or replace it with --force") }
    }
}

/// Every file is written in full beside its place before any is renamed into it.
pub fn write_all(files: &[(PathBuf, &str)], if_exists: IfExists) -> Result<()> {
    if let (IfExists::Refuse(advice), Some((path, _))) =
        (if_exists, files.iter().find(|(path, _)| path.symlink_metadata().is_ok()))
    {
        bail!(Failure::Refused(format!("{} already exists, and is left alone; {advice}", path.display())));
    }
    let failed = |path: &Path| format!("cannot write {}", path.display());
    let staged: Vec<TempPath> =
        files.iter().map(|(path, text)| stage(path, text).with_context(|| failed(path))).collect::<Result<_>>()?;
    for (file, (path, _)) in staged.into_iter().zip(files) {
        let renamed = match if_exists {
            IfExists::Refuse(_) => file.persist_noclobber(path),
            IfExists::Replace => file.persist(path),
        };
        renamed.map_err(|error| error.error).with_context(|| failed(path))?;
    }
    Ok(())
}

fn stage(path: &Path, text: &str) -> std::io::Result<TempPath> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Made as any other file is, with the permissions that the user's umask gives.
    let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    file.as_file_mut().write_all(text.as_bytes())?;
    Ok(file.into_temp_path())
}
