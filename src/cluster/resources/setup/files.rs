//! The files that a step's paths stand for, and their hashes.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use walkdir::{DirEntry, WalkDir};

use crate::base::fingerprint::fingerprint;
use crate::cluster::clients::manifests::kustomization;

/// Hashes a file, the manifests in a folder, or all files in and below a kustomization's folder.
pub(super) fn content_hash(path: &Path) -> String {
    let kustomization = kustomization(path);
    let mut hashes = Vec::new();
    for file in files(kustomization.unwrap_or(path)) {
        let is_read = kustomization.is_some()
            || file.depth() == 0
            || (file.depth() == 1 && is_manifest(&file));
        if is_read && let Ok(bytes) = std::fs::read(file.path()) {
            hashes.push(fingerprint([&*String::from_utf8_lossy(&bytes)]));
        }
    }
    fingerprint(hashes.iter().map(String::as_str))
}

/// Hashes a manifest's files as the release that kept a list of hashes did.
pub(super) fn released_content_hash(path: &Path) -> String {
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(kustomization(path).unwrap_or(path)).sort_by_file_name();
    let mut hashes = String::new();
    for entry in entries.into_iter().filter_entry(is_visible).flatten() {
        if entry.path().is_file()
            && let Ok(bytes) = std::fs::read(entry.path())
        {
            hashes += &fingerprint([&*String::from_utf8_lossy(&bytes)]);
        }
    }
    hashes
}

/// Finds the folders in a plain folder that hold manifests. kubectl does not enter them.
pub(super) fn subfolders(path: &Path) -> Vec<PathBuf> {
    if kustomization(path).is_some() {
        return Vec::new();
    }
    let mut folders = BTreeSet::new();
    for file in files(path).filter(|file| file.depth() > 1 && is_manifest(file)) {
        folders.extend(
            file.path()
                .ancestors()
                .nth(file.depth() - 1)
                .map(PathBuf::from),
        );
    }
    folders.into_iter().collect()
}

/// Hashes a file without holding it in memory. One that cannot be read counts as empty.
pub(super) fn file_hash(path: &Path) -> String {
    let (mut hasher, mut buffer) = (hmac_sha256::Hash::new(), vec![0; 1 << 16]);
    if let Ok(file) = File::open(path) {
        // A file in /proc says that it is empty, and may have no end.
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        let mut content = file.take(size);
        while let Ok(count @ 1..) = content.read(&mut buffer) {
            hasher.update(&buffer[..count]);
        }
    }
    BASE64_STANDARD.encode(hasher.finalize())
}

/// Hashes a file, or the names and contents of all files in and below a folder.
pub(super) fn tree_hash(root: &Path) -> String {
    let mut parts = Vec::new();
    for file in files_in(root) {
        let name = file.strip_prefix(root).unwrap_or(&file);
        parts.extend([name.to_string_lossy().into_owned(), file_hash(&file)]);
    }
    fingerprint(parts.iter().map(String::as_str))
}

/// Lists a file, or all files in and below a folder.
pub(super) fn files_in(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files(root).map(DirEntry::into_path)
}

/// Walks the files below a path, through links and past hidden folders such as `.git`.
fn files(root: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let is_hidden_folder = |entry: &DirEntry| {
        entry.depth() > 0
            && entry.file_type().is_dir()
            && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    entries
        .filter_entry(move |entry| !is_hidden_folder(entry))
        .flatten()
        .filter(|entry| entry.file_type().is_file())
}

fn is_manifest(file: &DirEntry) -> bool {
    matches!(
        file.path().extension().and_then(OsStr::to_str),
        Some("yaml" | "yml" | "json")
    )
}
