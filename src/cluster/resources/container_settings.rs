//! What each node's container was created with: its image, its ports, its mounts and its network.

use std::sync::Arc;

use crate::base::common::{Mount, PortMapping};
use crate::base::difference::Difference;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::image_reference::normalize;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};

pub(super) struct ContainerSettings;

impl Resource for ContainerSettings {
    type State = Arc<Vec<Container>>;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("compare")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        // `RunningNodes` says so if the engine cannot be asked.
        Ok(cluster.containers().unwrap_or_default())
    }

    fn diff(&self, plan: &Plan, containers: Self::State) -> Diff {
        let mut diff = Diff::default();
        for node in &plan.nodes {
            let Some(container) = containers
                .iter()
                .find(|container| container.name == node.container)
            else {
                continue;
            };
            compare_image(node, container, &mut diff);
            for port in &node.ports {
                compare_port(node, port, container, &mut diff);
            }
            for mount in &node.mounts {
                compare_mount(node, mount, container, &mut diff);
            }
        }
        if let Some(wanted) = &plan.provisioning.network
            && let Some(container) = containers
                .iter()
                .find(|container| !container.networks.contains_key(&wanted.name))
        {
            let found = container
                .first_network
                .as_ref()
                .or(container.networks.keys().next());
            let found = found.map_or("unset", String::as_str);
            diff.add_conflict(Difference::setting(
                &container.name,
                "engine.network.name",
                &wanted.name,
                found,
            ));
        }
        diff
    }
}

/// Compares an image of the user's own. Which of kind's images a release means depends on the installed kind.
fn compare_image(node: &PlannedNode, container: &Container, diff: &mut Diff) {
    let Some(image) = node
        .image
        .as_ref()
        .filter(|image| !image.contains("kindest/node"))
    else {
        return;
    };
    diff.compared.push("the node image");
    if normalize(image) != normalize(&container.image) {
        diff.add_conflict(Difference::setting(
            &node.name,
            "image",
            image,
            &container.image,
        ));
    }
}

fn compare_port(node: &PlannedNode, wanted: &PortMapping, container: &Container, diff: &mut Diff) {
    diff.compared.push("ports");
    let is_published = container.port_bindings.iter().any(|bound| {
        let has_host_port = wanted.host_port <= 0 || bound.host_port == wanted.host_port;
        has_host_port
            && bound.container_port == wanted.container_port
            && bound.protocol == wanted.protocol
    });
    if !is_published {
        diff.add_conflict(Difference::setting(
            &node.name,
            &format!("the port {wanted}"),
            "published",
            "not published",
        ));
    }
}

fn compare_mount(node: &PlannedNode, wanted: &Mount, container: &Container, diff: &mut Diff) {
    let target = &wanted.container_path;
    let source_of = |target: &str| {
        let target = target.trim_end_matches('/');
        container.binds.iter().flatten().find_map(|bind| {
            let (source, rest) = bind.rsplit_once(":/")?;
            let destination = rest.split(':').next()?.trim_end_matches('/');
            if target.strip_prefix('/') == Some(destination) {
                Some(source)
            } else {
                None
            }
        })
    };
    let found = source_of(target);
    // An earlier release mounted the folder of the registries' files as a whole.
    let is_in_mounted_folder = target
        .match_indices('/')
        .any(|(end, _)| source_of(&target[..end]).is_some());
    let generated = generated_part(&wanted.host_path);
    if container.binds.is_none() || (found.is_none() && generated.is_some() && is_in_mounted_folder)
    {
        diff.warnings
            .push(format!("the mount at {target} cannot be compared"));
        return;
    }
    diff.compared.push("mounts");
    if !found.is_some_and(|source| may_be_source(source, generated.unwrap_or(&wanted.host_path))) {
        let field = format!("the source of the mount at {target}");
        diff.add_conflict(Difference::setting(
            &node.name,
            &field,
            &wanted.host_path,
            found.unwrap_or("unset"),
        ));
    }
}

/// Whether the source that the engine gives may be this path of the host.
fn may_be_source(source: &str, host_path: &str) -> bool {
    // Docker Desktop rewrites the paths of Windows and WSL, and puts a prefix before those of macOS.
    let is_rewritten = source.starts_with("/run/desktop/") || host_path.contains(['\\', ':']);
    // A kind config may have a relative path.
    let ending = host_path.trim_start_matches('.').trim_end_matches('/');
    is_rewritten || ending.contains("..") || source.trim_end_matches('/').ends_with(ending)
}

/// Returns a generated file's path from the folder that is named after its content, wherever `--files-dir` put that.
fn generated_part(path: &str) -> Option<&str> {
    const HASH_LENGTH: usize = 24;
    let is_hash = |name: &&str| {
        name.len() == HASH_LENGTH && name.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let folder = path.split('/').rfind(is_hash)?;
    path.get(path.rfind(folder)?..)
}
