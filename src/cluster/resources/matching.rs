//! Pairs a plan's nodes with the cluster's Nodes, and compares a pair key by key.

use std::collections::{BTreeMap, HashMap};

use crate::base::difference::Difference;
use crate::base::k8s::resource::is_extended;
use crate::base::k8s::{Quantity, Taint};
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::node::LiveNode;
use crate::compile::plan::{NodeMetadata, Plan, PlannedNode};
use crate::compile::record::PoolMetadata;

/// A plan's nodes with their Node objects, and the nodes that only one side has.
pub(in crate::cluster) struct Matched<'a> {
    pub pairs: Vec<(&'a PlannedNode, &'a LiveNode)>,
    pub unmatched: Vec<Difference>,
}

impl<'a> Matched<'a> {
    pub fn new(plan: &'a Plan, live: &'a [LiveNode]) -> Self {
        let mut by_name: HashMap<&str, &LiveNode> = live
            .iter()
            .map(|node| (node.metadata.name.as_str(), node))
            .collect();
        let (mut pairs, mut unmatched) = (Vec::new(), Vec::new());
        for planned in &plan.nodes {
            // A node whose provider ID was patched away is known by its name alone.
            match by_name.get(planned.name.as_str()) {
                Some(&node)
                    if node
                        .container()
                        .is_none_or(|name| name == planned.container) =>
                {
                    by_name.remove(planned.name.as_str());
                    pairs.push((planned, node));
                }
                _ => unmatched.push(Difference::MissingNode {
                    node: planned.name.clone(),
                    simulated: false,
                }),
            }
        }
        // A Node that kind did not make, such as a simulator's, is not ours to judge.
        for node in live {
            let is_judged = node.container().is_some_and(|name| !plan.ignores(name));
            if is_judged && by_name.contains_key(node.metadata.name.as_str()) {
                unmatched.push(Difference::ExtraNode {
                    node: node.metadata.name.clone(),
                    simulated: false,
                });
            }
        }
        Self { pairs, unmatched }
    }
}

/// Pairs each planned node that has a container with that container.
pub(super) fn with_containers<'a>(
    plan: &'a Plan,
    containers: &'a [Container],
) -> Vec<(&'a PlannedNode, &'a Container)> {
    let mut pairs = Vec::new();
    for node in &plan.nodes {
        if let Some(container) = containers.iter().find(|each| each.name == node.container) {
            pairs.push((node, container));
        }
    }
    pairs
}

/// Compares the labels, taints and annotations that the topology sets or turns off.
pub(super) fn of_node(planned: &PlannedNode, live: &LiveNode) -> Vec<Difference> {
    let (spec, wanted) = (&planned.spec, planned.metadata());
    let mut differences = Vec::new();
    for key in spec.label_keys.iter().chain(&spec.absent_labels) {
        differences.extend(of_label(key, wanted, live));
    }
    for taint in &spec.taints {
        differences.extend(of_taint(taint, true, live));
    }
    for taint in &spec.absent_taints {
        differences.extend(of_taint(taint, false, live));
    }
    for key in planned.annotations.keys() {
        differences.extend(of_annotation(key, wanted, live));
    }
    differences
}

pub(super) fn of_annotation(
    key: &str,
    planned: NodeMetadata<'_>,
    live: &LiveNode,
) -> Option<Difference> {
    let (expected, found) = (
        planned.annotations.get(key),
        live.metadata.annotations.get(key),
    );
    if expected == found {
        return None;
    }
    Some(Difference::Annotation {
        node: live.metadata.name.clone(),
        key: key.into(),
        expected: expected.cloned(),
        found: found.cloned(),
    })
}

pub(super) fn of_label(
    key: &str,
    planned: NodeMetadata<'_>,
    live: &LiveNode,
) -> Option<Difference> {
    let (expected, found) = (planned.labels.get(key), live.metadata.labels.get(key));
    if expected == found {
        return None;
    }
    Some(Difference::Label {
        node: live.metadata.name.clone(),
        key: key.into(),
        expected: expected.cloned(),
        found: found.cloned(),
    })
}

pub(super) fn of_taint(taint: &Taint, is_wanted: bool, live: &LiveNode) -> Option<Difference> {
    let expected = if is_wanted { Some(taint) } else { None };
    let found = live
        .taints()
        .find(|live| live.identity() == taint.identity());
    if expected == found {
        return None;
    }
    Some(Difference::Taint {
        node: live.metadata.name.clone(),
        expected: expected.cloned(),
        found: found.cloned(),
    })
}

/// Compares allocatable amounts. `dropped` are the names that the node was given and the topology no longer has.
pub(super) fn of_resources(
    wanted: &BTreeMap<String, String>,
    dropped: &[&str],
    live: &LiveNode,
) -> Vec<Difference> {
    let mut differences = Vec::new();
    for name in wanted
        .keys()
        .map(String::as_str)
        .chain(dropped.iter().copied())
    {
        let expected = wanted.get(name);
        let mut found = live.status.allocatable.get(name);
        // An extended resource is set in the capacity, which the kubelet copies only some seconds later.
        if is_extended(name) && amount(found) == amount(expected) {
            found = live.status.capacity.get(name);
        }
        if amount(found) != amount(expected) {
            let node = live.metadata.name.clone();
            differences.push(Difference::Resource {
                node,
                name: name.into(),
                expected: expected.cloned(),
                found: found.cloned(),
            });
        }
    }
    differences
}

fn amount(text: Option<&String>) -> Option<Quantity> {
    Quantity::parse(text?)
}

/// Finds the labels, taints and annotations that the topology has dropped or gained since `earlier`.
pub(super) fn edited_since(
    earlier: &PoolMetadata,
    planned: NodeMetadata<'_>,
    live: &LiveNode,
) -> Vec<Difference> {
    let mut differences = Vec::new();
    let dropped = earlier
        .labels
        .iter()
        .filter(|key| !planned.labels.contains_key(*key));
    for key in dropped.chain(
        planned
            .labels
            .keys()
            .filter(|key| !earlier.labels.contains(*key)),
    ) {
        differences.extend(of_label(key, planned, live));
    }
    for key in earlier
        .annotations
        .iter()
        .filter(|key| !planned.annotations.contains_key(*key))
    {
        differences.extend(of_annotation(key, planned, live));
    }
    let is_planned = |taint: &Taint| {
        planned
            .taints
            .iter()
            .any(|other| other.identity() == taint.identity())
    };
    for dropped in earlier.taints.iter().filter(|taint| !is_planned(taint)) {
        differences.extend(of_taint(dropped, false, live));
    }
    for gained in planned
        .taints
        .iter()
        .filter(|taint| !earlier.taints.contains(taint))
    {
        differences.extend(of_taint(gained, true, live));
    }
    differences
}
