//! Adds workers to a running cluster, and removes them.
//!
//! The inventory marks a node as unfinished before its container is made or removed. So whenever a command is killed,
//! the next one knows what to clear away.

mod boot;
mod diff;
mod join;
mod remove;
mod stored;

use std::path::Path;

pub(super) use self::diff::{Resize, placed};
pub(super) use self::remove::discard_unfinished;
use self::stored::StoredInventory;
use super::handle::ClusterHandle;
use super::kept_files::{read_failures, read_inventory, write_inventory};
use super::progress::Progress;
use super::reconcile::reconcile;
use super::reporter::Reporter;
use super::retry::RetryPolicy;
use super::runner::{Failure, Runner, Step};
use super::{preflight, reset, resources};
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::compile::UpModel;
use crate::compile::inventory::Inventory;

impl Resize {
    /// Refuses a resize that cannot or may not be done. It changes nothing.
    pub fn check(
        &self,
        model: &UpModel,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Result<(), Error> {
        let name = &cluster.plan.name;
        if let Some((explanation, fields)) = self.foreign_nodes() {
            reporter.say(&explanation);
            reporter.send(Progress::Outdated(&fields));
            return Err(Error::ConfigDiffers(name.clone()));
        }
        if !self.changes_nodes() {
            return Ok(());
        }
        let (engine, executor) = (&cluster.engine, cluster.executor);
        // The engine keeps its `info` for the check of the host.
        let read = || executor.both(|| engine.info(), || read_failures(engine, name));
        let ((_, failures), containers) = executor.both(read, || engine.containers(None));
        let mut obstacles: Vec<_> = failures?.iter().map(Difference::of_failure).collect();
        for container in cluster.containers()?.iter() {
            let is_unfinished = self
                .unfinished
                .iter()
                .any(|node| node.container == container.name);
            if !container.is_up() && !is_unfinished {
                obstacles.push(Difference::StoppedNode {
                    node: container.name.clone(),
                });
            }
        }
        if !obstacles.is_empty() {
            return Err(Error::Differs(obstacles));
        }
        let gone = self.leaving.iter().chain(&self.unfinished);
        let gone: Vec<&str> = gone.map(|node| node.container.as_str()).collect();
        preflight::for_new_workers(&self.only_joining(model), &gone, containers?, cluster)?;
        remove::warn_of_volumes(&self.leaving, cluster, reporter);
        Ok(())
    }

    /// Adds and removes the nodes, and brings the inventory up to date. The runner's plan must be [`Resize::after`].
    pub fn apply(
        &self,
        model: &UpModel,
        logs: Option<&Path>,
        runner: &mut Runner<'_, '_>,
    ) -> Result<(), Failure> {
        let mut inventory = StoredInventory(self.stored.clone());
        let mut leaving = &self.leaving[..];
        remove::clear(&self.unfinished, &mut inventory, runner)?;
        let wanted = self.wanted(model).nodes;
        let mut joining = wanted.clone();
        joining.retain(|node| self.joining.contains(&node.container));
        remove::free_names(&joining, leaving, runner)?;
        // Otherwise the new nodes come first, so that the pods have somewhere to go and a failed join loses nothing.
        if self.needs_room(model, runner.cluster) {
            remove::drain_and_delete(leaving, &mut inventory, runner)?;
            leaving = &[];
        }
        if !joining.is_empty() {
            join::join(
                &joining,
                model,
                &self.only_joining(model),
                logs,
                &mut inventory,
                runner,
            )?;
        }
        if !leaving.is_empty() {
            inventory.set_nodes([&wanted, leaving].concat(), runner)?;
            // A lone control plane, or a new pool, may need its labels and taints to take the evicted pods.
            reconcile(&mut resources::metadata(), runner)?;
            remove::drain_and_delete(leaving, &mut inventory, runner)?;
        }
        inventory
            .0
            .pool_label
            .clone_from(&model.compiled.plan.spec.pool_label);
        if inventory.0 != self.stored || inventory.0.nodes != wanted {
            inventory.set_nodes(wanted, runner)?;
        }
        Ok(())
    }

    /// Whether a new node needs the name or a port of one that goes.
    fn needs_room(&self, model: &UpModel, cluster: &ClusterHandle<'_>) -> bool {
        let containers = cluster.containers().unwrap_or_default();
        for node in &self.only_joining(model).nodes {
            for old in &self.leaving {
                let own = containers.iter().filter(|each| each.name == old.container);
                let mut held = own.flat_map(|container| &container.ports);
                if old.name == node.name
                    || held.any(|held| node.ports.iter().any(|port| port.conflicts_with(held)))
                {
                    return true;
                }
            }
        }
        false
    }

    /// Notes the labels and sizes that `apply` has given the nodes.
    pub fn update_metadata(&self, runner: &mut Runner<'_, '_>) -> Result<(), Failure> {
        let (cluster, wanted) = (
            runner.cluster,
            self.stored.clone().with_metadata_of(&self.after),
        );
        if wanted == self.stored {
            return Ok(());
        }
        runner.run(&Step::silent("record"), |_| {
            Ok(write_inventory(cluster, &wanted)?)
        })
    }

    /// Tells the baseline of the nodes that have come and gone, so that a reset does not undo the resize.
    pub fn update_baseline(&self, runner: &mut Runner<'_, '_>) -> Result<(), Failure> {
        if !self.changes_nodes() && !self.is_baseline_behind() {
            return Ok(());
        }
        let cluster = runner.cluster;
        runner.run(&Step::silent("baseline"), |_| {
            let mut inventory =
                read_inventory(&cluster.engine, &cluster.plan.name)?.unwrap_or_default();
            let names = std::mem::take(&mut inventory.missing_from_baseline);
            if !names.is_empty() {
                reset::take_over_nodes(&names, cluster)?;
                write_inventory(cluster, &inventory)?;
            }
            Ok(())
        })
    }
}

/// Writes the inventory of a cluster that has none. The cluster is usable without, and so must not fail for want of it.
pub(super) fn take_inventory(model: &UpModel, runner: &mut Runner<'_, '_>) -> Result<(), Failure> {
    let topology = diff::path_of_topology(&model.compiled.plan);
    let inventory = Inventory::new(model, &topology, &Inventory::default());
    let cluster = runner.cluster;
    let mut runner = Runner::new(cluster, runner.reporter, RetryPolicy::QUERY);
    match runner.run(&Step::silent("record"), |_| {
        Ok(write_inventory(cluster, &inventory)?)
    }) {
        Err(failure) if !matches!(failure.error, Error::Interrupted) => {
            let cause = failure.error.summary();
            runner.reporter.warn(format!(
                "the nodes were not recorded, so the cluster cannot be resized yet: {cause}"
            ));
            Ok(())
        }
        other => other,
    }
}
