//! How a running cluster is not what its topology says.

use std::fmt;

use serde::Serialize;

use crate::base::failed_node::{FailedNode, FailureMode};
use crate::base::k8s::Taint;
use crate::base::k8s::resource::is_extended;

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
        /// Whether it is one that `apply` makes and removes.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        simulated: bool,
    },
    /// The cluster has a node that the topology lacks.
    #[non_exhaustive]
    ExtraNode {
        /// The node's name.
        node: String,
        /// Whether it is one that `apply` makes and removes.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        simulated: bool,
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
    /// A taint is missing, has another value, or is there though the topology turns it off.
    #[non_exhaustive]
    Taint {
        /// The node's name.
        node: String,
        /// The taint that the topology sets, or `None` if it turns it off.
        expected: Option<Taint>,
        /// The node's taint of that key and effect.
        found: Option<Taint>,
    },
    /// Something that only a new cluster can change, such as the release, a component's flag or a port.
    #[non_exhaustive]
    Setting {
        /// The node on which it was seen.
        node: String,
        /// Its path in a topology, such as `kubelet.config.maxPods`.
        field: String,
        /// The value that the topology gives it.
        expected: String,
        /// The value that the node has.
        found: String,
    },
    /// An annotation is missing, has another value, or is one that the topology has dropped.
    #[non_exhaustive]
    Annotation {
        /// The node's name.
        node: String,
        /// The annotation's key.
        key: String,
        /// The value that the topology gives it.
        expected: Option<String>,
        /// The value that the node has.
        found: Option<String>,
    },
    /// Something of [`Plan::steps`](crate::Plan::steps) has not been done.
    #[non_exhaustive]
    Step {
        /// What is to do.
        description: String,
    },
    /// A node offers another amount of a resource, or one that the topology has dropped.
    #[non_exhaustive]
    Resource {
        /// The node's name.
        node: String,
        /// The resource's name.
        name: String,
        /// The amount that the topology sets.
        expected: Option<String>,
        /// The node's allocatable amount.
        found: Option<String>,
    },
    /// A node's container is stopped or paused.
    #[non_exhaustive]
    StoppedNode {
        /// The container's name.
        node: String,
    },
    /// A node has been made to fail, and has not been recovered.
    #[non_exhaustive]
    FailedNode {
        /// The node's name.
        node: String,
        /// How it fails.
        mode: FailureMode,
    },
}

/// A difference that [`apply`](crate::apply) corrected, or would. It displays as what was done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// How things were before.
    pub difference: Difference,
}

impl Difference {
    pub(crate) fn setting(
        node: &str,
        field: &str,
        expected: impl fmt::Display,
        found: impl fmt::Display,
    ) -> Self {
        Self::Setting {
            node: node.into(),
            field: field.into(),
            expected: expected.to_string(),
            found: found.to_string(),
        }
    }

    pub(crate) fn of_failure(failure: &FailedNode) -> Self {
        Self::FailedNode {
            node: failure.node.clone(),
            mode: failure.mode,
        }
    }

    /// Says what to do about some differences.
    pub fn advice(differences: &[Self]) -> &'static str {
        let any = |is_sort: fn(&Self) -> bool| differences.iter().any(is_sort);
        if any(|each| matches!(each, Self::FailedNode { .. })) {
            "`kind-config recover` undoes the failures"
        } else if any(|each| {
            matches!(
                each,
                Self::MissingNode {
                    simulated: false,
                    ..
                } | Self::ExtraNode {
                    simulated: false,
                    ..
                }
            )
        }) {
            "these are not the topology's nodes, so nothing is written: check --name; `kind-config up --reuse` resizes the pools of workers and registers a deleted Node again, but a removed container needs `up --recreate`"
        } else if any(|each| matches!(each, Self::Setting { .. })) {
            "a running cluster cannot change this; make it again with `kind-config up --recreate`"
        } else if any(|each| matches!(each, Self::StoppedNode { .. })) {
            "`kind-config up --reuse` starts the stopped nodes"
        } else if any(|each| matches!(each, Self::Taint { .. })) {
            "`kind-config apply --taints` corrects this"
        } else {
            "`kind-config apply` corrects this"
        }
    }

    /// Returns the node, "label" or "taint", what is expected and what is found.
    fn as_pair(&self) -> Option<(&str, &str, Option<String>, Option<String>)> {
        match self {
            Self::MissingNode { .. }
            | Self::ExtraNode { .. }
            | Self::Setting { .. }
            | Self::Step { .. }
            | Self::StoppedNode { .. }
            | Self::FailedNode { .. } => None,
            Self::Annotation {
                node,
                key,
                expected,
                found,
            } => {
                let pair = |value: &Option<String>| {
                    value
                        .as_ref()
                        .map(|value| crate::base::diagnostic::one_line(&format!("{key}={value}")))
                };
                Some((node, "annotation", pair(expected), pair(found)))
            }
            Self::Resource {
                node,
                name,
                expected,
                found,
            } => {
                let pair = |amount: &Option<String>| {
                    amount.as_ref().map(|amount| format!("{name}={amount}"))
                };
                Some((node, "resource", pair(expected), pair(found)))
            }
            Self::Label {
                node,
                key,
                expected,
                found,
            } => {
                let pair =
                    |value: &Option<String>| value.as_ref().map(|value| format!("{key}={value}"));
                Some((node, "label", pair(expected), pair(found)))
            }
            Self::Taint {
                node,
                expected,
                found,
            } => Some((
                node,
                "taint",
                expected.as_ref().map(Taint::to_string),
                found.as_ref().map(Taint::to_string),
            )),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.as_pair()) {
            (Self::MissingNode { node, .. }, _) => write!(f, "{node}: the node is missing"),
            (Self::StoppedNode { node }, _) => write!(f, "{node}: the container is not running"),
            (Self::FailedNode { node, mode }, _) => write!(
                f,
                "{node}: the node was made to fail ({mode}), and has not been recovered"
            ),
            (Self::Step { description }, _) => write!(f, "not done: {description}"),
            (Self::ExtraNode { node, .. }, _) => {
                write!(f, "{node}: the node is not in the topology")
            }
            (
                Self::Setting {
                    node,
                    field,
                    expected,
                    found,
                },
                _,
            ) => {
                write!(f, "{node}: {field} is {found}, and should be {expected}")
            }
            (
                Self::Resource {
                    node,
                    name,
                    expected: None,
                    ..
                },
                _,
            ) if !is_extended(name) => {
                write!(
                    f,
                    "{node}: {name} has a size that the topology no longer sets"
                )
            }
            (_, Some((node, noun, Some(expected), Some(found)))) => {
                write!(f, "{node}: the {noun} {found} should be {expected}")
            }
            (_, Some((node, noun, Some(expected), None))) => {
                write!(f, "{node}: the {noun} {expected} is missing")
            }
            (_, Some((node, noun, None, found))) => {
                write!(
                    f,
                    "{node}: the {noun} {} should be absent",
                    found.unwrap_or_default()
                )
            }
            (_, None) => Ok(()),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Difference::StoppedNode { node } = &self.difference {
            return write!(f, "{node}: start the container");
        }
        if let Difference::FailedNode { node, mode } = &self.difference {
            return write!(f, "{node}: undo the failure ({mode})");
        }
        if let Difference::Step { description } = &self.difference {
            return f.write_str(description);
        }
        if let Difference::Resource {
            node,
            name,
            expected: None,
            ..
        } = &self.difference
            && !is_extended(name)
        {
            return write!(f, "{node}: give {name} its own size again");
        }
        match self.difference.as_pair() {
            Some((node, noun, Some(expected), Some(found))) => {
                write!(f, "{node}: change {noun} {found} to {expected}")
            }
            Some((node, noun, Some(expected), None)) => write!(f, "{node}: add {noun} {expected}"),
            Some((node, noun, None, found)) => {
                write!(f, "{node}: remove {noun} {}", found.unwrap_or_default())
            }
            None => self.difference.fmt(f),
        }
    }
}
