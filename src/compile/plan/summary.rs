//! A simulated pool in a few rows, however many nodes it has.

use indexmap::IndexMap;

use super::SimulatedNode;
use crate::base::diagnostic::{listed, one_line};

/// "fleet", or "fleet..fleet1000".
pub(super) fn names(nodes: &[SimulatedNode]) -> String {
    match nodes {
        [first, .., last] => format!("{}..{}", first.name, last.name),
        _ => nodes.iter().map(|node| node.name.as_str()).collect(),
    }
}

/// A value that not every node has comes with the number that do.
pub(super) fn settings(nodes: &[SimulatedNode]) -> Vec<String> {
    let mut counts: IndexMap<(&str, &str), IndexMap<String, usize>> = IndexMap::new();
    for node in nodes {
        let mut add = |sort, key, rest| {
            *counts
                .entry((sort, key))
                .or_default()
                .entry(rest)
                .or_default() += 1
        };
        let equals = |value: &str| {
            if value.is_empty() {
                String::new()
            } else {
                format!("={value}")
            }
        };
        node.labels
            .iter()
            .for_each(|(key, value)| add("label", key.as_str(), equals(value)));
        node.taints.iter().for_each(|taint| {
            add(
                "taint",
                &taint.key,
                format!("{}:{}", equals(&taint.value), taint.effect.as_str()),
            )
        });
        node.annotations
            .iter()
            .for_each(|(key, value)| add("annot", key, equals(value)));
        node.resources
            .iter()
            .for_each(|(name, amount)| add("has  ", name, equals(amount)));
    }
    let row = |((sort, key), values): ((&str, &str), IndexMap<String, usize>)| {
        let each = values.into_iter().map(|(rest, count)| {
            if count == nodes.len() {
                rest
            } else {
                format!("{rest} ({count})")
            }
        });
        let each = each.enumerate().map(|(index, text)| {
            if index == 0 {
                text
            } else {
                text.trim_start_matches('=').into()
            }
        });
        one_line(&format!("{sort} {key}{}", listed(each)))
    };
    counts.into_iter().map(row).collect()
}
