//! Paths on the host, by their text alone, so that any system can try the rules of Windows.

use typed_path::{Utf8TypedPath, Utf8WindowsPath};

pub(crate) fn is_absolute(path: &str, is_windows: bool) -> bool {
    if is_windows {
        Utf8WindowsPath::new(path).is_absolute()
    } else {
        path.starts_with('/')
    }
}

/// What follows a drive, as `\data` does in `C:\data`.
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

/// Of an absolute path, which shows whose rules it follows.
pub(crate) fn file_name(path: &str) -> Option<String> {
    Utf8TypedPath::derive(path).file_name().map(Into::into)
}

/// Windows takes `..` by the text, whatever links there are.
pub(crate) fn joined_on_windows(folder: &str, path: &str) -> String {
    Utf8WindowsPath::new(folder)
        .join(path)
        .normalize()
        .into_string()
}
