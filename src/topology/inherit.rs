//! Adds the implied control plane, and puts `allNodes` under each pool.

use super::format::AllNodes;
use super::layers::{POOL_PATH, merge};
use super::reset::{drop_tags, untagged};
use super::simulated;
use crate::base::common::Role;
use crate::base::diagnostic::{Findings, Origin, Traced};
use crate::base::yaml;
use crate::base::yaml::{Budget, Map, Size, Value};

/// Completes each pool in place. Returns `None` if the result is over a size limit.
pub(super) fn complete_pools(root: &mut Value, findings: &mut Findings) -> Option<()> {
    let origin = root.origin;
    let inherited = inherited_fields(root);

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

/// Returns the known fields of `allNodes`, marked as inherited.
fn inherited_fields(root: &Value) -> Value {
    let known = yaml::field_names::<AllNodes>();
    let mut entries = Vec::new();
    if let Some(all_nodes) = root.get("allNodes") {
        for (key, value) in all_nodes.entries() {
            if known.contains(&key.as_str()) {
                entries.push((key.clone(), value.clone()));
            }
        }
    }
    Value::from_entries(entries, root.origin).retraced(&Origin::inherited)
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

/// Estimates how much each node of a pool adds to the generated config.
fn size_of_each_node(pool: &Value) -> Size {
    let mut size = Size::default();
    for (key, value) in pool.entries() {
        match key.as_str() {
            // A node takes one value from each of these lists, and not the list.
            "zones" => size = size.plus(Size::text("")),
            "spread" => {
                for (label, _) in value.entries() {
                    size = size.plus(Size::text(label).times(2));
                }
            }
            "taints" | "mounts" => {
                let long_form = Size::LONG_FORM.times(value.items().len());
                size = size.plus(Size::of(value).at_least(long_form));
            }
            _ => size = size.plus(Size::of(value)),
        }
    }
    size
}
