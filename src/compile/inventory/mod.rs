//! The inventory, which says of each of a cluster's containers which pool's node it is, and whose.

mod placing;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::compiled::UpModel;
use super::plan::{Plan, PlannedNode};
use crate::base::common::Role;
use crate::base::k8s::resource::is_extended;
use crate::base::placement::Placement;

/// A file in the first control plane holds it as JSON. Fields are only ever added, each with a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Inventory {
    /// Those of one pool are in the order of their indexes.
    pub nodes: Vec<InventoryNode>,
    /// The key of the label that names each node's pool.
    pub pool_label: Option<String>,
    /// The names of the Nodes that have come or gone, and of which the baseline does not know that yet.
    pub missing_from_baseline: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct InventoryNode {
    pub name: String,
    pub container: String,
    pub pool: String,
    pub role: Role,
    /// Its values of `zones` and `spread` are those of this node in a new pool of `pool_size` nodes.
    spread_index: usize,
    pool_size: usize,
    /// What it cannot change while it runs: a hash of each value, by its path in the pool.
    settings: BTreeMap<String, String>,
    /// The paths of the topologies that have had this node. No other may remove it.
    pub topologies: BTreeSet<String>,
    pub labels: BTreeMap<String, String>,
    /// The extended resources, which a kubelet may forget as it starts.
    pub extended_resources: BTreeMap<String, String>,
    /// Whether a command has begun to add or to remove it. If that was killed, the next one removes what is left.
    pub is_unfinished: bool,
}

impl Inventory {
    /// Lists the nodes of a model, for the topology at this path. `earlier` may have some of them already.
    pub fn new(model: &UpModel, topology: &str, earlier: &Self) -> Self {
        let plan = &model.compiled.plan;
        let mut settings = model.record.settings_of_nodes().into_iter();
        let mut nodes = Vec::new();
        for pool in plan.nodes.chunk_by(|one, next| one.pool == next.pool) {
            for (index, node) in pool.iter().enumerate() {
                let name = node.pool.clone().unwrap_or_default();
                let mut topologies = BTreeSet::from([topology.to_owned()]);
                if let Some(known) = earlier.finished(&node.container) {
                    topologies.extend(known.topologies.iter().cloned());
                }
                nodes.push(InventoryNode {
                    name: node.name.clone(),
                    container: node.container.clone(),
                    spread_index: plan.spread_index(&name, index),
                    pool: name,
                    role: node.role,
                    pool_size: pool.len(),
                    settings: settings.next().unwrap_or_default(),
                    topologies,
                    ..InventoryNode::default()
                });
            }
        }
        Self {
            nodes,
            ..earlier.clone()
        }
        .with_metadata_of(plan)
    }

    /// Takes over what a running node can change.
    pub fn with_metadata_of(mut self, plan: &Plan) -> Self {
        for node in &mut self.nodes {
            if let Some(planned) = planned_in(&node.container, plan) {
                node.labels.clone_from(&planned.labels);
                node.extended_resources.clone_from(&planned.resources);
                node.extended_resources.retain(|name, _| is_extended(name));
            }
        }
        self.pool_label.clone_from(&plan.spec.pool_label);
        self
    }

    /// Returns the node in this container, unless it is half added or half removed.
    pub fn finished(&self, container: &str) -> Option<&InventoryNode> {
        let mut nodes = self.nodes.iter();
        nodes.find(|node| node.container == container && !node.is_unfinished)
    }

    /// Decides which container each of a plan's workers is to have. It is `None` if the plan has them so already.
    pub fn place(&self, plan: &Plan) -> Option<Placement> {
        placing::place(&self.nodes_by_pool(), plan)
    }

    fn nodes_by_pool(&self) -> BTreeMap<&str, Vec<placing::Existing<'_>>> {
        let mut by_pool: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for node in &self.nodes {
            if node.role == Role::Worker && !node.is_unfinished {
                by_pool
                    .entry(&node.pool)
                    .or_default()
                    .push(placing::Existing {
                        container: &node.container,
                        spread_index: node.spread_index,
                        pool_size: node.pool_size,
                    });
            }
        }
        by_pool
    }

    /// Returns the workers that a placed plan does not have.
    pub fn leaving(&self, plan: &Plan) -> Vec<InventoryNode> {
        let mut nodes = self.nodes.clone();
        nodes.retain(|node| {
            node.role == Role::Worker
                && !node.is_unfinished
                && planned_in(&node.container, plan).is_none()
        });
        nodes
    }

    /// Returns the containers of a placed plan's workers that the cluster lacks.
    pub fn joining(&self, plan: &Plan) -> Vec<String> {
        let mut containers = Vec::new();
        for node in &plan.nodes {
            if node.role == Role::Worker && self.finished(&node.container).is_none() {
                containers.push(node.container.clone());
            }
        }
        containers
    }

    pub fn unfinished(&self) -> Vec<InventoryNode> {
        let mut nodes = self.nodes.clone();
        nodes.retain(|node| node.is_unfinished);
        nodes
    }

    /// Returns the paths of the pools' settings that only a new cluster can take.
    pub fn changed_since(&self, earlier: &Self) -> Vec<String> {
        let mut changed = IndexSet::new();
        for (one, other) in [(self, earlier), (earlier, self)] {
            for node in one.nodes.iter().filter(|node| !node.is_unfinished) {
                let pool = &node.pool;
                let Some(known) = other
                    .finished(&node.container)
                    .filter(|known| known.pool == *pool)
                else {
                    if node.role == Role::ControlPlane {
                        let is_in_both = other.nodes.iter().any(|each| each.pool == *pool);
                        let field = if is_in_both { ".count" } else { "" };
                        changed.insert(format!("pools.{pool}{field}"));
                    }
                    continue;
                };
                for (path, hash) in &node.settings {
                    if known.settings.get(path) != Some(hash) {
                        changed.insert(format!("pools.{pool}.{path}"));
                    }
                }
            }
        }
        changed.into_iter().collect()
    }
}

fn planned_in<'p>(container: &str, plan: &'p Plan) -> Option<&'p PlannedNode> {
    plan.nodes.iter().find(|node| node.container == container)
}
