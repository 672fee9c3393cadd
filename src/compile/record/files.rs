//! The content of the host's files that components read once, as they start.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::base::common::NodePath;
use crate::base::host::Host;
use crate::base::k8s::Component;
use crate::base::k8s::flag_line::reads_a_file;
use crate::base::yaml::Value;
use crate::kind::EffectiveConfig;
use crate::topology::layout::Layout;

/// How the name of a file that a kubelet reads starts.
pub(super) const OF_KUBELET: &str = "the file of";

pub(super) fn of(
    layout: &Layout,
    effect: &EffectiveConfig<'_>,
    host: &dyn Host,
) -> Vec<(String, String)> {
    let mut files: Vec<(String, PathBuf)> = Vec::new();
    for registry in &layout.registries {
        files.extend(registry.ca.as_ref().map(|ca| {
            (
                format!("registries.{}.ca", *registry.host),
                ca.as_str().into(),
            )
        }));
    }
    for component in Component::CONTROL_PLANE {
        for (flag, in_pod) in file_flags(&effect.cluster, component) {
            let on_host = || {
                effect
                    .first()?
                    .on_host(&effect.on_node(component, &in_pod)?)
            };
            files.extend(
                on_host().map(|path| (format!("{}.files.{flag}", component.field()), path)),
            );
        }
    }
    let mut seen = HashSet::new();
    for node in &effect.nodes {
        for (flag, on_node) in file_flags(&node.registration, Component::Kubelet) {
            let path = node
                .on_host(&on_node)
                .filter(|path| seen.insert((flag, path.clone())));
            files.extend(
                path.map(|path| (format!("{OF_KUBELET} {}'s {flag}", node.container), path)),
            );
        }
    }
    files
        .into_iter()
        .map(|(name, path)| (name, host.text(&path).unwrap_or_default()))
        .collect()
}

fn file_flags(document: &Value, component: Component) -> impl Iterator<Item = (&str, NodePath)> {
    let flags = document
        .at(component.args_path())
        .into_iter()
        .flat_map(|flags| flags.entries());
    // Whatever `files` mounts is such a file, whatever its flag is called.
    let is_file = |flag: &str, path: &str| {
        reads_a_file(flag) || (path.starts_with("/etc/kind-config/") && !flag.contains("log"))
    };
    flags.filter_map(move |(flag, value)| {
        Some((
            flag.as_str(),
            NodePath::new(value.as_str().filter(|path| is_file(flag, path))?),
        ))
    })
}
