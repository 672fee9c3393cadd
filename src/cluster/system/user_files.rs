//! The one place that writes a user's files: whole or not at all, and over an existing one only when asked.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempPath;

use super::write_error;
use crate::base::error::Error;

/// What [`write_files`] does with a file that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IfExists {
    /// Fails with [`Error::Write`], whose cause is of the kind [`io::ErrorKind::AlreadyExists`].
    Refuse,
    /// Replaces its content, unless it is read-only. Its links, owner and mode stay.
    Replace,
    /// The same for a file with secrets: a new one can be read only by its owner.
    ReplaceSecret,
}

/// Writes files. None changes until all that can be staged are, and one that fails keeps its old content.
///
/// # Errors
///
/// [`Error::Write`].
pub fn write_files(files: &[(PathBuf, Vec<u8>)], if_exists: IfExists) -> Result<(), Error> {
    if if_exists == IfExists::Refuse
        && let Some((path, _)) = files
            .iter()
            .find(|(path, _)| path.symlink_metadata().is_ok())
    {
        return Err(write_error(path)(io::ErrorKind::AlreadyExists.into()));
    }
    let mut all = Vec::new();
    for (path, content) in files {
        all.push((
            stage(path, content, if_exists).map_err(write_error(path))?,
            path,
            content,
        ));
    }
    // A rename seldom fails, so the renames come last.
    all.sort_by_key(|(staged, ..)| matches!(staged, Staged::Beside(..)));
    for (staged, path, content) in all {
        let written = match staged {
            Staged::Beside(file, place) if if_exists == IfExists::Refuse => {
                file.persist_noclobber(place).map_err(io::Error::from)
            }
            Staged::Beside(file, place) => file.persist(place).map_err(io::Error::from),
            Staged::InPlace => overwrite(path, content),
            Staged::Stream => fs::File::options()
                .append(true)
                .open(path)
                .and_then(|mut out| out.write_all(content)),
        };
        written.map_err(write_error(path))?;
    }
    Ok(())
}

/// Whether a path leads to a pipe, a device, or a descriptor of ours such as `/dev/stdin`, and not to a file by its name.
pub fn is_stream(path: &Path) -> bool {
    let holds_descriptors = |folder: &Path| {
        let folder = folder.canonicalize().unwrap_or(folder.into());
        folder == Path::new("/dev")
            || (folder.ends_with("fd")
                && (folder.starts_with("/dev") || folder.starts_with("/proc")))
    };
    links(path).any(|link| link.parent().is_some_and(holds_descriptors))
        || path
            .metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
}

enum Staged {
    /// The new content, and the file that it is to become.
    Beside(TempPath, PathBuf),
    /// A rename would part the file from its second name, or from its owner.
    InPlace,
    Stream,
}

fn stage(path: &Path, content: &[u8], if_exists: IfExists) -> io::Result<Staged> {
    if is_stream(path) {
        return Ok(Staged::Stream);
    }
    let existing = fs::metadata(path).ok();
    if let Some(existing) = &existing {
        // Root could write it, and anyone could rename over it.
        if existing.permissions().readonly() {
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                "it is read-only",
            ));
        }
        fs::File::options().write(true).open(path)?;
        if has_other_names(existing) {
            return Ok(Staged::InPlace);
        }
    }
    let place = links(path)
        .last()
        .filter(|last| !last.is_symlink())
        .ok_or(io::Error::other("its links lead in a circle"))?;
    let folder = place
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = if existing.is_some() || if_exists == IfExists::ReplaceSecret {
        tempfile::NamedTempFile::new_in(folder)?
    } else {
        // Made as any other file is, with the permissions that the user's umask gives.
        tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?
    };
    if let Some(existing) = existing {
        if !give_owner(file.as_file(), &existing) {
            return Ok(Staged::InPlace);
        }
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.as_file_mut().write_all(content)?;
    file.as_file().sync_all()?;
    Ok(Staged::Beside(file.into_temp_path(), place))
}

/// Writes over a file without emptying it first. Its old content then still has its room, if it must be put back.
fn overwrite(path: &Path, content: &[u8]) -> io::Result<()> {
    let old = fs::read(path)?;
    let mut file = fs::File::options().write(true).open(path)?;
    let outcome = file
        .write_all(content)
        .and_then(|()| file.set_len(content.len() as u64));
    if outcome.is_err() {
        // Whatever stopped the write stops this one no sooner, so all that was changed is restored.
        let _ = file.rewind().and_then(|()| file.write_all(&old));
        let _ = file.set_len(old.len() as u64);
    }
    outcome
}

/// The path, and then each that its symbolic links lead to. The last need not exist.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    const MOST_LINKS: usize = 40;
    let target = |link: &PathBuf| {
        Some(
            link.parent()
                .unwrap_or(Path::new(""))
                .join(fs::read_link(link).ok()?),
        )
    };
    std::iter::successors(Some(path.to_owned()), target).take(MOST_LINKS)
}

#[cfg(unix)]
fn has_other_names(file: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(file) > 1
}

/// Only root may give a file away.
#[cfg(unix)]
fn give_owner(file: &fs::File, old: &fs::Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    let has_it = file
        .metadata()
        .is_ok_and(|new| (new.uid(), new.gid()) == (old.uid(), old.gid()));
    has_it || fchown(file, Some(old.uid()), Some(old.gid())).is_ok()
}

#[cfg(not(unix))]
fn has_other_names(_: &fs::Metadata) -> bool {
    false
}

#[cfg(not(unix))]
fn give_owner(_: &fs::File, _: &fs::Metadata) -> bool {
    true
}
