//! `fail`: makes some nodes fail, and waits until Kubernetes has noticed.

use super::existing::{Named, has_quorum};
use super::selector::{Candidate, NodeSelector};
use crate::base::diagnostic::{counted, listed};
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::base::failed_node::{FailedNode, FailureMode};
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::kept_files::{read_failures, read_inventory, write_failures};
use crate::cluster::partition::Partition;
use crate::cluster::progress::Progress;
use crate::cluster::resume;
use crate::cluster::retry::{RetryPolicy, wait_for};
use crate::cluster::runner::{Failure, Runner, Step};
use crate::topology::layout::DEFAULT_POOL_LABEL;

const STOP_KUBELET: &str = "systemctl stop kubelet";

/// Returns the nodes that it has made fail, without those that had failed already. After an error, none has.
pub(crate) fn fail(
    named: Named<'_>,
    selector: &NodeSelector,
    mode: FailureMode,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Vec<FailedNode>, Error> {
    named.locked(on_progress, |runner| {
        let cluster = runner.cluster;
        let (containers, earlier) = (
            cluster.containers()?,
            read_failures(&cluster.engine, named.name)?,
        );
        let candidates = candidates(&containers, &earlier, runner)?;
        let chosen = real_nodes(selector, mode, &candidates, runner)?;
        let new = not_failed_yet(&chosen, &earlier, &containers, runner)?;
        let mut partition = None;
        if mode == FailureMode::Partition {
            partition = Some(prepare_partition(selector, &chosen, &new, runner)?);
        }

        let all = [&earlier[..], &new].concat();
        let outcome = break_nodes(&new, &all, partition.as_ref(), runner)
            .and_then(|()| await_notice(&chosen, &all, &containers, &candidates, runner));
        if outcome.is_err() {
            undo(&new, runner);
        }
        outcome?;
        Ok(new)
    })
}

/// Lists the nodes as the API server has them, or else as they were when `up` or `apply` last saw them.
fn candidates(
    containers: &[Container],
    failures: &[FailedNode],
    runner: &mut Runner<'_, '_>,
) -> Result<Vec<Candidate>, Error> {
    let cluster = runner.cluster;
    let inventory = read_inventory(&cluster.engine, &cluster.plan.name)?;
    let mut all = Vec::new();
    for container in containers.iter().filter(|each| !each.is_load_balancer()) {
        let known = inventory
            .as_ref()
            .and_then(|all| all.finished(&container.name));
        all.push(Candidate {
            name: known.map_or(&container.name, |known| &known.name).clone(),
            container: Some(container.name.clone()),
            pool: known.map(|known| known.pool.clone()),
            labels: known.map(|known| known.labels.clone()).unwrap_or_default(),
        });
    }
    if has_quorum(containers, failures) {
        let retry = RetryPolicy::for_running_cluster(runner.retry.timeout);
        retry.run(cluster.executor, || Ok(cluster.connect_by_any_address()?))?;
        let pool_label = inventory.map_or(Some(DEFAULT_POOL_LABEL.into()), |all| all.pool_label);
        for live in cluster.nodes()?.iter() {
            let (name, labels) = (live.metadata.name.clone(), live.metadata.labels.clone());
            let pool = pool_label.as_ref().and_then(|key| labels.get(key)).cloned();
            let container = Some(live.container().unwrap_or(&name).to_owned());
            match all.iter_mut().find(|node| node.container == container) {
                Some(node) => {
                    (node.name, node.labels, node.pool) = (name, labels, node.pool.take().or(pool));
                }
                None if live.container().is_none() => all.push(Candidate {
                    name,
                    container: None,
                    pool,
                    labels,
                }),
                None => {}
            }
        }
    }
    all.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(all)
}

/// Returns the selected nodes that have a container.
fn real_nodes(
    selector: &NodeSelector,
    mode: FailureMode,
    candidates: &[Candidate],
    runner: &mut Runner<'_, '_>,
) -> Result<Vec<FailedNode>, Error> {
    let selected = selector.select(candidates)?;
    let mut real = Vec::new();
    for node in &selected {
        if let Some(container) = &node.container {
            real.push(FailedNode {
                node: node.name.clone(),
                container: container.clone(),
                mode,
            });
        }
    }
    if real.is_empty() {
        return Err(selector.refusal("only simulated nodes match, and they have no container that could fail; choose real nodes"));
    }
    if real.len() < selected.len() {
        let skipped = counted(selected.len() - real.len(), "simulated node");
        runner.reporter.say(&format!(
            "Skipped {skipped}, since only a node with a container can fail"
        ));
    }
    Ok(real)
}

fn not_failed_yet(
    chosen: &[FailedNode],
    earlier: &[FailedNode],
    containers: &[Container],
    runner: &mut Runner<'_, '_>,
) -> Result<Vec<FailedNode>, Error> {
    let mut new = Vec::new();
    for node in chosen {
        let is_up = containers
            .iter()
            .any(|each| each.name == node.container && each.is_up());
        let what = match earlier.iter().find(|each| each.container == node.container) {
            None if is_up => {
                new.push(node.clone());
                continue;
            }
            Some(before) if before.mode == node.mode => {
                runner.reporter.say(&format!(
                    "Skipped {}, which has already been made to fail",
                    node.node
                ));
                continue;
            }
            Some(before) => format!(
                "it has already been made to fail ({}); run `kind-config recover` first",
                before.mode
            ),
            None => "its container is not running; run `kind-config start` first".into(),
        };
        return Err(Error::Unusable {
            place: node.node.clone(),
            what,
        });
    }
    Ok(new)
}

/// Works out the rules, and checks that each node can take them.
fn prepare_partition(
    selector: &NodeSelector,
    chosen: &[FailedNode],
    new: &[FailedNode],
    runner: &mut Runner<'_, '_>,
) -> Result<Partition, Error> {
    let (containers, engine) = (runner.cluster.containers()?, &runner.cluster.engine);
    let mut others: Vec<&Container> = containers.iter().collect();
    others.retain(|each| chosen.iter().all(|node| node.container != each.name));
    if others.iter().all(|each| each.is_load_balancer()) {
        return Err(selector.refusal("this is every node, so there is none to cut them off from; choose fewer, or another --mode"));
    }
    let partition = Partition::from(&others, engine)?;
    for outcome in engine
        .executor
        .each(new, |node| partition.check(&node.container, engine))
    {
        outcome?;
    }
    Ok(partition)
}

fn break_nodes(
    new: &[FailedNode],
    all: &[FailedNode],
    partition: Option<&Partition>,
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    if new.is_empty() {
        return Ok(());
    }
    runner.run(&Step::titled("fail", "Making the nodes fail"), |reporter| {
        reporter.begin();
        // This comes first, so that `recover` knows of all that was done, whenever we are killed.
        write_failures(cluster, all).map_err(Error::from)?;
        for outcome in cluster
            .executor
            .each(new, |node| break_node(node, partition, cluster))
        {
            outcome.map_err(Error::from)?;
        }
        for FailedNode { node, mode, .. } in new {
            let action = match mode {
                FailureMode::Partition => "cut it off from the other nodes",
                FailureMode::Kill => "kill the container",
                FailureMode::Pause => "pause the container",
                FailureMode::Kubelet => "stop the kubelet",
            };
            let description = format!("{node}: {action}");
            reporter.changed(Difference::Step { description });
        }
        Ok(())
    })
}

fn break_node(
    node: &FailedNode,
    partition: Option<&Partition>,
    cluster: &ClusterHandle<'_>,
) -> ClientResult {
    // A call that was interrupted could take effect after we had undone it.
    let (engine, name) = (cluster.engine.for_cleanup(), node.container.as_str());
    match (node.mode, partition) {
        (_, Some(partition)) => partition.apply(name, &engine),
        (FailureMode::Kill, _) => engine.halt("kill", &[name]),
        (FailureMode::Pause, _) => engine.halt("pause", &[name]),
        _ => engine.script(name, STOP_KUBELET, &[]).execute(),
    }
}

fn await_notice(
    chosen: &[FailedNode],
    all: &[FailedNode],
    containers: &[Container],
    candidates: &[Candidate],
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    let is_chosen = |container: &String| chosen.iter().any(|node| node.container == *container);
    let mut silent: Vec<&String> = chosen.iter().map(|node| &node.node).collect();
    let control_planes: Vec<&Container> = containers
        .iter()
        .filter(|each| each.is_control_plane())
        .collect();
    match control_planes[..] {
        // A lone control plane that is cut off still answers the host. It is the other side that it loses.
        [only] if is_chosen(&only.name) && chosen[0].mode == FailureMode::Partition => {
            let others = candidates
                .iter()
                .filter(|node| node.container.as_ref().is_some_and(|name| !is_chosen(name)));
            silent = others.map(|node| &node.name).collect();
        }
        _ if !has_quorum(containers, all) => {
            runner
                .reporter
                .say("Not waiting for Kubernetes to notice, since its control plane is down");
            return Ok(());
        }
        _ => {}
    }
    runner.run(&Step::titled("fail", "Waiting until Kubernetes has noticed"), |_| {
        cluster.refresh();
        cluster.fetch_credentials()?;
        let mut pending = Vec::new();
        for live in cluster.nodes()?.iter() {
            if silent.contains(&&live.metadata.name) && !live.is_unreachable() {
                pending.push(live.metadata.name.clone());
            }
        }
        wait_for(pending)
    })
    .map_err(|mut failure| {
        if let Error::Timeout { nodes, timeout } = &failure.error {
            failure.error = Error::Unusable {
                place: listed(nodes),
                what: format!("Kubernetes has not noticed the failure after {timeout:?}; allow longer with --timeout, since that takes about a minute, or 10 s with `fastFailover: true`"),
            };
        }
        failure
    })
}

fn undo(new: &[FailedNode], runner: &mut Runner<'_, '_>) {
    let containers: Vec<String> = new.iter().map(|node| node.container.clone()).collect();
    let cluster = runner.cluster;
    let outcome = cluster
        .sibling(cluster.plan, cluster.executor.for_cleanup())
        .and_then(|cleanup| {
            let runner = &mut Runner::new(&cleanup, runner.reporter, RetryPolicy::QUERY);
            Ok(resume::resume(Some(&containers), runner)?)
        });
    if let Err(error) = outcome {
        let cause = error.summary();
        runner.reporter.warn(format!(
            "some nodes may have failed all the same, so run `kind-config recover`: {cause}"
        ));
    }
}
