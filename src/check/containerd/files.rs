//! Checks that containerd and the kubelet read the registry files that are mounted in the nodes.

use super::inline::{InlineRegistries, ignored};
use super::version::lacks_default_config_path;
use crate::base::common::{Mount, NodePath};
use crate::base::diagnostic::{Finding, Findings, Traced};
use crate::check::Subject;
use crate::topology::layout::hosts_toml::HOSTS_FOLDER;

/// The folders that containerd 2.2 reads if it has no `config_path`.
const USUAL_FOLDERS: [&str; 2] = [HOSTS_FOLDER, "/etc/docker/certs.d"];
/// The file in which the kubelet finds logins.
const KUBELET_LOGINS: &str = "/var/lib/kubelet/config.json";

pub(super) fn check(
    registries: &InlineRegistries<'_>,
    subject: &Subject<'_>,
    findings: &mut Findings,
) {
    // A JSON patch may set `config_path` in ways that are not followed here.
    let is_path_known = subject.config().containerd_json_patches.is_empty();
    let mut previous = None;
    for node in subject.nodes() {
        // The nodes of a pool follow each other, and share their mounts.
        if previous.replace(&node.node.mounts) == Some(&node.node.mounts) {
            continue;
        }
        for mount in node
            .node
            .mounts
            .iter()
            .filter(|mount| mount.origin.is_stated())
        {
            let path = NodePath::new(&mount.container_path);
            if path.as_str() == "/etc/docker/daemon.json" && !node.has_own_image() {
                let finding = ignored(
                    mount.origin,
                    "a node runs containerd and not Docker, so nothing reads this daemon.json",
                );
                findings.push(finding.help("describe mirrors and insecure registries in `hosts.toml` files, as a topology's `registries:` does"));
            } else if let Some(folder) = USUAL_FOLDERS.into_iter().find(|folder| path.is_in(folder))
            {
                if is_path_known {
                    findings.extend(unread_folder(mount, folder, registries, subject));
                }
                findings.extend(missing_on_workers(mount, subject));
            } else if path.as_str() == KUBELET_LOGINS {
                findings.extend(missing_on_workers(mount, subject));
            }
        }
    }
}

/// `folder` is the one of the usual folders that the mount is in.
fn unread_folder(
    mount: &Traced<Mount>,
    folder: &str,
    registries: &InlineRegistries<'_>,
    subject: &Subject<'_>,
) -> Option<Finding> {
    let path = NodePath::new(&mount.container_path);
    // The patch may name its files, as `ca_file` does.
    if subject
        .config()
        .containerd_patches
        .iter()
        .any(|patch| patch.contains(&format!("{folder}/")))
    {
        return None;
    }
    let set_it = format!("set `config_path = \"{folder}\"` in the patch's `registry` table");
    let (cause, help) = match registries.config_path {
        _ if path.inside(folder) == Some("hosts.toml") => (
            "it must be in a folder that is named after its registry",
            format!("mount it at a path such as {folder}/docker.io/hosts.toml"),
        ),
        Some(list)
            if list
                .split(':')
                .any(|each| path.is_in(each) || NodePath::new(each).is_in(path.as_str())) =>
        {
            return None;
        }
        Some(_) => ("`config_path` names another folder", set_it),
        None if !registries.mirrors.is_empty() => (
            "with inline `mirrors`, it reads no such folder",
            format!("move the mirrors to `hosts.toml` files, and {set_it}"),
        ),
        None if lacks_default_config_path(subject) => (
            "before version 2.2, it has no default `config_path`",
            set_it,
        ),
        None => return None,
    };
    Some(
        ignored(
            mount.origin,
            format!("containerd does not read {path}: {cause}"),
        )
        .help(help),
    )
}

/// Warns if only control planes have a mount, though pods run on workers.
fn missing_on_workers(mount: &Traced<Mount>, subject: &Subject<'_>) -> Option<Finding> {
    let path = NodePath::new(&mount.container_path);
    let mut workers = subject
        .nodes()
        .iter()
        .filter(|node| !node.node.is_control_plane())
        .peekable();
    let first = *workers.peek()?;
    if workers.any(|worker| worker.on_host(&path).is_some()) {
        return None;
    }
    let message = format!("each node pulls its own images, and no worker has {path}");
    let help = if subject.is_topology() {
        "move the mount to `allNodes`"
    } else {
        "add the mount to each worker"
    };
    Some(
        ignored(mount.origin, message)
            .related(first.node.origin, "this node lacks it")
            .help(help),
    )
}
