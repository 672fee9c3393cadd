//! Which nodes are to fail. It is pure.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::base::diagnostic::{listed, one_line, quoted};
use crate::base::error::Error;
use crate::base::k8s::LabelSelector;
use crate::base::k8s::label::ZONE;

/// Chooses nodes by name, pool, zone or label.
///
/// Several values of one sort are alternatives, and a node must match every sort that is given.
///
/// ```
/// use kind_config::NodeSelector;
///
/// let gpus_of_two_zones = NodeSelector::new().pool("gpu").zone("a").zone("b");
/// assert_eq!(gpus_of_two_zones.to_string(), "--pool gpu --zone a --zone b");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct NodeSelector {
    nodes: Vec<String>,
    pools: Vec<String>,
    zones: Vec<String>,
    labels: Vec<String>,
}

/// A node that a selector may choose.
#[derive(Clone, Debug, Default)]
pub(super) struct Candidate {
    pub name: String,
    /// A simulated node has none.
    pub container: Option<String>,
    pub pool: Option<String>,
    pub labels: BTreeMap<String, String>,
}

impl NodeSelector {
    /// A selector with no condition yet. Used as it is, it is an error.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the name of a Node or of its container.
    pub fn node(mut self, name: &str) -> Self {
        self.nodes.push(name.into());
        self
    }

    /// Adds a pool.
    pub fn pool(mut self, name: &str) -> Self {
        self.pools.push(name.into());
        self
    }

    /// Adds a value of the label `topology.kubernetes.io/zone`.
    pub fn zone(mut self, name: &str) -> Self {
        self.zones.push(name.into());
        self
    }

    /// Adds a label selector as kubectl takes it, such as `disk=ssd,!gpu`.
    pub fn labels(mut self, selector: &str) -> Self {
        self.labels.push(selector.into());
        self
    }

    /// Returns the nodes that match. Each value must match some node, so that a slip in one is not overlooked.
    pub(super) fn select<'c>(&self, all: &'c [Candidate]) -> Result<Vec<&'c Candidate>, Error> {
        if *self == Self::default() {
            return Err(unusable(
                "the selector",
                "it has no condition; give a node, a pool, a zone or labels",
            ));
        }
        let mut chosen: Vec<&Candidate> = all.iter().collect();
        let sorts: [(&str, &[String], Values); 3] = [
            ("node", &self.nodes, |node| {
                [Some(&node.name), node.container.as_ref()]
            }),
            ("pool", &self.pools, |node| [node.pool.as_ref(), None]),
            ("zone", &self.zones, |node| [node.labels.get(ZONE), None]),
        ];
        for (noun, wanted, values_of) in sorts {
            for value in wanted {
                if !all
                    .iter()
                    .any(|node| values_of(node).contains(&Some(value)))
                {
                    let known: BTreeSet<&String> =
                        all.iter().filter_map(|node| values_of(node)[0]).collect();
                    return Err(unknown(noun, value, &known));
                }
            }
            let has_one = |node: &Candidate| {
                wanted
                    .iter()
                    .any(|value| values_of(node).contains(&Some(value)))
            };
            chosen.retain(|node| wanted.is_empty() || has_one(node));
        }
        let mut selectors = Vec::new();
        for text in &self.labels {
            let place = format!("-l {}", quoted(text));
            let selector = LabelSelector::parse(text).map_err(|problem| {
                unusable(
                    &place,
                    &format!("this is not a valid label selector: {problem}"),
                )
            })?;
            if !all.iter().any(|node| selector.matches(&node.labels)) {
                return Err(unusable(
                    &place,
                    "no node matches it; `kubectl get nodes --show-labels` shows their labels",
                ));
            }
            selectors.push(selector);
        }
        chosen.retain(|node| {
            selectors.is_empty() || selectors.iter().any(|each| each.matches(&node.labels))
        });
        if chosen.is_empty() {
            return Err(self.refusal("no node matches all of these; leave one out"));
        }
        Ok(chosen)
    }

    pub(super) fn refusal(&self, what: &str) -> Error {
        unusable(&self.to_string(), what)
    }
}

/// The values by which a node can be chosen. The first is the one to suggest.
type Values = fn(&Candidate) -> [Option<&String>; 2];

fn unknown(noun: &str, value: &str, known: &BTreeSet<&String>) -> Error {
    let what = if known.is_empty() {
        format!("no node is known to have a {noun}; choose the nodes with --node")
    } else {
        let known = listed(known.iter().map(|name| quoted(name)));
        format!("the cluster has no such {noun}; it has {known}")
    };
    unusable(&format!("--{noun} {}", quoted(value)), &what)
}

fn unusable(place: &str, what: &str) -> Error {
    Error::Unusable {
        place: place.into(),
        what: what.into(),
    }
}

/// The selector as the flags of `fail`.
impl fmt::Display for NodeSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words = Vec::new();
        for (flag, values) in [
            ("--node", &self.nodes),
            ("--pool", &self.pools),
            ("--zone", &self.zones),
            ("-l", &self.labels),
        ] {
            words.extend(
                values
                    .iter()
                    .map(|value| format!("{flag} {}", one_line(value))),
            );
        }
        f.write_str(&words.join(" "))
    }
}
