//! The files whose change makes a `run` or an `exec` step run again.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use walkdir::WalkDir;

use super::files::{file_hash, files_in};
use crate::base::fingerprint::fingerprint;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::{SetupAction, SetupStep};

/// The files that a step's `inputs` match.
pub(super) struct Inputs {
    pub hash: String,
    /// The patterns that match no file.
    pub unmatched: Vec<String>,
}

impl Inputs {
    pub fn read(step: &SetupStep) -> Self {
        let (mut parts, mut unmatched) = (Vec::new(), Vec::new());
        for pattern in &step.inputs {
            let (start, files) = matching(pattern, step.folder.as_ref());
            if files.is_empty() {
                unmatched.push(pattern.clone());
            }
            for file in files {
                let name = file.strip_prefix(&start).unwrap_or(&file);
                parts.extend([name.to_string_lossy().into_owned(), file_hash(&file)]);
            }
        }
        Self {
            hash: fingerprint(parts.iter().map(String::as_str)),
            unmatched,
        }
    }
}

/// Returns the folder at which a pattern's wildcards start, and its files. A folder stands for all files in it.
fn matching(pattern: &str, folder: &Path) -> (PathBuf, Vec<PathBuf>) {
    // The name of a file that exists may have a bracket in it.
    let whole = folder.join(pattern);
    let Some(wildcard) = pattern
        .find(['*', '?', '[', '{'])
        .filter(|_| !whole.exists())
    else {
        let files = files_in(&whole).collect();
        return (whole, files);
    };
    let (fixed, rest) =
        pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let (start, rest) = (folder.join(fixed), rest.trim_end_matches('/'));
    let Ok(glob) = GlobBuilder::new(rest).literal_separator(true).build() else {
        return (start, Vec::new());
    };
    let matcher = glob.compile_matcher();
    let depth = if rest.contains("**") {
        usize::MAX
    } else {
        rest.split('/').count()
    };
    let mut entries = WalkDir::new(&start)
        .follow_links(true)
        .min_depth(1)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter();
    let mut files = Vec::new();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let is_folder = entry.file_type().is_dir();
        // As in a shell, only a pattern that has the dot enters a folder such as `.git`.
        let name = entry.file_name().to_string_lossy();
        let is_hidden = is_folder && name.starts_with('.') && !rest.contains(&*name);
        let is_match = !is_hidden
            && matcher.is_match(entry.path().strip_prefix(&start).unwrap_or(entry.path()));
        if is_match {
            files.extend(files_in(entry.path()));
        }
        if is_folder && (is_hidden || is_match) {
            entries.skip_current_dir();
        }
    }
    (start, files)
}

/// Hashes the files that a step's arguments name, alone or after any `=`. For `exec`, those are mounted files.
pub(super) fn arguments_hash(step: &SetupStep, plan: &Plan) -> String {
    let mut files = Vec::new();
    match &step.action {
        SetupAction::Run(command) => {
            for path in paths_in(command) {
                files.push(Path::new(&step.folder).join(path));
            }
        }
        SetupAction::Exec { command, .. } => {
            for path in paths_in(command) {
                files.extend(on_host(path, plan));
            }
        }
        _ => {}
    }
    files.retain(|file| file.is_file());
    let hashes: Vec<String> = files.iter().map(|file| file_hash(file)).collect();
    fingerprint(hashes.iter().map(String::as_str))
}

fn paths_in(command: &[String]) -> Vec<&str> {
    let mut paths = Vec::new();
    for (index, word) in command.iter().enumerate() {
        // A program with no folder comes from the `PATH`, and may be the file that `./name` builds.
        if index > 0 || word.contains(['/', '\\']) {
            paths.push(word.as_str());
            paths.extend(word.match_indices('=').map(|(at, _)| &word[at + 1..]));
        }
    }
    paths
}

fn on_host(in_node: &str, plan: &Plan) -> Option<PathBuf> {
    for mount in plan.nodes.iter().flat_map(|node| &node.mounts) {
        match in_node.strip_prefix(mount.container_path.trim_end_matches('/')) {
            Some("") => return Some(mount.host_path.clone().into()),
            Some(rest) if rest.starts_with('/') => {
                return Some(format!("{}{rest}", mount.host_path).into());
            }
            _ => {}
        }
    }
    None
}
