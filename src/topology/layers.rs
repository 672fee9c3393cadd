//! Merges layers. One rule merges the files from left to right, and `allNodes` under each pool.

use std::collections::BTreeSet;

use indexmap::map::MutableKeys;

use super::additive::is_additive;
use super::reset::{drop_tags, is_removal, is_reset, untagged};
use crate::base::diagnostic::{Code, Finding, nearest, quoted};
use crate::base::k8s::label::ZONE;
use crate::base::limits;
use crate::base::yaml::{Map, Value, ValueKind};

pub(super) const POOL_PATH: &str = "pools.*";

/// Merges a layer over those so far.
pub(super) fn merge_layer(merged: &mut Value, layer: Value) {
    drop_alternatives(merged, &layer);
    merge(merged, layer, "");
}

/// Warns of pools that a layer adds, where it probably meant to change a pool of a similar name.
pub(super) fn similar_pools(merged: &Value, layer: &Value) -> Vec<Finding> {
    let (Some(earlier), Some(own)) = (merged.get("pools"), layer.get("pools")) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    let added = own
        .entries()
        .filter(|(name, _)| earlier.get(name).is_none());
    for (name, _) in added.take(limits::DIAGNOSTICS) {
        let unchanged = earlier
            .entries()
            .map(|(other, _)| other.as_str())
            .filter(|other| own.get(other).is_none());
        if let Some(meant) = nearest(name, unchanged)
            && is_typo(name, meant)
        {
            let message = format!(
                "this adds the pool {}, beside an earlier file's {}",
                quoted(name),
                quoted(meant)
            );
            let help = format!(
                "write {} to change that pool, or allow this code",
                quoted(meant)
            );
            found.push(Finding::warning(Code::SimilarPool, name.origin, message).help(help));
        }
    }
    found
}

/// Whether two names have the same letters, as `worker` and `workers` do. Names such as `zone-a`
/// and `zone-b`, and names with a digit, are meant to differ.
fn is_typo(name: &str, other: &str) -> bool {
    fn letters(name: &str) -> BTreeSet<char> {
        let name = name.to_lowercase().replace(['-', '_'], "");
        name.trim_end_matches('s').chars().collect()
    }
    letters(name) == letters(other) && !name.contains(|character: char| character.is_ascii_digit())
}

/// Removes the values that expanded to nothing, and the maps that held nothing else, so that an
/// empty variable adds no pool or registry. Returns whether nothing is left of `value`.
pub(super) fn drop_blanks(value: &mut Value) -> bool {
    let is_blank = value.origin.is_blank();
    match &mut value.value {
        ValueKind::Map(fields) if !fields.is_empty() => {
            fields.retain(|_, field| !drop_blanks(field));
            fields.is_empty()
        }
        ValueKind::Map(_) | ValueKind::Null => is_blank,
        _ => false,
    }
}

/// Removes the `!reset` tags from the merged files. Those in a pool stay, since `allNodes` is still
/// to be merged under it.
pub(super) fn finish(merged: &mut Value) {
    let Some(fields) = merged.as_map_mut() else {
        return;
    };
    fields.retain(|_, value| !is_removal(value));
    for (key, value) in fields.iter_mut() {
        if **key != "pools" {
            drop_tags(value);
            continue;
        }
        *value = std::mem::take(untagged(value));
        if let Some(pools) = value.as_map_mut() {
            pools.retain(|_, pool| !is_removal(pool));
        }
    }
}

/// Removes earlier settings that a layer replaces in another form: `image` and `kubernetesVersion`,
/// or `zones` and the zone key of `spread`.
fn drop_alternatives(earlier: &mut Value, layer: &Value) {
    let has_value = |key: &str| {
        layer
            .get(key)
            .is_some_and(|value| is_set(value) && !is_removal(value))
    };
    if has_value("kubernetesVersion") || has_value("image") {
        earlier.take(&["kubernetesVersion"]);
        earlier.take(&["image"]);
    }
    for (name, later) in layer
        .get("pools")
        .into_iter()
        .flat_map(|pools| pools.entries())
    {
        let Some(pool) = earlier
            .get_mut("pools")
            .and_then(|pools| untagged(pools).get_mut(name))
        else {
            continue;
        };
        let pool = untagged(pool);
        if later.get("zones").is_some_and(is_set)
            && let Some(spread) = pool.get_mut("spread")
        {
            untagged(spread).take(&[ZONE]);
        }
        if later
            .get("spread")
            .is_some_and(|spread| is_reset(spread) || spread.get(ZONE).is_some_and(is_set))
        {
            pool.take(&["zones"]);
        }
    }
}

fn is_set(value: &Value) -> bool {
    !value.is_null() && !value.origin.is_blank()
}

/// Merges `over` into `base`, and returns whether it replaced `base`. A `!reset` stays on the
/// result, so that it also drops what `allNodes` would give a pool.
pub(super) fn merge(base: &mut Value, over: Value, path: &str) -> bool {
    if is_reset(&over) {
        *base = over;
        return true;
    }
    if over.origin.is_blank() && base.origin.is_stated() {
        return false;
    }
    if is_removal(base) {
        if over.is_null() {
            return false;
        }
        // A pool that is removed and then added is a new one, and starts from `allNodes`.
        *base = if path == POOL_PATH {
            over
        } else {
            Value::new(ValueKind::Reset(Box::new(over)), base.origin)
        };
        return true;
    }
    let target = untagged(base);
    if target.origin.is_blank() && !over.is_null() {
        *target = over;
        return true;
    }
    match (&mut target.value, over.value) {
        (ValueKind::Map(fields), ValueKind::Map(changes)) => merge_fields(fields, *changes, path),
        (ValueKind::List(items), ValueKind::List(more)) if is_additive(path) => items.extend(more),
        (ValueKind::Map(_) | ValueKind::List(_), ValueKind::Null) => {}
        (_, value) => {
            *target = Value::new(value, over.origin);
            return true;
        }
    }
    false
}

fn merge_fields(fields: &mut Map, changes: Map, path: &str) {
    for (key, change) in changes {
        let Some((_, earlier_key, earlier)) = fields.get_full_mut2(&key) else {
            fields.insert(key, change);
            continue;
        };
        let path = match path {
            "" => key.value.clone(),
            "pools" => POOL_PATH.into(),
            // No field of ours is this deep.
            _ if path.len() > 64 => path.into(),
            _ => format!("{path}.{}", *key),
        };
        // A finding about a setting may mark its key, which must be that of the value in force.
        if merge(earlier, change, &path) {
            earlier_key.origin = key.origin;
        }
    }
}
