//! Reads the topology format that users write, with its layers, variables and short forms.

mod additive;
mod cluster_api;
mod clusters;
mod command_line;
mod format;
mod inherit;
mod input;
mod layers;
pub(crate) mod layout;
pub(crate) mod placeholders;
mod ports;
pub(crate) mod provisioning;
mod reset;
mod scalars;
mod schema;
mod section;
mod simulated;
mod spelling;
mod subnets;
mod variables;
mod when;

use std::collections::HashMap;

pub(crate) use self::cluster_api::{INFRASTRUCTURE_GROUP, ObjectReference};
use self::clusters::Picked;
pub(crate) use self::clusters::names as cluster_names;
pub(crate) use self::format::{Args, PoolFields, TopologyFile};
pub(crate) use self::input::{Layers, Lookup, NAME_VARIABLE};
pub(crate) use self::ports::PortRule;
pub(crate) use self::scalars::{Amount, MountRule, PoolLabel, PoolName, TypedVersion};
pub(crate) use self::schema::schema;
use self::section::STEP_LISTS;
use self::spelling::Spelling;
use self::subnets::ClusterSubnets;
pub(crate) use self::subnets::Siblings;
use self::variables::Variables;
pub(crate) use self::variables::{escape, escape_all};
use crate::base::diagnostic::{Findings, Traced, past_limit};
use crate::base::yaml::{Dialect, Value};
use crate::base::{limits, yaml};

/// The topology that the layers come to, each pool with its share of `allNodes`.
pub(crate) fn read(
    mut layers: Layers,
    lookup: Lookup<'_>,
    findings: &mut Findings,
) -> Option<TopologyFile> {
    let picked = Picked::take_from(&mut layers, findings);
    let picked = findings.accept(picked)?;
    let placement = std::mem::take(&mut layers.placement);
    let mut subnets = None;
    if let Some(picked) = &picked {
        subnets = Some(ClusterSubnets::new(&layers.files, picked, lookup));
        layers.files.extend_from_slice(picked.layers());
    }
    let (mut root, variables) = merged(layers, picked.as_ref(), lookup, findings)?;
    if let (Some(picked), Some(subnets)) = (&picked, &subnets) {
        picked.append_key_to_name(&mut root);
        subnets.set_defaults(&mut root, picked.key.origin);
    }
    inherit::complete_pools(&mut root, findings)?;
    let mut node_placeholders = HashMap::new();
    let per_node = if variables.has_placeholders {
        node_placeholders = placeholders::node_placeholders(&root);
        placeholders::resolve(&mut root, &placement, findings)?
    } else {
        HashMap::new()
    };
    when::decide(&mut root, &variables, findings);
    let mut topology: TopologyFile = yaml::decode(&root, Dialect::Topology, findings)?;
    topology.written_steps = variables.written_steps;
    topology.siblings = subnets.map(|subnets| subnets.siblings);
    for (name, pool) in &mut topology.pools {
        pool.slots = placement.get(&name.0).cloned().unwrap_or_default();
        pool.placeholders = node_placeholders.get(&name.0).copied().unwrap_or_default();
        let nodes = per_node.get(&name.0).into_iter().flatten();
        pool.per_node = nodes
            .filter_map(|node| yaml::decode(node, Dialect::Topology, findings))
            .collect();
    }
    topology.written = root;
    Some(topology)
}

/// The stated name alone, so that a mistake elsewhere cannot stop a cluster from being deleted.
pub(crate) fn read_name(
    mut layers: Layers,
    lookup: Lookup<'_>,
    findings: &mut Findings,
) -> Option<Traced<String>> {
    let picked = Picked::take_from(&mut layers, findings);
    let picked = findings.accept(picked)?;
    if let Some(picked) = &picked {
        layers.files.extend_from_slice(picked.layers());
    }
    for fields in layers
        .files
        .iter_mut()
        .chain([&mut layers.flags])
        .filter_map(Value::as_map_mut)
    {
        fields.retain(|key, _| **key == "name");
    }
    let (mut root, _) = merged(layers, picked.as_ref(), lookup, findings)?;
    if let Some(picked) = picked {
        picked.append_key_to_name(&mut root);
    }
    yaml::decode::<TopologyFile>(&root, Dialect::Topology, findings)?.name
}

/// Merges the layers. The errors of the variables in steps are still to be reported, since a step may be skipped.
fn merged<'a>(
    layers: Layers,
    picked: Option<&Picked>,
    lookup: Lookup<'a>,
    findings: &mut Findings,
) -> Option<(Value, Variables<'a>)> {
    let (key, index) = picked.map_or(("", 0), |picked| (picked.key.as_str(), picked.position));
    let (mut variables, mut spelling) = (Variables::new(lookup, key, index), Spelling::default());
    let mut root = Value::default();
    for (index, mut layer) in layers.files.into_iter().enumerate() {
        if let Some(fields) = layer.as_map_mut() {
            fields.retain(|key, _| !key.starts_with("x-"));
        }
        reset::refuse_in_lists(&layer, false, findings);
        refuse_too_many_pools(&mut layer, findings)?;
        variables.expand(&mut layer, findings)?;
        spelling.unify(&mut layer, findings);
        if index > 0 {
            layers::drop_blanks(&mut layer);
            findings.extend(layers::similar_pools(&root, &layer));
        }
        layers::merge_layer(&mut root, layer);
        refuse_too_many_pools(&mut root, findings)?;
    }
    let is_built_from_it = root
        .get_mut("name")
        .map(reset::untagged)
        .is_some_and(|name| {
            // What is left of the variable in the text is a slip in writing it, which must be seen.
            variables.is_built_from_name(name)
                || name
                    .as_str()
                    .is_some_and(|text| text.contains("KIND_CLUSTER"))
        });
    if let Some(name) = layers.ambient_name.filter(|_| !is_built_from_it) {
        layers::merge_layer(&mut root, Value::map([("name", name)], layers.flags.origin));
    }
    layers::merge_layer(&mut root, layers.flags);
    layers::finish(&mut root);
    let steps = STEP_LISTS.map(|list| root.get_mut(list).map(std::mem::take));
    variables.report(&mut root, findings);
    for (list, steps) in STEP_LISTS.into_iter().zip(steps) {
        if let Some(steps) = steps {
            root.set(&[list], steps);
        }
    }
    Some((root, variables))
}

fn refuse_too_many_pools(root: &mut Value, findings: &mut Findings) -> Option<()> {
    let pools = root
        .get_mut("pools")
        .and_then(|pools| reset::untagged(pools).as_map());
    let Some((extra, _)) = pools.and_then(|pools| pools.get_index(limits::POOLS)) else {
        return Some(());
    };
    findings.push(past_limit::too_many_pools(extra.origin));
    None
}
