//! Writes files whole or not at all, and over an existing one only when asked.

use std::{
    fs, io,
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
pub fn write_all(files: &[(PathBuf, impl AsRef<[u8]>)], if_exists: IfExists) -> Result<()> {
    if let (IfExists::Refuse(advice), Some((path, _))) =
        (if_exists, files.iter().find(|(path, _)| path.symlink_metadata().is_ok()))
    {
        bail!(Failure::Refused(format!("{} already exists, and is left alone; {advice}", path.display())));
    }
    let failed = |path: &Path| format!("cannot write {}", path.display());
    let staged: Vec<Staged> = files
        .iter()
        .map(|(path, text)| stage(path, text.as_ref()).with_context(|| failed(path)))
        .collect::<Result<_>>()?;
    for (staged, (path, text)) in staged.into_iter().zip(files) {
        let written = match (staged, if_exists) {
            (Staged::Beside(file, place), IfExists::Refuse(_)) => {
                file.persist_noclobber(place).map_err(io::Error::from)
            }
            (Staged::Beside(file, place), IfExists::Replace) => file.persist(place).map_err(io::Error::from),
            (Staged::Direct, _) => fs::write(path, text),
            (Staged::Stream, _) => {
                fs::File::options().append(true).open(path).and_then(|mut out| out.write_all(text.as_ref()))
            }
        };
        written.with_context(|| failed(path))?;
    }
    Ok(())
}

enum Staged {
    /// The new content, and the file that it is to become.
    Beside(TempPath, PathBuf),
    /// A pipe, a device, or a file with a second name, which a rename would replace with something else.
    Direct,
    /// A descriptor of ours, such as `/dev/stdout`, whatever it leads to.
    Stream,
}

fn stage(path: &Path, text: &[u8]) -> io::Result<Staged> {
    if path.parent().is_some_and(|folder| folder == Path::new("/dev") || folder == Path::new("/dev/fd")) {
        return Ok(Staged::Stream);
    }
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file() || has_other_names(existing)) {
        return Ok(Staged::Direct);
    }
    let place = through_links(path)?;
    let folder = place.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Made as any other file is, with the permissions that the user's umask gives.
    let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    if let Some(existing) = existing {
        keep_owner(file.as_file(), &existing);
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.as_file_mut().write_all(text)?;
    Ok(Staged::Beside(file.into_temp_path(), place))
}

/// The file that `path` leads to, which need not exist yet.
fn through_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut place = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&place) else { return Ok(place) };
        place = place.parent().unwrap_or(Path::new("")).join(target);
    }
    Err(io::Error::other("its links lead in a circle"))
}

#[cfg(unix)]
fn has_other_names(file: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(file) > 1
}

#[cfg(unix)]
fn keep_owner(file: &fs::File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    // Only root may give a file away, and anyone else's new file is rightly their own.
    let _ = fchown(file, Some(old.uid()), Some(old.gid()));
}

#[cfg(not(unix))]
fn has_other_names(_: &fs::Metadata) -> bool {
    false
}

#[cfg(not(unix))]
fn keep_owner(_: &fs::File, _: &fs::Metadata) {}
