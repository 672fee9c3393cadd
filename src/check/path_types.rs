//! Checks the `pathType` of a control plane's volume. If the path is not of that type, the kubelet never starts the pod.

use super::Subject;
use super::kubeadm::files::is_on_every_node;
use crate::base::common::NodePath;
use crate::base::diagnostic::{Code, Finding, Findings, Origin};
use crate::base::k8s::Component;
use crate::base::k8s::flag_line::reads_a_file;
use crate::base::limits;
use crate::base::yaml::Value;
use crate::kind::EffectiveNode;

/// Folders that every node has.
const FOLDERS: [&str; 8] = [
    "/etc",
    "/etc/kubernetes",
    "/etc/kubernetes/pki",
    "/etc/ssl/certs",
    "/tmp",
    "/var",
    "/var/lib",
    "/var/log",
];

#[derive(Clone, Copy, PartialEq)]
enum PathType {
    File,
    Folder,
}

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for component in Component::CONTROL_PLANE {
        let volumes = subject
            .effect
            .cluster
            .at(&[component.field(), "extraVolumes"]);
        for volume in volumes
            .iter()
            .flat_map(|list| list.items())
            .take(limits::DIAGNOSTICS)
        {
            findings.extend(wrong_type(component, volume, subject));
        }
    }
}

fn wrong_type(component: Component, volume: &Value, subject: &Subject<'_>) -> Option<Finding> {
    let (field, first) = (volume.get("pathType")?, subject.effect.first()?);
    let name = field.as_str()?;
    let wanted = match name.trim_end_matches("OrCreate") {
        "File" => PathType::File,
        "Directory" => PathType::Folder,
        _ => return None,
    };
    let path = NodePath::new(
        volume
            .str_at(&["hostPath"])
            .filter(|path| path.starts_with('/'))?,
    );
    let in_node = type_in_node(&path, first, volume.origin, subject);
    let (cause, help) = match in_node.or_else(|| type_by_flags(component, volume, subject)) {
        Some(PathType::Folder) if wanted == PathType::File => (
            "is a folder",
            "write `Directory`, or name the file in `hostPath` and `mountPath`",
        ),
        Some(PathType::File) if wanted == PathType::Folder => ("is a file", "write `File`"),
        // A missing file has its own finding, at its flag.
        _ if name == "Directory" && in_node.is_none() && is_missing(&path, first, subject) => (
            "is in no mount",
            "write `DirectoryOrCreate`, or mount the folder in each control plane",
        ),
        _ => return None,
    };
    let message = format!(
        "{} never starts: its volume must be a {name}, and {path} {cause}",
        component.program()
    );
    Some(Finding::warning(Code::InvalidMount, field.origin, message).help(help))
}

fn type_in_node(
    path: &NodePath,
    node: &EffectiveNode<'_>,
    origin: Origin,
    subject: &Subject<'_>,
) -> Option<PathType> {
    let holds = |inner: &str| {
        NodePath::new(inner)
            .inside(path.as_str())
            .is_some_and(|rest| !rest.is_empty())
    };
    if FOLDERS.contains(&path.as_str())
        || node
            .node
            .mounts
            .iter()
            .any(|mount| holds(&mount.container_path))
    {
        return Some(PathType::Folder);
    }
    let host = subject.paths.host;
    for place in subject.paths.places_of(&node.on_host(path)?, origin) {
        if host.is_folder(&place) {
            return Some(PathType::Folder);
        } else if host.exists(&place) {
            return Some(PathType::File);
        }
    }
    None
}

/// A volume is a file if a flag names it, and a folder if a flag names a file in it.
fn type_by_flags(component: Component, volume: &Value, subject: &Subject<'_>) -> Option<PathType> {
    let in_pod = volume
        .str_at(&["mountPath"])
        .filter(|path| path.starts_with('/'))?;
    for (flag, value) in subject.effect.cluster.at(component.args_path())?.entries() {
        if reads_a_file(flag) || flag.as_str() == "audit-log-path" {
            match NodePath::new(value.as_str().unwrap_or_default()).inside(in_pod) {
                Some("") => return Some(PathType::File),
                Some(_) => return Some(PathType::Folder),
                None => {}
            }
        }
    }
    None
}

fn is_missing(path: &NodePath, node: &EffectiveNode<'_>, subject: &Subject<'_>) -> bool {
    let may_be_in_the_image = node.has_own_image()
        || is_on_every_node(path, subject.kubeadm)
        || path.as_str().matches('/').count() > 3;
    let is_usual = [
        "/kind",
        "/lib",
        "/opt",
        "/run",
        "/sys",
        "/var/lib",
        "/var/run",
        "/var/log/pods",
        "/etc/kubernetes/manifests",
    ];
    node.on_host(path).is_none()
        && !may_be_in_the_image
        && !is_usual.iter().any(|folder| path.is_in(folder))
}
