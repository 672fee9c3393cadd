//! Drains workers and removes them.

use serde_json::Value as Json;

use super::diff::{cleared, removed};
use super::stored::StoredInventory;
use crate::base::diagnostic::counted;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::kubectl::node_named;
use crate::cluster::clients::node::routes_from;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reporter::Reporter;
use crate::cluster::resources;
use crate::cluster::retry::StepError;
use crate::cluster::runner::{Failure, Runner, Step};
use crate::compile::inventory::InventoryNode;

const DRAIN_HELP: &str = "no node was removed; a PodDisruptionBudget may forbid an eviction, or a pod may need a longer --timeout";
const DELETE_ROUTES: &str = r"for route; do ip route delete $route 2>/dev/null; done; true";

pub(super) fn warn_of_volumes(
    nodes: &[InventoryNode],
    cluster: &ClusterHandle<'_>,
    reporter: &mut Reporter<'_>,
) {
    let read = |node: &InventoryNode| cluster.engine.node_contents(&node.container);
    for (node, contents) in nodes.iter().zip(cluster.executor.each(nodes, read)) {
        let count = contents.map_or(0, |contents| contents.volumes.len());
        if count > 0 {
            reporter.warn(format!(
                "{} has the data of {}, which is lost when the node is removed",
                node.name,
                counted(count, "local volume")
            ));
        }
    }
}

pub(super) fn drain_and_delete(
    nodes: &[InventoryNode],
    inventory: &mut StoredInventory,
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    drain(nodes, runner)?;
    inventory.mark_unfinished(nodes, runner)?;
    delete(nodes, Some(removed), runner)?;
    inventory.forget(nodes, runner)
}

/// Removes what a command that was killed has left.
pub(super) fn clear(
    unfinished: &[InventoryNode],
    inventory: &mut StoredInventory,
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    if unfinished.is_empty() {
        return Ok(());
    }
    delete(unfinished, Some(cleared), runner)?;
    inventory.forget(unfinished, runner)
}

/// Deletes our simulated Nodes whose names new nodes need, and refuses if any other Node that stays has one.
pub(super) fn free_names(
    joining: &[InventoryNode],
    leaving: &[InventoryNode],
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    if joining.is_empty() {
        return Ok(());
    }
    runner.run(&Step::titled("resize", "Removing nodes"), |reporter| {
        let mut simulated = Vec::new();
        for live in cluster.nodes()?.iter() {
            let has_name = |node: &&InventoryNode| node.name == live.metadata.name;
            let Some(node) = joining.iter().find(has_name) else {
                continue;
            };
            if resources::is_our_simulated_node(live) {
                simulated.push(node.clone());
            } else if leaving.iter().all(|old| old.name != node.name) {
                return Err(StepError::Fatal(Error::NameTaken(format!(
                    "a new node needs the name of the Node {}, which kind-config did not add",
                    node.name
                ))));
            }
        }
        delete_objects(&simulated, cluster)?;
        for node in simulated {
            let description = format!("{}: remove the simulated node", node.name);
            reporter.changed(Difference::Step { description });
        }
        Ok(())
    })
}

/// Removes the containers of half-made nodes, which may not even start. That needs no API server.
pub(in crate::cluster) fn discard_unfinished(
    unfinished: &[InventoryNode],
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    if unfinished.is_empty() {
        return Ok(());
    }
    runner.run(&Step::silent("resize"), |_| {
        Ok(remove_containers(unfinished, cluster)?)
    })
}

fn drain(nodes: &[InventoryNode], runner: &mut Runner<'_, '_>) -> Result<(), Failure> {
    let (cluster, timeout) = (runner.cluster, runner.retry.timeout);
    let (mut names, mut cordoned) = (Vec::new(), Vec::new());
    runner.run(&Step::silent("resize"), |_| {
        let containers = cluster.containers()?;
        for live in cluster.nodes()?.iter() {
            let own = nodes.iter().find(|node| node.name == live.metadata.name);
            // With no container, there is no kubelet to end the pods.
            if let Some(node) = own
                && containers.iter().any(|each| each.name == node.container)
            {
                names.push(node.name.as_str());
                if !live.spec.unschedulable {
                    cordoned.push(node.name.as_str());
                }
            }
        }
        Ok(())
    })?;
    if names.is_empty() {
        return Ok(());
    }
    let step = Step::titled("resize", format!("Draining {}", names.join(", ")));
    let outcome = runner.run(&step, |reporter| {
        reporter.begin();
        cluster.note_write();
        let drain = cluster.kubectl.command(&["drain"]).help(DRAIN_HELP);
        let outcome = drain
            .args(["--ignore-daemonsets", "--delete-emptydir-data", "--force"])
            .flag("timeout", format!("{}s", timeout.as_secs().max(1)))
            .args(&names)
            .without_timeout()
            .run();
        outcome
            .map(drop)
            .map_err(|error| StepError::Fatal(without_repeats(error)))
    });
    if outcome.is_err() && !cordoned.is_empty() {
        let undo = uncordon(&cordoned, cluster);
        if let Err(error) = undo {
            runner.reporter.warn(format!(
                "{} may still be cordoned: {}",
                cordoned.join(", "),
                error.summary()
            ));
        }
    }
    outcome
}

fn uncordon(names: &[&str], cluster: &ClusterHandle<'_>) -> Result<(), Error> {
    let cleanup = cluster.sibling(cluster.plan, cluster.executor.for_cleanup())?;
    cleanup
        .kubectl
        .command(&["uncordon"])
        .args(names)
        .run()
        .map(drop)
}

/// kubectl repeats its complaint about a pod every 5 s.
fn without_repeats(mut error: Error) -> Error {
    if let Error::Program { output, .. } = &mut error {
        let mut lines: indexmap::IndexSet<&str> = output.lines().collect();
        lines.retain(|line| !line.starts_with("Warning: "));
        *output = Vec::from_iter(lines).join("\n");
    }
    error
}

/// Removes the nodes' containers, Nodes and pods, and the other nodes' routes to them.
pub(super) fn delete(
    nodes: &[InventoryNode],
    describe: Option<fn(&InventoryNode) -> Difference>,
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    let title = if describe.is_some() {
        "Removing nodes"
    } else {
        "Removing the nodes that did not join"
    };
    runner.run(&Step::titled("resize", title), |reporter| {
        reporter.begin();
        // A kubelet that still ran could register its Node again.
        remove_containers(nodes, cluster)?;
        delete_objects(nodes, cluster)?;
        for change in describe
            .iter()
            .flat_map(|describe| nodes.iter().map(describe))
        {
            reporter.changed(change);
        }
        Ok(())
    })
}

fn remove_containers(nodes: &[InventoryNode], cluster: &ClusterHandle<'_>) -> ClientResult {
    cluster.refresh();
    // Only a container with the cluster's label is ours, whatever its name.
    let containers = cluster.containers()?;
    let mut names: Vec<&str> = containers.iter().map(|each| each.name.as_str()).collect();
    names.retain(|name| nodes.iter().any(|node| node.container == *name));
    cluster.engine.remove_containers(&names)?;
    cluster.refresh();
    Ok(())
}

fn delete_objects(nodes: &[InventoryNode], cluster: &ClusterHandle<'_>) -> ClientResult {
    let live = cluster.nodes()?;
    let (mut gone, mut staying) = (Vec::new(), Vec::new());
    for each in live.iter() {
        let is_own = |node: &InventoryNode| {
            node.name == each.metadata.name
                && each.container().is_none_or(|name| name == node.container)
        };
        if nodes.iter().any(is_own) {
            gone.push(each);
        } else if let Some(container) = each.container() {
            staying.push((container, each));
        }
    }
    if gone.is_empty() {
        return Ok(());
    }
    cluster.note_write();
    let objects: Vec<Json> = gone
        .iter()
        .map(|node| node_named(&node.metadata.name))
        .collect();
    cluster.kubectl.delete_all(&objects)?;
    // The garbage collector would leave the pods of DaemonSets for another minute.
    for node in &gone {
        let delete = cluster.kubectl.command(&["delete", "pods"]);
        delete
            .args([
                "--all-namespaces",
                "--force",
                "--grace-period=0",
                "--wait=false",
            ])
            .flag(
                "field-selector",
                format!("spec.nodeName={}", node.metadata.name),
            )
            .execute()?;
    }
    // A later node may get the same pod subnet. If this fails, kindnet corrects the route then.
    cluster.executor.each(&staying, |(container, node)| {
        let routes = routes_from(node, &gone).into_iter();
        let delete = cluster.engine.script(container, DELETE_ROUTES, &[]);
        delete
            .args(routes.map(|route| format!("{} via {}", route.subnet, route.gateway)))
            .execute()
            .is_ok()
    });
    cluster.refresh();
    Ok(())
}
