//! Brings back the nodes of a cluster that were stopped, or made to fail.

mod containers;
mod load_balancer;
mod order;
mod waits;

pub(super) use self::load_balancer::keep_load_balancer_config;
pub(super) use self::waits::{await_controllers, await_ready};
use super::clients::error::ClientResult;
use super::handle::ClusterHandle;
use super::kept_files::{read_failures, write_failures};
use super::partition::{self, Partition};
use super::runner::{Failure, Runner, Step};
use crate::base::difference::Difference;
use crate::base::failed_node::{FailedNode, FailureMode};

const START_KUBELET: &str = "systemctl start kubelet";

/// Undoes failures and starts containers, and returns the containers that are back. With `only`, it leaves all others.
pub(super) fn resume(
    only: Option<&[String]>,
    runner: &mut Runner<'_, '_>,
) -> Result<Vec<String>, Failure> {
    let cluster = runner.cluster;
    let is_chosen = |container: &String| only.is_none_or(|only| only.contains(container));
    let failures = runner.run(&Step::silent("resume"), |_| {
        let read = || read_failures(&cluster.engine, &cluster.plan.name);
        Ok(cluster
            .executor
            .both(|| cluster.containers().is_ok(), read)
            .1?)
    })?;
    let (undone, kept): (Vec<_>, Vec<_>) = failures
        .into_iter()
        .partition(|failure| is_chosen(&failure.container));

    let mut resumed = containers::start(&is_chosen, runner)?;
    if undone.is_empty() {
        return Ok(resumed);
    }
    runner.run(&Step::silent("resume"), |_| {
        Ok(keep_partitions(&kept, &undone, cluster)?)
    })?;
    let step = Step::titled("resume", "Undoing the failures").health_check();
    runner.run(&step, |reporter| {
        // Someone may have removed a container since.
        let containers = cluster.containers()?;
        let mut in_nodes = Vec::new();
        for failure in &undone {
            if let Some(script) = undoing(failure)
                && containers.iter().any(|each| each.name == failure.container)
            {
                reporter.begin();
                in_nodes.push((failure, script));
            }
        }
        for outcome in cluster.executor.each(&in_nodes, |(failure, script)| {
            cluster
                .engine
                .script(&failure.container, script, &[])
                .execute()
        }) {
            outcome?;
        }
        write_failures(cluster, &kept)?;
        for (failure, _) in in_nodes {
            reporter.changed(Difference::of_failure(failure));
        }
        for failure in &undone {
            if containers.iter().all(|each| each.name != failure.container) {
                reporter.warn(format!(
                    "{} is not back, since its container was removed",
                    failure.node
                ));
            }
        }
        Ok(())
    })?;
    for failure in undone {
        if !resumed.contains(&failure.container) {
            resumed.push(failure.container);
        }
    }
    cluster.refresh();
    Ok(resumed)
}

/// Cuts the nodes that stay partitioned off from those that return. One of those may have been on their side, or
/// have other addresses than before.
fn keep_partitions(
    kept: &[FailedNode],
    undone: &[FailedNode],
    cluster: &ClusterHandle<'_>,
) -> ClientResult {
    let containers = cluster.containers()?;
    let (mut partitioned, mut returning) = (Vec::new(), Vec::new());
    for container in containers.iter().filter(|each| each.is_up()) {
        let is_own = |failure: &&FailedNode| failure.container == container.name;
        match kept.iter().find(is_own) {
            Some(failure) if failure.mode == FailureMode::Partition => partitioned.push(container),
            Some(_) => {}
            None => returning.extend(undone.iter().find(is_own).map(|_| container)),
        }
    }
    for container in partitioned {
        Partition::from(&returning, &cluster.engine)?.apply(&container.name, &cluster.engine)?;
    }
    Ok(())
}

/// Returns the script that undoes a failure in a running node.
fn undoing(failure: &FailedNode) -> Option<&'static str> {
    match failure.mode {
        FailureMode::Partition => Some(partition::HEAL),
        FailureMode::Kubelet => Some(START_KUBELET),
        FailureMode::Kill | FailureMode::Pause => None,
    }
}
