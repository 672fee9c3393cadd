//! The settings of pools that a running cluster cannot change.
//!
//! A pool whose nodes agree in them is recorded once, whatever placeholders it has, and any other node by node.
//! An earlier release recorded every pool with a placeholder node by node, so both forms can be compared.

use serde_json::{Value as Json, json};

use super::settings::{flatten, patches};
use crate::base::common::{Role, numbered};
use crate::kind::EffectiveConfig;
use crate::topology::layout::Layout;

pub(super) const POOL_ORDER: &str = "the order of pools";

#[derive(Clone, Debug)]
pub(super) struct PoolSettings {
    name: String,
    role: Role,
    /// Never empty.
    nodes: Vec<NodeSettings>,
}

#[derive(Clone, Debug)]
struct NodeSettings {
    name: Option<String>,
    ports: Vec<Json>,
    /// What the nodes of a pool usually share.
    shared: Json,
}

pub(super) fn of(layout: &Layout, effect: &EffectiveConfig<'_>) -> Vec<PoolSettings> {
    let (mut pools, mut first_node) = (Vec::<PoolSettings>::new(), 0);
    // The layout has a part for each node of a pool with placeholders.
    for part in &layout.pools {
        let kubelet_config = effect
            .config
            .nodes
            .get(first_node)
            .and_then(|node| node.kubelet_patch.as_ref());
        first_node += part.nodes.len();
        let shared = json!({
            "role": part.role,
            "image": part.image,
            "mounts": part.mounts,
            "kubelet": {"args": part.kubelet_args, "config": kubelet_config.map(|patch| patch.to_json())},
            "kubeadmConfigPatches": patches(&part.patches),
        });
        let nodes = part.nodes.iter().map(|node| NodeSettings {
            name: node.name.as_ref().map(|name| name.value.clone()),
            ports: node.ports.iter().map(|port| json!(port)).collect(),
            shared: shared.clone(),
        });
        match pools.last_mut() {
            Some(pool) if pool.name == *part.name => pool.nodes.extend(nodes),
            _ => pools.push(PoolSettings {
                name: part.name.value.clone(),
                role: part.role,
                nodes: nodes.collect(),
            }),
        }
    }
    pools
}

/// Each setting by its path. A pool is given node by node if it must be, or if `is_split` says so.
pub(super) fn flattened(
    pools: &[PoolSettings],
    is_split: impl Fn(&str) -> bool,
) -> Vec<(String, String)> {
    let (mut flat, mut order) = (Vec::new(), [Vec::new(), Vec::new()]);
    for pool in pools {
        let part_size = if pool.is_uniform() && !is_split(&pool.name) {
            pool.nodes.len().max(1)
        } else {
            1
        };
        for (index, nodes) in pool.nodes.chunks(part_size).enumerate() {
            let mut fields = nodes[0].shared.clone();
            fields["count"] = nodes.len().into();
            fields["nodeName"] = json!(nodes[0].name);
            fields["ports"] = nodes.iter().flat_map(|node| node.ports.clone()).collect();
            flatten(&path_of_part(&pool.name, index), &fields, &mut flat);
            // Containers are numbered by role.
            order[usize::from(pool.role == Role::Worker)].push(&pool.name);
        }
    }
    flatten(POOL_ORDER, &json!(order), &mut flat);
    flat
}

/// Returns each node's settings by their paths in its pool, in the order of the plan.
pub(super) fn of_nodes(pools: &[PoolSettings]) -> Vec<Vec<(String, String)>> {
    let mut all = Vec::new();
    for node in pools.iter().flat_map(|pool| &pool.nodes) {
        let (mut fields, mut flat) = (node.shared.clone(), Vec::new());
        fields["nodeName"] = json!(node.name);
        fields["ports"] = json!(node.ports);
        flatten("", &fields, &mut flat);
        all.push(flat);
    }
    all
}

pub(super) fn path_of_part(pool: &str, index: usize) -> String {
    if index == 0 {
        format!("pools.{pool}")
    } else {
        format!("pools.{pool}.node {index}")
    }
}

impl PoolSettings {
    fn is_uniform(&self) -> bool {
        let Some(first) = self.nodes.first() else {
            return true;
        };
        let follows_the_first = |(index, node): (usize, &NodeSettings)| {
            node.shared == first.shared
                && node.name == first.name.as_ref().map(|name| numbered(name, index))
        };
        self.nodes.iter().enumerate().all(follows_the_first)
    }
}
