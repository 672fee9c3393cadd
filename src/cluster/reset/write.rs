//! Carries out the changes of one pass, in etcd and in the nodes.

use super::changes::{Change, Writes};
use super::nodes::Nodes;
use super::object::Objects;
use crate::cluster::clients::etcd::{Condition, Write};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::retry::StepResult;

/// What a pass has not got done.
pub(super) struct Unfinished {
    /// The keys that changed while they were being edited.
    pub conflicts: Vec<String>,
    /// The nodes on which removed pods are still stopping.
    pub busy_nodes: Vec<String>,
}

/// Writes to etcd, and kills the removed pods.
pub(super) fn write(
    changes: &[Change<'_>],
    writes: &Writes,
    current: &Objects,
    nodes: &mut Nodes,
    cluster: &ClusterHandle<'_>,
) -> StepResult<Unfinished> {
    let (engine, control_plane) = (&cluster.engine, cluster.first_control_plane());
    if changes.iter().any(is_cached) {
        cluster.forget_objects();
    }
    let mut conflicts = Vec::new();
    for skipped in engine.write_etcd(control_plane, &writes.first)? {
        if let Write::Put {
            key,
            condition: Condition::ChangedIn(_),
            ..
        } = skipped
        {
            conflicts.push(key.clone());
        }
    }
    let (written, busy) = cluster.executor.both(
        || engine.write_etcd_in_any_order(control_plane, &writes.last),
        || nodes.kill_removed_pods(changes, current, cluster),
    );
    written?;
    Ok(Unfinished {
        conflicts,
        busy_nodes: busy?,
    })
}

/// Whether the handle keeps a copy of the object.
pub(super) fn is_cached(change: &Change<'_>) -> bool {
    ["/registry/minions/", "/registry/configmaps/kube-system/"]
        .iter()
        .any(|folder| change.key.starts_with(folder))
}
