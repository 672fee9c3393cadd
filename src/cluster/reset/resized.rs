//! Brings the baseline's nodes into line with a cluster that has been resized, and leaves the rest of it as it is.

use std::collections::BTreeSet;

use super::baseline::Baseline;
use super::fields::PodSpec;
use super::object::Object;
use super::save;
use super::snapshot::{self, drop_with_dependents, uids};
use crate::base::error::Error;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;

/// Replaces what the baseline has of the nodes of these names by what the cluster has now, if anything.
pub(in crate::cluster) fn take_over_nodes(
    names: &BTreeSet<String>,
    cluster: &ClusterHandle<'_>,
) -> ClientResult {
    let executor = cluster.executor;
    let read_both = || executor.both(|| Baseline::read(cluster), || snapshot::read(cluster));
    let mut added = cluster.plan.nodes.clone();
    added.retain(|node| names.contains(&node.name));
    let ((baseline, current), volumes) =
        executor.both(read_both, || save::volumes_of(&added, cluster));
    let (mut baseline, current) = match (baseline, current) {
        (Err(failure), _) | (_, Err(failure))
            if matches!(failure.error, Error::CannotReset { .. }) =>
        {
            return Ok(());
        }
        (baseline, current) => (baseline?, current?),
    };
    let describes_a_node = |object: &Object| {
        let is_lease = object.is("Lease") && object.metadata.namespace == "kube-node-lease";
        (object.is("Node") || object.is("CSINode") || is_lease)
            && names.contains(&object.metadata.name)
    };
    let runs_there =
        |object: &Object| object.is("Pod") && names.contains(&object.spec::<PodSpec>().node_name);
    drop_with_dependents(&mut baseline.objects, |_, object| {
        describes_a_node(object) || runs_there(object)
    });

    let known = uids(&baseline.objects);
    let mut taken = Vec::new();
    for (key, object) in current {
        let is_of_daemon_set = object
            .pod_controller()
            .is_some_and(|owner| owner.kind == "DaemonSet" && known.contains(owner.uid.as_str()));
        // Its status counts the nodes.
        let is_recounted = object.is("DaemonSet")
            && baseline
                .objects
                .get(&key)
                .is_some_and(|saved| saved.is_same_but_for_status(&object));
        if describes_a_node(&object)
            || is_recounted
            || (is_of_daemon_set && runs_there(&object) && object.is_ready_pod())
        {
            taken.push((key, object));
        }
    }
    baseline.objects.extend(taken);
    baseline.volumes.extend(volumes?);
    baseline.write(cluster)
}
