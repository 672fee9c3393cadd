//! Follows a path from a component's pod to its node, and from a node to the host.

use std::path::{Path, PathBuf};

use crate::base::common::{Mount, NodePath};
use crate::base::diagnostic::Traced;
use crate::base::k8s::Component;
use crate::base::yaml::Value;

/// Where a path in a component's pod is on its node, if an extra volume of `cluster` puts it there.
pub(crate) fn on_node(
    cluster: &Value,
    component: Component,
    in_pod: &NodePath,
) -> Option<NodePath> {
    let volumes = cluster.at(&[component.field(), "extraVolumes"])?.items();
    let mounts = volumes.iter().filter_map(|volume| {
        Some((
            volume.str_at(&["hostPath"])?,
            volume.str_at(&["mountPath"])?,
        ))
    });
    resolve_mount(in_pod, mounts).map(|(outer, rest)| NodePath::new(&format!("{outer}/{rest}")))
}

/// Where a path in a node is on the host, if one of `mounts` puts it there.
pub(crate) fn on_host(mounts: &[Traced<Mount>], on_node: &NodePath) -> Option<PathBuf> {
    let mounts = mounts
        .iter()
        .map(|mount| (mount.host_path.as_str(), mount.container_path.as_str()));
    resolve_mount(on_node, mounts)
        .map(|(outer, rest)| Path::new(outer).join(rest).components().collect())
}

/// Finds the deepest mount that holds `path`, among pairs of a source and a mount point. Returns
/// its source and the rest of the path.
fn resolve_mount<'a>(
    path: &'a NodePath,
    mounts: impl Iterator<Item = (&'a str, &'a str)>,
) -> Option<(&'a str, &'a str)> {
    mounts
        .filter_map(|(outer, inner)| Some((outer, path.inside(inner)?)))
        .min_by_key(|(_, rest)| rest.len())
}
