//! Flags whose value is a list of `key=value`, such as `feature-gates`.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::{Component, key_of, parts};
use crate::base::yaml::Value;

/// Joins pairs as `a=1,b=2`, sorted by key. The result's origin spans the keys.
pub(crate) fn join_pairs<'a>(pairs: impl Iterator<Item = (&'a Traced<String>, &'a str)>) -> Value {
    let mut pairs: Vec<_> = pairs.collect();
    let origin = pairs
        .iter()
        .map(|(key, _)| key.origin)
        .reduce(Origin::to)
        .unwrap_or_default();
    pairs.sort_by_key(|(key, _)| key.as_str());
    let parts: Vec<String> = pairs
        .iter()
        .map(|(key, value)| format!("{}={value}", key.as_str()))
        .collect();
    Value::text(parts.join(","), origin.derived())
}

/// Adds the items of a top-level field, such as `featureGates`, to a flag that would replace them.
pub(crate) fn repeat_items(flag: Option<&mut Value>, top_level: &[String]) {
    let Some(flag) = flag else { return };
    if top_level.is_empty() {
        return;
    }
    let current = flag.as_str().unwrap_or_default();
    let own: HashSet<&str> = parts(current).map(key_of).collect();
    let repeated = top_level
        .iter()
        .map(String::as_str)
        .filter(|item| !own.contains(key_of(item)));
    let merged = parts(current).chain(repeated).collect::<Vec<_>>().join(",");
    if merged != current {
        *flag = Value::text(merged, flag.origin.derived());
    }
}

/// Gives a component's flag the items of a top-level field, after any that the flag has itself.
pub(crate) fn add_items<'a>(
    document: &mut Value,
    component: Component,
    flag: &str,
    pairs: impl Iterator<Item = (&'a Traced<String>, &'a str)>,
) {
    let (path, list) = (component.arg_path(flag), join_pairs(pairs));
    let items: Vec<String> = parts(list.as_str().unwrap_or_default())
        .map(Into::into)
        .collect();
    if document.at(&path).is_some() {
        repeat_items(document.at_mut(&path), &items);
    } else if !items.is_empty() {
        document.set(&path, list);
    }
}

/// Returns feature gates as the pairs of a flag.
pub(crate) fn gate_pairs(
    gates: &IndexMap<Traced<String>, bool>,
) -> impl Iterator<Item = (&Traced<String>, &str)> {
    gates
        .iter()
        .map(|(gate, on)| (gate, if *on { "true" } else { "false" }))
}
