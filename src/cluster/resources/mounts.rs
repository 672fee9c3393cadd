//! The files and folders of the host that are mounted in the nodes.

use std::sync::Arc;

use super::matching::with_containers;
use crate::base::common::{Mount, Propagation};
use crate::base::difference::Difference;
use crate::cluster::clients::containers::{Bind, Container};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};

/// The mounts that kind gives a node of its own accord.
const KINDS_MOUNTS: [&str; 3] = ["/lib/modules", "/var", "/dev/mapper"];

pub(super) struct Mounts {
    /// Whether a mount that the topology leaves out is a difference.
    pub is_exact: bool,
}

impl Resource for Mounts {
    type State = Arc<Vec<Container>>;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("compare")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        Ok(cluster.containers().unwrap_or_default())
    }

    fn diff(&self, plan: &Plan, containers: Self::State) -> Diff {
        let mut diff = Diff::default();
        for (node, container) in with_containers(plan, &containers) {
            for mount in &node.mounts {
                compare_mount(node, mount, container, &mut diff);
            }
            if self.is_exact {
                find_extra_mounts(node, container, &mut diff);
            }
        }
        diff
    }
}

fn compare_mount(node: &PlannedNode, wanted: &Mount, container: &Container, diff: &mut Diff) {
    let target = wanted.container_path.trim_end_matches('/');
    let binds = container.binds.as_deref().unwrap_or_default();
    let found = binds.iter().find(|bind| bind.target == target);
    let generated = generated_part(&wanted.host_path);
    let is_in_mounted_folder = binds.iter().any(|bind| is_folder_of(bind, wanted));
    if container.binds.is_none() || (found.is_none() && is_in_mounted_folder) {
        diff.warnings
            .push(format!("the mount at {target} cannot be compared"));
        return;
    }
    diff.compared.push("mounts");
    let source = generated.unwrap_or(&wanted.host_path);
    let Some(bind) = found.filter(|bind| may_be_source(&bind.source, source)) else {
        let field = format!("the source of the mount at {target}");
        let found = found.map_or("unset", |bind| &bind.source);
        diff.add_conflict(Difference::setting(
            &node.name,
            &field,
            &wanted.host_path,
            found,
        ));
        return;
    };
    for (option, is_wanted) in [
        ("ro", wanted.read_only),
        (
            "rslave",
            wanted.propagation == Some(Propagation::HostToContainer),
        ),
        (
            "rshared",
            wanted.propagation == Some(Propagation::Bidirectional),
        ),
    ] {
        let is_found = bind.options.iter().any(|each| each == option);
        if is_found != is_wanted {
            let field = format!("the option {option} of the mount at {target}");
            let [expected, found] =
                [is_wanted, is_found].map(|is_set| if is_set { "set" } else { "unset" });
            diff.add_conflict(Difference::setting(&node.name, &field, expected, found));
        }
    }
}

fn find_extra_mounts(node: &PlannedNode, container: &Container, diff: &mut Diff) {
    for bind in container.binds.iter().flatten() {
        let is_wanted = node.mounts.iter().any(|mount| {
            mount.container_path.trim_end_matches('/') == bind.target || is_folder_of(bind, mount)
        });
        if !is_wanted && !KINDS_MOUNTS.contains(&bind.target.as_str()) {
            let field = format!("the source of the mount at {}", bind.target);
            diff.add_conflict(Difference::setting(
                &node.name,
                &field,
                "unset",
                &bind.source,
            ));
        }
    }
}

/// Whether a bind is the folder of a generated file. An earlier release mounted the registries' files as a whole.
fn is_folder_of(bind: &Bind, wanted: &Mount) -> bool {
    generated_part(&wanted.host_path).is_some()
        && wanted
            .container_path
            .starts_with(&format!("{}/", bind.target))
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
