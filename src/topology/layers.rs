//! The one rule by which files merge left to right, and `allNodes` merges under each pool.

use crate::{
    diagnostic::{Findings, Origin, Traced},
    k8s::label::ZONE,
    kind::Role,
    limits,
    yaml::{Budget, Node, Size, Value},
};

/// Lists that add up, by their path from the top of a file; `*` stands for any pool. Others replace.
const ADDITIVE: [&str; 17] = [
    "allow",
    "kubeadmConfigPatches",
    "kubeadmConfigPatchesJSON6902",
    "containerdConfigPatches",
    "containerdConfigPatchesJSON6902",
    "apiServer.certSANs",
    "apiServer.mounts",
    "controllerManager.mounts",
    "scheduler.mounts",
    "allNodes.taints",
    "allNodes.ports",
    "allNodes.mounts",
    "pools.*.taints",
    "pools.*.ports",
    "pools.*.mounts",
    "pools.*.kubeadmConfigPatches",
    "pools.*.kubeadmConfigPatchesJSON6902",
];

const INHERITED: [&str; 5] = ["labels", "taints", "ports", "mounts", "kubelet"];

pub(super) fn merge_files(layers: Vec<Node>, findings: &mut Findings) -> Option<Node> {
    let mut merged = Node::default();
    for mut layer in layers {
        if let Some(fields) = layer.as_map_mut() {
            fields.retain(|key, _| !key.starts_with("x-"));
        }
        if let Some(pools) = layer.get_mut("pools").and_then(|pools| untagged(pools).as_map_mut()) {
            if let Some((extra, _)) = pools.get_index(limits::POOLS) {
                findings.push(limits::too_many_pools(extra.origin));
                return None;
            }
            pools.values_mut().for_each(expand_shorthand);
        }
        drop_alternatives(&mut merged, &layer);
        merge(&mut merged, layer, "");
    }
    // Only in a pool is there anything left to reset.
    if let Some(fields) = merged.as_map_mut() {
        fields.retain(|_, value| !is_removal(value));
        for (key, value) in fields.iter_mut() {
            if **key == "pools" {
                *value = std::mem::take(untagged(value));
                value.as_map_mut().into_iter().for_each(|pools| pools.retain(|_, pool| !is_removal(pool)));
            } else {
                drop_tags(value);
            }
        }
    }
    Some(merged)
}

/// Adds the implied control plane, and puts `allNodes` under each pool. Gives `None` past the limits.
pub(super) fn complete_pools(root: &mut Node, findings: &mut Findings) -> Option<()> {
    let origin = root.origin;
    let all_nodes = root.get("allNodes").into_iter().flat_map(|all| all.entries());
    let inherited = all_nodes.filter(|(key, _)| INHERITED.contains(&key.as_str()));
    let inherited = Node::from_entries(inherited.map(|(key, value)| (key.clone(), value.clone())), origin);
    let inherited = inherited.retraced(&Origin::inherited);
    let inherited_size = Size::of(&inherited);

    if root.get("pools").is_none_or(|pools| pools.is_null()) {
        root.set(&["pools"], Node::empty_map(origin));
    }
    let Some(pools) = root.get_mut("pools").and_then(Node::as_map_mut) else {
        return Some(());
    };
    pools.values_mut().for_each(|pool| *pool = std::mem::take(untagged(pool)));
    let implied = Role::ControlPlane.as_str();
    let has_the_role = |pool: &mut Node| {
        pool.get_mut("role")
            .is_some_and(|role| untagged(role).as_str().is_some_and(|role| role.eq_ignore_ascii_case(implied)))
    };
    if !pools.contains_key(implied) && !pools.values_mut().any(has_the_role) {
        pools.shift_insert(0, Traced::new(implied.into(), origin), Node::empty_map(origin));
    }

    let mut budget = Budget::new("the pools, with what each node takes from them,");
    for (name, pool) in pools {
        let count = pool.get_mut("count").and_then(|count| untagged(count).as_str()?.parse().ok());
        // A count past the limit has a message of its own.
        let copies = count.filter(|count| (1..=limits::NODES).contains(count)).unwrap_or(1);
        // A node takes one value from each list in `spread`, and not the list.
        let per_node = pool.entries().map(|(key, value)| match key.as_str() {
            "zones" => Size::text(""),
            "spread" => value.entries().fold(Size::default(), |size, (key, _)| size.plus(Size::text(key).times(2))),
            _ => Size::of(value),
        });
        let size = per_node.fold(inherited_size, Size::plus).times(copies);
        budget.spend(size, name.origin).map_err(|finding| findings.push(*finding)).ok()?;
        if pool.as_map().is_some() && !inherited.is_empty_map() {
            let own = std::mem::replace(pool, inherited.clone());
            merge(pool, own, "pools.*");
        }
        drop_tags(pool);
    }
    Some(())
}

/// `workers: 3` and `workers:` are maps.
fn expand_shorthand(pool: &mut Node) {
    if is_removal(pool) {
        return;
    }
    let pool = untagged(pool);
    match pool.value {
        Value::Null => *pool = Node::empty_map(pool.origin),
        Value::Plain(_) | Value::Text(_) => *pool = Node::map([("count", pool.clone())], pool.origin),
        _ => {}
    }
}

/// Where there are two ways to say one thing, a later layer's way replaces both.
fn drop_alternatives(earlier: &mut Node, layer: &Node) {
    let is_stated = |key: &str| layer.get(key).is_some_and(|value| !value.is_null() && !is_removal(value));
    if is_stated("kubernetesVersion") || is_stated("image") {
        earlier.take(&["kubernetesVersion"]);
        earlier.take(&["image"]);
    }
    for (name, later) in layer.get("pools").into_iter().flat_map(|pools| pools.entries()) {
        let Some(pool) = earlier.get_mut("pools").and_then(|pools| untagged(pools).get_mut(name)).map(untagged) else {
            continue;
        };
        if later.get("zones").is_some() {
            pool.get_mut("spread").map(untagged).and_then(|spread| spread.take(&[ZONE]));
        }
        let spread = later.get("spread");
        if spread.is_some_and(|spread| matches!(spread.value, Value::Reset(_)) || spread.get(ZONE).is_some()) {
            pool.take(&["zones"]);
        }
    }
}

/// A `!reset` stays on the result, so that it also drops what `allNodes` would give a pool.
fn merge(base: &mut Node, over: Node, path: &str) {
    if is_removal(base) && !over.is_null() && !matches!(over.value, Value::Reset(_)) {
        *base = Node::new(Value::Reset(Box::new(over)), base.origin);
        return;
    }
    if matches!(over.value, Value::Reset(_)) {
        *base = over;
        return;
    }
    let target = untagged(base);
    match (&mut target.value, over.value) {
        (Value::Map(fields), Value::Map(changes)) => {
            for (key, change) in *changes {
                let path = match path {
                    "" => key.value.clone(),
                    "pools" => "pools.*".into(),
                    // Nothing this deep adds up.
                    _ if path.len() > 32 => path.into(),
                    _ => format!("{path}.{}", *key),
                };
                merge(fields.entry(key).or_default(), change, &path);
            }
        }
        (Value::List(items), Value::List(more)) if ADDITIVE.contains(&path) => items.extend(more),
        (Value::Map(_) | Value::List(_), Value::Null) => {}
        (_, value) => *target = Node::new(value, over.origin),
    }
}

fn untagged(node: &mut Node) -> &mut Node {
    match node {
        Traced { value: Value::Reset(inner), .. } => inner,
        _ => node,
    }
}

/// A `!reset` with no value.
fn is_removal(node: &Node) -> bool {
    matches!(&node.value, Value::Reset(inner) if inner.is_null())
}

fn drop_tags(node: &mut Node) {
    if let Value::Reset(inner) = &mut node.value {
        *node = std::mem::take(inner);
    }
    match &mut node.value {
        Value::Map(fields) => {
            fields.retain(|_, value| !is_removal(value));
            fields.values_mut().for_each(drop_tags);
        }
        Value::List(items) => items.iter_mut().for_each(drop_tags),
        _ => {}
    }
}
