//! Adds the implied control plane, and puts `allNodes` under each pool.

use super::format::AllNodes;
use super::layers::{POOL_PATH, merge};
use super::reset::{drop_tags, untagged};
use super::simulated;
use crate::base::common::Role;
use crate::base::diagnostic::{Findings, Origin, Traced};
use crate::base::yaml;
use crate::base::yaml::{Budget, Map, Size, Value};

/// Gives `None` past the limits.
pub(super) fn complete_pools(root: &mut Value, findings: &mut Findings) -> Option<()> {
    let origin = root.origin;
    let all_nodes = root
        .get("allNodes")
        .into_iter()
        .flat_map(|all| all.entries());
    let inherited =
        all_nodes.filter(|(key, _)| yaml::field_names::<AllNodes>().contains(&key.as_str()));
    let inherited = Value::from_entries(
        inherited.map(|(key, value)| (key.clone(), value.clone())),
        origin,
    );
    let inherited = inherited.retraced(&Origin::inherited);

    if root.get("pools").is_none_or(|pools| pools.is_null()) {
        root.set(&["pools"], Value::empty_map(origin));
    }
    let Some(pools) = root.get_mut("pools").and_then(Value::as_map_mut) else {
        return Some(());
    };
    imply_control_plane(pools, origin);

    let mut budget = Budget::new("the pools, with what each node takes from them,");
    for (name, pool) in pools {
        if untagged(pool).as_map().is_some() && !inherited.is_empty_map() {
            let own = std::mem::replace(pool, inherited.clone());
            merge(pool, own, POOL_PATH);
        }
        drop_tags(pool);
        if simulated::is_simulated(pool) {
            simulated::drop_container_fields(pool, findings);
        }
        let copies = simulated::count(pool).max(1);
        // Copying `allNodes` costs even a pool that resets it.
        let size = size_of_each_node(pool)
            .times(copies)
            .at_least(Size::of(&inherited));
        findings.accept(budget.spend(size, name.origin))?;
    }
    Some(())
}

fn imply_control_plane(pools: &mut Map, origin: Origin) {
    let implied = Role::ControlPlane.as_str();
    let has_the_role = |pool: &mut Value| {
        let role = untagged(pool)
            .get_mut("role")
            .and_then(|role| untagged(role).as_str());
        role.is_some_and(|role| role.eq_ignore_ascii_case(implied))
    };
    if !pools.contains_key(implied) && !pools.values_mut().any(has_the_role) {
        pools.shift_insert(
            0,
            Traced::new(implied.into(), origin),
            Value::empty_map(origin),
        );
    }
}

fn size_of_each_node(pool: &Value) -> Size {
    let size_of = |(key, value): (&Traced<String>, &Value)| match key.as_str() {
        // A node takes one value from each of these lists, and not the list.
        "zones" => Size::text(""),
        "spread" => value
            .entries()
            .map(|(key, _)| Size::text(key).times(2))
            .fold(Size::default(), Size::plus),
        "taints" | "mounts" => Size::of(value).at_least(Size::LONG_FORM.times(value.items().len())),
        _ => Size::of(value),
    };
    pool.entries()
        .map(size_of)
        .fold(Size::default(), Size::plus)
}
