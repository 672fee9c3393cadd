//! Saves a cluster's present state as its baseline.

use std::collections::BTreeSet;
use std::time::Duration;

use super::baseline::{Baseline, Volumes};
use super::object::Objects;
use super::snapshot;
use super::workloads::Workloads;
use crate::base::error::Error;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::retry::{RetryPolicy, wait_for};
use crate::cluster::runner::{Failure, Runner, Step};
use crate::compile::plan::PlannedNode;

/// The last of kind's own pods gets Ready a moment after DNS answers. Without it, the first reset would restart it.
const WAIT_FOR_SYSTEM_PODS: Duration = Duration::from_secs(2);
const SYSTEM_NAMESPACES: [&str; 2] = ["kube-system", "local-path-storage"];

/// Replaces the baseline, and returns how many objects it has.
pub(in crate::cluster) fn save(runner: &mut Runner<'_, '_>) -> Result<usize, Failure> {
    match Baseline::read(runner.cluster) {
        Ok(earlier) if !earlier.is_unfinished => save_with(&earlier.never_ready, runner),
        _ => save_with(&BTreeSet::new(), runner),
    }
}

/// Replaces the baseline after a reset has applied a change to the topology.
pub(in crate::cluster) fn save_changed(runner: &mut Runner<'_, '_>) -> Result<(), Failure> {
    save(runner)?;
    runner
        .reporter
        .say("Saved a new baseline, which includes the changes above");
    Ok(())
}

/// Replaces a baseline that was saved a moment ago, if there was one.
pub(in crate::cluster) fn save_again(runner: &mut Runner<'_, '_>) -> Result<(), Failure> {
    match Baseline::read(runner.cluster) {
        Ok(earlier) => save_with(&earlier.never_ready, runner).map(drop),
        Err(_) => Ok(()),
    }
}

fn save_with(
    never_ready: &BTreeSet<String>,
    runner: &mut Runner<'_, '_>,
) -> Result<usize, Failure> {
    let cluster = runner.cluster;
    let system = cluster.executor.system;
    let deadline = system.now() + WAIT_FOR_SYSTEM_PODS;
    runner.run(&Step::silent("baseline"), |_| {
        let (objects, volumes) = cluster
            .executor
            .both(|| snapshot::read(cluster), || volumes(cluster));
        let objects = objects?;
        if cluster.plan.spec.has_cni && system.now() < deadline {
            wait_for(unready_system_workloads(&objects))?;
        }
        let baseline = Baseline::new(objects, volumes?, never_ready.clone());
        baseline.write(cluster)?;
        Ok(baseline.objects.len())
    })
}

/// Saves the baseline of a new cluster. That is usable, and so must not fail for want of one.
pub(in crate::cluster) fn save_new(runner: &mut Runner<'_, '_>) -> Result<(), Failure> {
    let mut runner = Runner::new(runner.cluster, runner.reporter, RetryPolicy::QUERY);
    match save_with(&BTreeSet::new(), &mut runner) {
        Err(failure) if !matches!(failure.error, Error::Interrupted) => {
            let cause = failure.error.summary();
            runner
                .reporter
                .warn(format!("no baseline was saved for `reset`: {cause}"));
            Ok(())
        }
        other => other.map(drop),
    }
}

/// Saves the baseline of a new cluster at a step that has failed, so that a reset resumes there.
pub(in crate::cluster) fn save_unfinished(cluster: &ClusterHandle<'_>) -> ClientResult {
    let objects = snapshot::read(cluster)?;
    // The step may have failed because of these, and will wait for them itself.
    let unready = Workloads::new(&objects).unready();
    let mut baseline = Baseline::new(objects, volumes(cluster)?, unready);
    baseline.is_unfinished = true;
    baseline.write(cluster)
}

fn unready_system_workloads(objects: &Objects) -> Vec<String> {
    let unready = Workloads::new(objects).unready();
    let mut titles = Vec::new();
    for (key, object) in objects {
        if unready.contains(key) && SYSTEM_NAMESPACES.contains(&object.metadata.namespace.as_str())
        {
            titles.push(object.title());
        }
    }
    titles
}

pub(super) fn volumes(cluster: &ClusterHandle<'_>) -> ClientResult<Volumes> {
    volumes_of(&cluster.plan.nodes, cluster)
}

pub(super) fn volumes_of(
    nodes: &[PlannedNode],
    cluster: &ClusterHandle<'_>,
) -> ClientResult<Volumes> {
    let all = cluster
        .executor
        .each(nodes, |node| cluster.engine.node_contents(&node.container));
    let mut volumes = Volumes::new();
    for (node, contents) in nodes.iter().zip(all) {
        volumes.insert(
            node.container.clone(),
            contents?.volumes.into_iter().collect(),
        );
    }
    Ok(volumes)
}
