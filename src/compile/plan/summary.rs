//! Summarizes a simulated pool in a few rows, however many nodes it has.

use indexmap::IndexMap;

use super::SimulatedNode;
use crate::base::diagnostic::{listed, one_line};

/// Returns the nodes' names as a range, such as "fleet..fleet1000".
pub(super) fn names(nodes: &[SimulatedNode]) -> String {
    match nodes {
        [first, .., last] => format!("{}..{}", first.name, last.name),
        _ => nodes.iter().map(|node| node.name.as_str()).collect(),
    }
}

/// Returns a row for each key. A value that only some nodes have is followed by their number.
pub(super) fn settings(nodes: &[SimulatedNode]) -> Vec<String> {
    let mut counts: IndexMap<(&str, &str), IndexMap<String, usize>> = IndexMap::new();
    for node in nodes {
        let mut add = |heading, key, suffix| {
            let values = counts.entry((heading, key)).or_default();
            *values.entry(suffix).or_default() += 1;
        };
        for (key, value) in &node.labels {
            add("label", key.as_str(), equals(value));
        }
        for taint in &node.taints {
            let suffix = format!("{}:{}", equals(&taint.value), taint.effect.as_str());
            add("taint", &taint.key, suffix);
        }
        for (key, value) in &node.annotations {
            add("annot", key, equals(value));
        }
        for (name, amount) in &node.resources {
            add("has  ", name, equals(amount));
        }
    }

    let mut rows = Vec::new();
    for ((heading, key), values) in counts {
        let mut texts = Vec::new();
        for (suffix, count) in &values {
            // Only the first value follows the key, as in `zone=a (2) and b (1)`.
            let value = if texts.is_empty() {
                suffix
            } else {
                suffix.trim_start_matches('=')
            };
            if *count == nodes.len() {
                texts.push(value.to_owned());
            } else {
                texts.push(format!("{value} ({count})"));
            }
        }
        rows.push(one_line(&format!("{heading} {key}{}", listed(texts))));
    }
    rows
}

/// Returns `=value`, or nothing for an empty value.
fn equals(value: &str) -> String {
    if value.is_empty() {
        String::new()
    } else {
        format!("={value}")
    }
}
