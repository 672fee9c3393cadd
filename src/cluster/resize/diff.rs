//! How a cluster's workers differ from a topology's.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::diagnostic::listed;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::base::k8s::label::ZONE;
use crate::cluster::clients::engine::Engine;
use crate::cluster::kept_files::read_inventory;
use crate::cluster::system::{Executor, Machine};
use crate::compile::inventory::{Inventory, InventoryNode};
use crate::compile::plan::Plan;
use crate::compile::{Topology, UpModel};
use crate::kind::Quantities;

pub(in crate::cluster) struct Resize {
    pub stored: Inventory,
    /// The topology compiled again, if its nodes are not in the containers that a new cluster's would be.
    pub model: Option<UpModel>,
    /// The plan of the nodes that stay.
    pub before: Plan,
    /// The plan of those, and of the nodes that come.
    pub after: Plan,
    /// The containers of the nodes that come.
    pub(super) joining: Vec<String>,
    pub(super) leaving: Vec<InventoryNode>,
    /// What a command that was killed has left.
    pub(super) unfinished: Vec<InventoryNode>,
    /// The path of the topology.
    topology: String,
}

impl Resize {
    /// Compares a plan with its cluster's inventory. It is `None` if there is no inventory, or no cluster.
    pub fn read(plan: &Plan, engine: &Engine<'_>) -> Result<Option<Self>, Error> {
        // A kind config has no pools.
        if plan.spec.pools.is_empty() {
            return Ok(None);
        }
        let Some(stored) = read_inventory(engine, &plan.name)? else {
            return Ok(None);
        };
        let mut model = None;
        if let Some(placement) = stored.place(plan) {
            let topology = Topology::placed(plan, placement);
            model =
                Some(topology.compile_for_up(plan.input.installed, Quantities::new, &Machine)?);
        }
        let plan = model.as_ref().map_or(plan, |model| &model.compiled.plan);
        let (joining, leaving) = (stored.joining(plan), stored.leaving(plan));
        let unfinished = stored.unfinished();
        let mut after = plan.clone();
        let gone = leaving.iter().chain(&unfinished);
        after
            .spec
            .ignored_containers
            .extend(gone.map(|node| node.container.clone()));
        Ok(Some(Self {
            topology: path_of_topology(plan),
            before: after.without(&joining),
            after,
            stored,
            model,
            joining,
            leaving,
            unfinished,
        }))
    }

    /// Does what [`Resize::read`] does, for a command that also works on a cluster of another topology. If that has
    /// the same containers in other pools, its nodes are taken as they are.
    pub fn read_unless_foreign(plan: &Plan, engine: &Engine<'_>) -> Result<Option<Self>, Error> {
        let Some(resize) = Self::read(plan, engine)? else {
            return Ok(None);
        };
        let planned: BTreeSet<_> = plan.nodes.iter().map(|node| &node.container).collect();
        let found: BTreeSet<_> = resize
            .stored
            .nodes
            .iter()
            .map(|node| &node.container)
            .collect();
        if planned == found && resize.foreign_nodes().is_some() {
            return Ok(None);
        }
        Ok(Some(resize))
    }

    pub fn changes_nodes(&self) -> bool {
        !(self.joining.is_empty() && self.leaving.is_empty() && self.unfinished.is_empty())
    }

    pub fn is_baseline_behind(&self) -> bool {
        !self.stored.missing_from_baseline.is_empty()
    }

    /// Returns the paths of the pools' settings that only a new cluster can take.
    pub fn changed_settings(&self, model: &UpModel) -> Vec<String> {
        self.wanted(model).changed_since(&self.stored)
    }

    /// Describes each node that comes or goes.
    pub fn changes(&self) -> Vec<Difference> {
        let mut changes: Vec<_> = self.unfinished.iter().map(cleared).collect();
        for node in &self.after.nodes {
            if self.joining.contains(&node.container) {
                let pool = node.pool.as_deref().unwrap_or_default();
                changes.push(added(&node.name, pool, node.labels.get(ZONE)));
            }
        }
        changes.extend(self.leaving.iter().map(removed));
        changes
    }

    pub(super) fn wanted(&self, model: &UpModel) -> Inventory {
        Inventory::new(model, &self.topology, &self.stored)
    }

    pub fn only_joining(&self, model: &UpModel) -> Plan {
        let mut plan = model.compiled.plan.clone();
        plan.nodes
            .retain(|node| self.joining.contains(&node.container));
        plan
    }

    /// If a node that would go has never been this topology's, says so and names the fields that differ.
    pub(super) fn foreign_nodes(&self) -> Option<(String, Vec<String>)> {
        let mut foreign: Vec<&InventoryNode> = self.leaving.iter().collect();
        foreign.retain(|node| !node.topologies.contains(&self.topology));
        if foreign.is_empty() {
            return None;
        }
        let (mut owners, mut fields) = (BTreeSet::new(), BTreeSet::new());
        for node in &foreign {
            owners.extend(&node.topologies);
            let is_in_both = self.after.spec.pools.contains_key(&node.pool);
            let field = if is_in_both { ".count" } else { "" };
            fields.insert(format!("pools.{}{field}", node.pool));
        }
        let explanation = format!(
            "Not removing {}: only {} may do that, and this topology is {}. If that is another project, give this cluster another name. If the file has only moved, first run `up --reuse` with the old counts.",
            listed(foreign.iter().map(|node| &node.name)),
            listed(owners),
            self.topology
        );
        Some((explanation, fields.into_iter().collect()))
    }
}

/// Returns the plan of those of a topology's nodes that its cluster has, each in its own container.
pub(in crate::cluster) fn placed(plan: &Plan, executor: Executor<'_>) -> Result<Plan, Error> {
    Ok(
        match Resize::read_unless_foreign(plan, &Engine::new(executor))? {
            Some(resize) => resize.before,
            None => plan.clone(),
        },
    )
}

/// Tells one topology from another of the same name by its first file. One that has no file goes by its folder.
pub(super) fn path_of_topology(plan: &Plan) -> String {
    let mut path = std::env::current_dir().unwrap_or_default();
    let mut name = None;
    if let Some(first) = plan.input.layers.first() {
        path.push(&first.folder);
        name = Path::new(&*first.name).file_name();
    }
    let folder = path.canonicalize().unwrap_or(path);
    match name.map(|name| folder.join(name)) {
        Some(file) if !plan.input.layers[0].name.starts_with('<') => file.display().to_string(),
        _ => format!("a topology without a file in {}", folder.display()),
    }
}

fn describe(verb: &str, node: &str, pool: &str, zone: Option<&String>) -> Difference {
    let zone = zone
        .map(|zone| format!(", zone {zone}"))
        .unwrap_or_default();
    Difference::Step {
        description: format!("{node}: {verb} (pool {pool}{zone})"),
    }
}

pub(super) fn added(node: &str, pool: &str, zone: Option<&String>) -> Difference {
    describe("add the node", node, pool, zone)
}

pub(super) fn removed(node: &InventoryNode) -> Difference {
    describe(
        "drain and remove the node",
        &node.name,
        &node.pool,
        node.labels.get(ZONE),
    )
}

pub(super) fn cleared(node: &InventoryNode) -> Difference {
    describe(
        "remove what an unfinished resize left",
        &node.name,
        &node.pool,
        None,
    )
}
