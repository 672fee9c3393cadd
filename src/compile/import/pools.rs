//! Groups consecutive identical nodes into pools, and moves what all pools share to `allNodes`.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value as Json, json};

use super::importer::put;
use super::node::ImportedNode;
use crate::base::common::{Role, numbered};
use crate::base::k8s::label;

/// Consecutive nodes that differ only in their numbered names.
struct NodeGroup {
    node: ImportedNode,
    count: usize,
}

pub(super) fn write(
    nodes: impl Iterator<Item = ImportedNode>,
    kubelet_config: Json,
    topology: &mut Json,
) {
    let mut groups: Vec<NodeGroup> = Vec::new();
    for node in nodes {
        match groups.last_mut() {
            Some(group) if group.continues_with(&node) => group.count += 1,
            _ => groups.push(NodeGroup { node, count: 1 }),
        }
    }
    if groups.len() > 1 {
        for path in [
            &["labels"][..],
            &["taints"],
            &["mounts"],
            &["kubelet", "args"],
        ] {
            put(
                topology,
                &[&["allNodes"], path].concat(),
                take_shared(&mut groups, path),
            );
        }
    }
    put(topology, &["allNodes", "kubelet", "config"], kubelet_config);
    let names = names(&groups);
    topology["pools"] = names
        .into_iter()
        .zip(groups)
        .map(|(name, group)| (name.clone(), group.into_pool(&name)))
        .collect();
}

impl NodeGroup {
    fn continues_with(&self, next: &ImportedNode) -> bool {
        let expected_name = self
            .node
            .node_name
            .as_ref()
            .map(|name| numbered(name, self.count));
        self.node.role == next.role
            && self.node.fields == next.fields
            && expected_name == next.node_name
    }

    fn into_pool(self, name: &str) -> Json {
        let mut pool = json!({});
        let is_implied =
            (self.node.role == Role::ControlPlane) == (name == Role::ControlPlane.as_str());
        if !is_implied {
            put(&mut pool, &["role"], self.node.role);
        }
        if self.count > 1 {
            put(&mut pool, &["count"], self.count);
        }
        put(&mut pool, &["nodeName"], self.node.node_name);
        for (field, value) in self.node.fields.as_object().into_iter().flatten() {
            put(&mut pool, &[field], value);
        }
        if pool
            .as_object()
            .is_some_and(|fields| fields.keys().all(|field| field == "count"))
        {
            self.count.into()
        } else {
            pool
        }
    }
}

/// Removes and returns the map entries that all groups have, or the items that all their lists
/// start with.
fn take_shared(groups: &mut [NodeGroup], path: &[&str]) -> Json {
    let pointer = format!("/{}", path.join("/"));
    let all: Option<Vec<&Json>> = groups
        .iter()
        .map(|group| group.node.fields.pointer(&pointer))
        .collect();
    let all = all.unwrap_or_default();
    let shared: Json = match all.first() {
        Some(Json::Object(first)) => first
            .iter()
            .filter(|(key, value)| all.iter().all(|other| other.get(key) == Some(value)))
            .map(|(key, value)| (key, value.clone()))
            .collect(),
        Some(Json::Array(first)) => first
            .iter()
            .enumerate()
            .take_while(|(index, item)| all.iter().all(|other| other.get(index) == Some(item)))
            .map(|(_, item)| item.clone())
            .collect(),
        _ => return Json::Null,
    };
    for group in groups {
        match (group.node.fields.pointer_mut(&pointer), &shared) {
            (Some(Json::Object(own)), Json::Object(shared)) => {
                own.retain(|key, _| !shared.contains_key(key));
            }
            (Some(Json::Array(own)), Json::Array(shared)) => drop(own.drain(..shared.len())),
            _ => {}
        }
        if let Some(kubelet) = group
            .node
            .fields
            .get_mut("kubelet")
            .and_then(Json::as_object_mut)
        {
            kubelet.retain(|_, value| value.as_object().is_none_or(|fields| !fields.is_empty()));
        }
    }
    shared
}

/// Gives each pool a unique name, such as `control-plane`, `gpu`, `workers` or `workers-2`.
fn names(groups: &[NodeGroup]) -> Vec<String> {
    let mut label_counts: HashMap<(&str, &str), usize> = HashMap::new();
    for label in groups.iter().flat_map(labels) {
        *label_counts.entry(label).or_default() += 1;
    }
    let worker_pools = groups
        .iter()
        .filter(|group| group.node.role == Role::Worker)
        .count();

    let mut names = Vec::new();
    let mut taken = HashSet::new();
    let mut uses: HashMap<String, usize> = HashMap::new();
    for group in groups {
        let control_plane = Role::ControlPlane.as_str();
        let stem = match descriptive_name(group, &label_counts) {
            _ if group.node.role == Role::ControlPlane => control_plane.into(),
            Some(name) if worker_pools > 1 && !name.starts_with(control_plane) => name,
            _ => "workers".to_owned(),
        };
        let count = uses.entry(stem.clone()).or_default();
        loop {
            *count += 1;
            let name = if *count == 1 {
                stem.clone()
            } else {
                format!("{stem}-{count}")
            };
            if taken.insert(name.clone()) {
                names.push(name);
                break;
            }
        }
    }
    names
}

/// Suggests a pool's name from its node name, its rarest label or its first taint.
fn descriptive_name(
    group: &NodeGroup,
    label_counts: &HashMap<(&str, &str), usize>,
) -> Option<String> {
    let by_label = labels(group)
        .min_by_key(|label| label_counts.get(label))
        .map(|(key, value)| word_for(key, value));
    let by_taint = group.node.fields["taints"][0]
        .as_str()
        .and_then(|taint| taint.split(['=', ':']).next())
        .map(|key| word_for(key, ""));
    [group.node.node_name.clone(), by_label, by_taint]
        .into_iter()
        .flatten()
        .find(|name| name.len() < 50 && label::name_fault(name).is_none())
}

fn labels(group: &NodeGroup) -> impl Iterator<Item = (&str, &str)> {
    group.node.fields["labels"]
        .as_object()
        .into_iter()
        .flat_map(Map::iter)
        .filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
}

/// `tier=infra` gives "infra", `gpu=true` gives "gpu", and `zone=a` gives "zone-a".
fn word_for(key: &str, value: &str) -> String {
    let noun = key
        .rsplit_once('/')
        .map_or_else(|| key.split('.').next().unwrap_or(key), |(_, name)| name);
    match value {
        "" | "true" => noun.into(),
        _ if value.len() > 2 && value != "false" && value.starts_with(char::is_alphabetic) => {
            value.into()
        }
        _ => format!("{noun}-{value}"),
    }
}
