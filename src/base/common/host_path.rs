//! Handles host paths as plain text, so that the rules of Windows can be tested on any system.

use typed_path::{Utf8TypedPath, Utf8WindowsPath};

pub(crate) fn is_absolute(path: &str, is_windows: bool) -> bool {
    if is_windows {
        Utf8WindowsPath::new(path).is_absolute()
    } else {
        path.starts_with('/')
    }
}

/// Returns the part after a drive letter, such as `\data` in `C:\data`.
pub(crate) fn after_drive(path: &str) -> Option<&str> {
    let rest = path
        .strip_prefix(|letter: char| letter.is_ascii_alphabetic())?
        .strip_prefix(':')?;
    if rest.starts_with(['\\', '/']) {
        Some(rest)
    } else {
        None
    }
}

/// Returns the file name of an absolute path, in either Unix or Windows syntax.
pub(crate) fn file_name(path: &str) -> Option<String> {
    Utf8TypedPath::derive(path).file_name().map(Into::into)
}

/// Joins two paths as Windows does, which resolves `..` without following links.
pub(crate) fn joined_on_windows(folder: &str, path: &str) -> String {
    Utf8WindowsPath::new(folder)
        .join(path)
        .normalize()
        .into_string()
}
