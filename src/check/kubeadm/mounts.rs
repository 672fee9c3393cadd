//! Checks for mounts that Docker refuses, or that do something unexpected.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Subject;
use crate::base::common::{Mount, NodePath, host_path};
use crate::base::diagnostic::{Code, Finding, Findings, Traced, quoted};
use crate::topology::layout::hosts_toml::HOSTS_FOLDER;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let mut seen = HashSet::new();
    check_shared_state(subject, findings);
    for node in subject.nodes() {
        let mut targets: HashMap<NodePath, &Traced<Mount>> = HashMap::new();
        for mount in node.mounts {
            if let Some(earlier) = targets.insert(NodePath::new(&mount.container_path), mount)
                && earlier != mount
            {
                let finding = Finding::error(
                    Code::InvalidMount,
                    mount.origin.or(earlier.origin),
                    format!(
                        "{} has two mounts at {}",
                        node.hostname,
                        quoted(&mount.container_path)
                    ),
                );
                findings.push(
                    finding
                        .related(earlier.origin, "the other mount")
                        .help("give each its own path in the node"),
                );
            }
            if seen.insert((
                mount.origin.statement(),
                &mount.host_path,
                &mount.container_path,
            )) && !findings.is_full(Code::MountSource)
            {
                findings.extend(
                    malformed(mount, subject)
                        .or_else(|| reserved(mount, subject))
                        .or_else(|| missing_source(mount, subject)),
                );
            }
        }
        for generated in node.mounts.iter().filter(|mount| !mount.origin.is_stated()) {
            findings.extend(above_generated_file(generated, &targets));
        }
    }
}

/// Warns if two nodes keep their own state in one folder of the host.
fn check_shared_state(subject: &Subject<'_>, findings: &mut Findings) {
    let mut owners = HashMap::new();
    for node in subject.nodes() {
        for mount in node.mounts.iter().filter(|mount| !mount.read_only) {
            let path = NodePath::new(&mount.container_path);
            let is_state = match path.as_str() {
                "/etc/kubernetes" | "/var/lib/containerd" | "/var/lib/kubelet" => true,
                "/var/lib/etcd" => node.is_control_plane(),
                _ => false,
            };
            if is_state
                && let Some((other, origin)) = owners.insert(
                    (&mount.host_path, path.clone()),
                    (node.hostname, mount.origin),
                )
                && other != node.hostname
            {
                let message = format!(
                    "{other} and {} share one folder as their {path}, where each must have its own state",
                    node.hostname
                );
                let finding = Finding::warning(Code::ReservedMount, mount.origin, message);
                findings.push(
                    finding
                        .related(origin, "the other mount")
                        .help("give each node a folder of its own"),
                );
            }
        }
    }
}

/// Refuses a mount of a folder that holds a generated file. Docker would create an empty file in
/// the user's folder as its mount point.
fn above_generated_file(
    generated: &Mount,
    targets: &HashMap<NodePath, &Traced<Mount>>,
) -> Option<Finding> {
    let folders = generated
        .container_path
        .rmatch_indices('/')
        .map(|(at, _)| NodePath::new(&generated.container_path[..at]));
    let above = folders
        .take_while(|folder| folder.is_in(HOSTS_FOLDER))
        .find_map(|folder| targets.get(&folder))?;
    let message = format!(
        "this mount holds the place of {}, which `registries` writes",
        generated.container_path
    );
    let help = "describe this registry in one way: under `registries`, or by mounting its own folder alone";
    Some(Finding::error(Code::InvalidMount, above.origin, message).help(help))
}

fn malformed(mount: &Traced<Mount>, subject: &Subject<'_>) -> Option<Finding> {
    let error = |message: String, help: &str| {
        Some(Finding::error(Code::InvalidMount, mount.origin, message).help(help))
    };
    let after_drive = host_path::after_drive(&mount.host_path);
    if after_drive.is_some()
        && subject.paths.judges_this_machine
        && !subject.paths.host.is_windows()
    {
        let message = format!(
            "{} is a path of Windows, and cannot be mounted on this system",
            quoted(&mount.host_path)
        );
        return error(message, "write a relative path, which works on any");
    }
    let with_colon = [
        &mount.container_path,
        after_drive.unwrap_or(&mount.host_path),
    ]
    .into_iter()
    .find(|path| path.contains([':', '\0']));
    if let Some(path) = with_colon {
        return error(
            format!("Docker cannot mount {}, a path with a colon", quoted(path)),
            "move it, or mount a symbolic link to it",
        );
    }
    if !mount.container_path.starts_with('/')
        || NodePath::new(&mount.container_path).as_str() == "/"
    {
        return error(
            format!(
                "the path in the node must be absolute and below `/`, not {}",
                quoted(&mount.container_path)
            ),
            "write it like `/data`",
        );
    }
    None
}

/// Reports a mount over a path that kind, kubeadm or the node image needs.
fn reserved(mount: &Traced<Mount>, subject: &Subject<'_>) -> Option<Finding> {
    let path = NodePath::new(&mount.container_path);
    let (cause, is_fatal) = match path.as_str() {
        "/lib/modules"
            if mount.to_string() == "/lib/modules:/lib/modules:ro"
                && mount.propagation.is_none() =>
        {
            let message = "kind mounts /lib/modules in this way itself, and some releases of podman are reported to refuse a second mount";
            return Some(
                Finding::warning(Code::ReservedMount, mount.origin, message).help("remove it"),
            );
        }
        "/proc" => ("it stops as it boots, without its own /proc", true),
        "/sys" | "/sys/fs" | "/sys/fs/cgroup" => (
            "on a host with cgroup v2, it needs its own /sys/fs/cgroup to boot",
            false,
        ),
        "/run" | "/tmp" | "/lib/modules" => (
            "kind mounts that path itself, and the engine refuses a second mount",
            true,
        ),
        "/kind" => ("it hides the files by which kind sets the node up", true),
        "/etc/containerd/config.toml" | "/etc/containerd" if subject.patches_containerd => (
            "kind rewrites containerd's config.toml, and so would change the file on the host, or fail to",
            true,
        ),
        "/etc/kubernetes"
        | "/etc/kubernetes/manifests"
        | "/etc/kubernetes/pki"
        | "/var/lib/kubelet"
        | "/var/lib/etcd"
            if mount.read_only =>
        {
            ("it is read-only, and the cluster must write there", false)
        }
        "/bin"
        | "/etc"
        | "/etc/containerd"
        | "/etc/systemd"
        | "/etc/systemd/system"
        | "/lib"
        | "/lib/systemd"
        | "/usr/sbin"
        | "/sbin"
        | "/usr"
        | "/usr/bin"
        | "/usr/lib"
        | "/usr/local"
        | "/usr/local/bin"
        | "/var"
        | "/var/lib"
        | "/var/run" => ("it hides what the node image has there", false),
        _ => return None,
    };
    let finding = Finding::error(
        Code::ReservedMount,
        mount.origin,
        format!("a mount at {path} breaks the node: {cause}"),
    );
    Some(
        finding
            .fatal_if(is_fatal)
            .help("mount it at another path, or mount only the files that you need"),
    )
}

fn missing_source(mount: &Traced<Mount>, subject: &Subject<'_>) -> Option<Finding> {
    let paths = subject.paths;
    let warning = |message: String| Finding::warning(Code::MountSource, mount.origin, message);
    if mount.host_path == "~" || mount.host_path.starts_with("~/") {
        let message = format!(
            "kind does not expand `~`, so it takes {} from its working folder",
            mount.host_path
        );
        return Some(
            warning(message).help("write the full path, or a topology, which expands `~`"),
        );
    }
    if !paths.judges_this_machine || paths.is_the_engines(&mount.host_path) {
        return None;
    }
    let places = paths.places_of(Path::new(&mount.host_path), mount.origin);
    if places.is_empty() || places.iter().any(|place| paths.host.exists(place)) {
        return None;
    }
    let help = if paths.is_absolute(&mount.host_path) {
        "create it first, or correct the path"
    } else {
        "create it first, or correct the path, which kind takes from its working folder"
    };
    let message = format!(
        "{} does not exist, so Docker will mount a new, empty folder",
        mount.host_path
    );
    Some(warning(message).help(help))
}
