//! `start` and `recover`: they bring nodes back, and wait until the cluster is usable.

use super::existing::{Named, has_quorum};
use crate::base::diagnostic::quoted;
use crate::base::error::Error;
use crate::base::failed_node::FailedNode;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::kept_files::{read_failures, read_inventory};
use crate::cluster::progress::Progress;
use crate::cluster::reconcile::reconcile;
use crate::cluster::retry::RetryPolicy;
use crate::cluster::runner::{Runner, Step};
use crate::cluster::system::Executor;
use crate::cluster::{observed, resize, resources, resume, up};

pub(crate) fn start(
    named: Named<'_>,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<(), Error> {
    named.locked(on_progress, |runner| {
        undo(None, runner)?;
        // The engine may have started any of the containers by itself.
        let containers = runner.cluster.containers()?;
        let all: Vec<String> = containers.iter().map(|each| each.name.clone()).collect();
        await_usable(&all, runner)
    })
}

/// Undoes the failures of these nodes or containers, or else of all. Returns whether there was any to undo.
pub(crate) fn recover(
    named: Named<'_>,
    only: Option<&[String]>,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<bool, Error> {
    let interrupt = named.executor.interrupt;
    // A test may be cleaning up because it was interrupted, so that ends only the waiting.
    let executor = named.executor.for_cleanup();
    Named { executor, ..named }.locked(on_progress, |runner| {
        let cluster = runner.cluster;
        let failures = read_failures(&cluster.engine, named.name)?;
        check_names(only.unwrap_or_default(), &failures, cluster)?;
        let mut chosen = Vec::new();
        for failure in &failures {
            if only.is_none_or(|only| {
                only.contains(&failure.node) || only.contains(&failure.container)
            }) {
                chosen.push(failure.container.clone());
            }
        }
        let is_stopped = cluster.containers()?.iter().any(|each| !each.is_up());
        if chosen.is_empty() && (only.is_some() || is_stopped) {
            return Ok(false);
        }
        let resumed = undo(Some(&chosen), runner)?;
        let executor = Executor {
            interrupt,
            ..executor
        };
        let cluster = &ClusterHandle::new(cluster.plan, None, executor)?;
        await_usable(
            &resumed,
            &mut Runner::new(cluster, runner.reporter, runner.retry),
        )?;
        Ok(!chosen.is_empty())
    })
}

/// Refuses a name that no node has. One that has not failed is no mistake, since a reset may have recovered it.
fn check_names(
    names: &[String],
    failures: &[FailedNode],
    cluster: &ClusterHandle<'_>,
) -> Result<(), Error> {
    let mut unknown = names.to_vec();
    for failure in failures {
        unknown.retain(|name| ![&failure.node, &failure.container].contains(&name));
    }
    for container in cluster.containers()?.iter() {
        unknown.retain(|name| *name != container.name);
    }
    if !unknown.is_empty()
        && let Some(inventory) = read_inventory(&cluster.engine, &cluster.plan.name)?
    {
        unknown.retain(|name| inventory.nodes.iter().all(|node| node.name != *name));
    }
    match unknown.first() {
        Some(name) => Err(Error::Unusable {
            place: format!("--node {}", quoted(name)),
            what: "no node of that name was made to fail; `kind-config list` shows those that were"
                .into(),
        }),
        None => Ok(()),
    }
}

fn undo(only: Option<&[String]>, runner: &mut Runner<'_, '_>) -> Result<Vec<String>, Error> {
    let cluster = runner.cluster;
    let retry = RetryPolicy::for_running_cluster(runner.retry.timeout);
    let runner = &mut Runner::new(cluster, runner.reporter, retry);
    if only.is_none()
        && let Some(inventory) = read_inventory(&cluster.engine, &cluster.plan.name)?
    {
        resize::discard_unfinished(&inventory.unfinished(), runner)?;
    }
    Ok(resume::resume(only, runner)?)
}

/// Waits for the nodes in the `resumed` containers, and gives them what they have lost.
fn await_usable(resumed: &[String], runner: &mut Runner<'_, '_>) -> Result<(), Error> {
    let (first, name) = (runner.cluster, &runner.cluster.plan.name);
    let failures = read_failures(&first.engine, name)?;
    let containers = first.containers()?;
    if !has_quorum(&containers, &failures) {
        let cure = if failures.is_empty() {
            "start"
        } else {
            "recover"
        };
        runner.reporter.warn(format!(
            "not waiting for the nodes, since the control plane is still down; `kind-config {cure}` brings it back"
        ));
        return Ok(());
    }
    let plan = runner.run(
        &Step::titled("connect", "Connecting to the API server"),
        |reporter| {
            reporter.begin();
            resume::keep_load_balancer_config(first)?;
            first.connect_by_any_address()?;
            Ok(observed::running(first)?)
        },
    )?;
    let mut down: Vec<String> = failures
        .into_iter()
        .map(|failure| failure.container)
        .collect();
    down.extend(
        containers
            .iter()
            .filter(|each| !each.is_up())
            .map(|each| each.name.clone()),
    );
    let plan = plan.without(&down);
    let cluster = &first.sibling(&plan, first.executor)?;
    let runner = &mut Runner::new(cluster, runner.reporter, runner.retry);

    let all: Vec<String> = plan
        .nodes
        .iter()
        .map(|node| node.container.clone())
        .collect();
    let mut restarted = all.clone();
    restarted.retain(|container| resumed.contains(container));
    let restarted = &restarted;
    let inventory = read_inventory(&cluster.engine, name)?.unwrap_or_default();
    up::await_kubelets(&all, runner)?;
    runner.run(&Step::silent("sysctls"), |_| {
        Ok(resources::restore_sysctls(restarted, cluster)?)
    })?;
    reconcile(&mut resources::after_restart(restarted, &inventory), runner)?;
    resume::await_controllers(restarted, runner)?;
    resume::await_ready(&all, runner)?;
    // CoreDNS may be on a node that is still down.
    if down.is_empty() {
        reconcile(&mut resources::services(), runner)?;
    }
    Ok(())
}
