//! Mounts that Docker refuses, or makes something unexpected of.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use super::Subject;
use crate::{
    diagnostic::{Code, Finding, Findings, Traced, quoted},
    kind::HOSTS_FOLDER,
    terms::Mount,
};

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let mut seen = HashSet::new();
    for node in subject.nodes() {
        let mut targets: HashMap<&Path, &Traced<Mount>> = HashMap::new();
        for mount in &node.node.mounts {
            if let Some(earlier) =
                targets.insert(Path::new(&mount.container_path), mount).filter(|earlier| *earlier != mount)
            {
                let finding = Finding::error(
                    Code::InvalidMount,
                    mount.origin.or(earlier.origin),
                    format!("{} has two mounts at {}", node.container, quoted(&mount.container_path)),
                );
                findings.push(
                    finding.related(earlier.origin, "the other mount").help("give each its own path in the node"),
                );
            }
            if seen.insert((mount.origin.statement(), &mount.host_path)) && !findings.is_full(Code::MountSource) {
                findings.extend(malformed(mount).or_else(|| missing_source(mount, subject)));
            }
        }
        for ours in node.node.mounts.iter().filter(|mount| !mount.origin.is_stated()) {
            findings.extend(above_side_file(ours, &targets));
        }
    }
}

/// Docker would make an empty file in the user's folder, to mount ours on.
fn above_side_file(ours: &Mount, targets: &HashMap<&Path, &Traced<Mount>>) -> Option<Finding> {
    let folders = Path::new(&ours.container_path).ancestors().skip(1);
    let above = folders.take_while(|folder| folder.starts_with(HOSTS_FOLDER)).find_map(|folder| targets.get(folder))?;
    let message = format!("this mount holds the place of {}, which `registries` writes", ours.container_path);
    let help = "describe this registry in one way: under `registries`, or by mounting its own folder alone";
    Some(Finding::error(Code::InvalidMount, above.origin, message).help(help))
}

fn malformed(mount: &Traced<Mount>) -> Option<Finding> {
    let error =
        |message: String, help: &str| Some(Finding::error(Code::InvalidMount, mount.origin, message).help(help));
    // On Windows, a drive letter has a colon.
    let with_colon = [&mount.container_path, &mount.host_path]
        .into_iter()
        .take(if cfg!(windows) { 1 } else { 2 })
        .find(|path| path.contains([':', '\0']));
    if let Some(path) = with_colon {
        return error(
            format!("Docker cannot mount {}, a path with a colon", quoted(path)),
            "move it, or mount a symbolic link to it",
        );
    }
    if !mount.container_path.starts_with('/') || Path::new(&mount.container_path) == Path::new("/") {
        return error(
            format!("the path in the node must be absolute and below `/`, not {}", quoted(&mount.container_path)),
            "write it like `/data`",
        );
    }
    None
}

fn missing_source(mount: &Traced<Mount>, subject: &Subject<'_>) -> Option<Finding> {
    let paths = subject.paths;
    let source = paths.sources.get(mount.origin.layer())?;
    let path = Path::new(&mount.host_path);
    // kind starts from its working folder, which may well be the file's.
    if paths.surroundings.exists(path) || paths.surroundings.exists(&source.folder.join(path)) {
        return None;
    }
    let help = match path.is_absolute() {
        false if mount.host_path.starts_with('~') => "kind does not expand `~`: write the full path",
        false => "create it first, or correct the path, which kind takes from its working folder",
        true => "create it first, or correct the path",
    };
    let message = format!("{} does not exist, so Docker will mount a new, empty folder", mount.host_path);
    Some(Finding::warning(Code::MountSource, mount.origin, message).help(help))
}
