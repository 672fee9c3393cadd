//! Compares a running cluster with a plan, key by key.

use std::{collections::HashMap, fmt};

use serde::Serialize;

use super::api_server::LiveNode;
use crate::{Plan, PlannedNode, Taint};

/// One way in which a cluster is not what its topology says. It serializes as in `verify -o json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Difference {
    /// The cluster lacks a node of the topology.
    #[non_exhaustive]
    MissingNode {
        /// The node's name.
        node: String,
    },
    /// The cluster has a node that the topology lacks.
    #[non_exhaustive]
    ExtraNode {
        /// The node's name.
        node: String,
    },
    /// A label is missing, has another value, or is there though the topology turns it off.
    #[non_exhaustive]
    Label {
        /// The node's name.
        node: String,
        /// The label's key.
        key: String,
        /// The value that the topology gives it, or `None` if it turns it off.
        expected: Option<String>,
        /// The value that the node has.
        found: Option<String>,
    },
    /// The same, of a taint.
    #[non_exhaustive]
    Taint {
        /// The node's name.
        node: String,
        /// The taint that the topology states, or `None` if it turns it off.
        expected: Option<Taint>,
        /// The node's taint of that key and effect.
        found: Option<Taint>,
    },
}

/// A difference that [`apply`](crate::apply) mended, or would. It displays as what was done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// How things were before.
    pub difference: Difference,
}

impl Difference {
    /// What to do about some differences.
    pub fn advice(differences: &[Self]) -> &'static str {
        if differences.iter().any(|difference| difference.as_setting().is_none()) {
            "these are not the topology's nodes, so nothing is written: check --name, or make the cluster again with `kind-config up --recreate`"
        } else if differences.iter().any(|difference| matches!(difference, Self::Taint { .. })) {
            "`kind-config apply --taints` mends this"
        } else {
            "`kind-config apply` mends this"
        }
    }

    /// The node, "label" or "taint", what is expected and what is found.
    fn as_setting(&self) -> Option<(&str, &str, Option<String>, Option<String>)> {
        match self {
            Self::MissingNode { .. } | Self::ExtraNode { .. } => None,
            Self::Label { node, key, expected, found } => {
                let pair = |value: &Option<String>| value.as_ref().map(|value| format!("{key}={value}"));
                Some((node, "label", pair(expected), pair(found)))
            }
            Self::Taint { node, expected, found } => {
                Some((node, "taint", expected.as_ref().map(Taint::to_string), found.as_ref().map(Taint::to_string)))
            }
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.as_setting()) {
            (Self::MissingNode { node }, _) => write!(f, "{node}: the node is missing"),
            (Self::ExtraNode { node }, _) => write!(f, "{node}: the node is not in the topology"),
            (_, Some((node, noun, Some(expected), Some(found)))) => {
                write!(f, "{node}: the {noun} {found} should be {expected}")
            }
            (_, Some((node, noun, Some(expected), None))) => write!(f, "{node}: the {noun} {expected} is missing"),
            (_, Some((node, noun, None, found))) => {
                write!(f, "{node}: the {noun} {} should be absent", found.unwrap_or_default())
            }
            (_, None) => Ok(()),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.difference.as_setting() {
            Some((node, noun, Some(expected), Some(found))) => write!(f, "{node}: change {noun} {found} to {expected}"),
            Some((node, noun, Some(expected), None)) => write!(f, "{node}: add {noun} {expected}"),
            Some((node, noun, None, found)) => write!(f, "{node}: remove {noun} {}", found.unwrap_or_default()),
            None => self.difference.fmt(f),
        }
    }
}

/// A plan's nodes with their Node objects, and the nodes that only one side has.
pub(super) struct Matched<'a> {
    pub pairs: Vec<(&'a PlannedNode, &'a LiveNode)>,
    pub unmatched: Vec<Difference>,
}

impl<'a> Matched<'a> {
    pub(super) fn new(plan: &'a Plan, live: &'a [LiveNode]) -> Self {
        // A node whose provider ID was patched away is known by its name alone.
        let by_container: HashMap<&str, &LiveNode> =
            live.iter().filter_map(|node| Some((node.container()?, node))).collect();
        let mut by_name: HashMap<&str, &LiveNode> =
            live.iter().map(|node| (node.metadata.name.as_str(), node)).collect();
        let (mut pairs, mut unmatched) = (Vec::new(), Vec::new());
        for planned in &plan.nodes {
            let found = by_container
                .get(planned.container.as_str())
                .or(by_name.get(planned.name.as_str()).filter(|node| node.container().is_none()));
            match found.copied().filter(|node| node.metadata.name == planned.name) {
                Some(node) => pairs.extend(by_name.remove(planned.name.as_str()).map(|_| (planned, node))),
                None => unmatched.push(Difference::MissingNode { node: planned.name.clone() }),
            }
        }
        let extra = live.iter().filter(|node| by_name.contains_key(node.metadata.name.as_str()));
        unmatched.extend(extra.map(|node| Difference::ExtraNode { node: node.metadata.name.clone() }));
        Self { pairs, unmatched }
    }

    pub(super) fn differences(self) -> Vec<Difference> {
        self.unmatched
            .into_iter()
            .chain(self.pairs.into_iter().flat_map(|(planned, live)| of_node(planned, live)))
            .collect()
    }
}

/// Looks only at what the topology states or turns off.
pub(super) fn of_node(planned: &PlannedNode, live: &LiveNode) -> Vec<Difference> {
    let (stated, node) = (&planned.stated, &live.metadata.name);
    let labels = stated.label_keys.iter().chain(&stated.absent_labels).filter_map(|key| {
        let (expected, found) = (planned.labels.get(key), live.metadata.labels.get(key));
        (expected != found).then(|| Difference::Label {
            node: node.clone(),
            key: key.clone(),
            expected: expected.cloned(),
            found: found.cloned(),
        })
    });
    let wanted = stated.taints.iter().map(|taint| (taint, Some(taint)));
    let taints =
        wanted.chain(stated.absent_taints.iter().map(|taint| (taint, None))).filter_map(|(taint, expected)| {
            let found =
                live.spec.taints.iter().map(|live| &live.taint).find(|live| live.identity() == taint.identity());
            (expected != found).then(|| Difference::Taint {
                node: node.clone(),
                expected: expected.cloned(),
                found: found.cloned(),
            })
        });
    labels.chain(taints).collect()
}
