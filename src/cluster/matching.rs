//! Compares a running cluster with a plan, key by key.

use std::collections::{BTreeMap, HashMap};

use super::live::LiveNode;
use crate::base::difference::Difference;
use crate::base::k8s::{Quantity, Taint};
use crate::compile::plan::{NodeMetadata, Plan, PlannedNode};
use crate::compile::record::PoolMetadata;

/// A plan's nodes with their Node objects, and the nodes that only one side has.
pub(super) struct Matched<'a> {
    pub pairs: Vec<(&'a PlannedNode, &'a LiveNode)>,
    pub unmatched: Vec<Difference>,
}

impl<'a> Matched<'a> {
    pub(super) fn new(plan: &'a Plan, live: &'a [LiveNode]) -> Self {
        // A node whose provider ID was patched away is known by its name alone.
        let by_container: HashMap<&str, &LiveNode> = live
            .iter()
            .filter_map(|node| Some((node.container()?, node)))
            .collect();
        let mut by_name: HashMap<&str, &LiveNode> = live
            .iter()
            .map(|node| (node.metadata.name.as_str(), node))
            .collect();
        let (mut pairs, mut unmatched) = (Vec::new(), Vec::new());
        for planned in &plan.nodes {
            let found = by_container.get(planned.container.as_str()).or(by_name
                .get(planned.name.as_str())
                .filter(|node| node.container().is_none()));
            match found
                .copied()
                .filter(|node| node.metadata.name == planned.name)
            {
                Some(node) => pairs.extend(
                    by_name
                        .remove(planned.name.as_str())
                        .map(|_| (planned, node)),
                ),
                None => unmatched.push(Difference::MissingNode {
                    node: planned.name.clone(),
                    simulated: false,
                }),
            }
        }
        // A Node that kind did not make, such as a simulator's, is not ours to judge.
        let extra = live.iter().filter(|node| {
            node.container().is_some() && by_name.contains_key(node.metadata.name.as_str())
        });
        unmatched.extend(extra.map(|node| Difference::ExtraNode {
            node: node.metadata.name.clone(),
            simulated: false,
        }));
        Self { pairs, unmatched }
    }

    pub(super) fn differences(self) -> Vec<Difference> {
        self.unmatched
            .into_iter()
            .chain(
                self.pairs
                    .into_iter()
                    .flat_map(|(planned, live)| of_node(planned, live)),
            )
            .collect()
    }
}

/// Looks only at what the topology states or turns off.
pub(super) fn of_node(planned: &PlannedNode, live: &LiveNode) -> Vec<Difference> {
    let stated = &planned.spec;
    let labels = stated
        .label_keys
        .iter()
        .chain(&stated.absent_labels)
        .filter_map(|key| of_label(key, planned.metadata(), live));
    let wanted = stated
        .taints
        .iter()
        .filter_map(|taint| of_taint(taint, true, live));
    let unwanted = stated
        .absent_taints
        .iter()
        .filter_map(|taint| of_taint(taint, false, live));
    let annotations = planned
        .annotations
        .keys()
        .filter_map(|key| of_annotation(key, planned.metadata(), live));
    labels
        .chain(wanted)
        .chain(unwanted)
        .chain(annotations)
        .collect()
}

pub(super) fn of_annotation(
    key: &str,
    planned: NodeMetadata<'_>,
    live: &LiveNode,
) -> Option<Difference> {
    let (expected, found) = (
        planned.annotations.get(key).cloned(),
        live.metadata.annotations.get(key).cloned(),
    );
    (expected != found).then(|| Difference::Annotation {
        node: live.metadata.name.clone(),
        key: key.into(),
        expected,
        found,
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
    let (expected, found) = (
        is_wanted.then_some(taint),
        live.taints()
            .find(|live| live.identity() == taint.identity()),
    );
    if expected == found {
        return None;
    }
    Some(Difference::Taint {
        node: live.metadata.name.clone(),
        expected: expected.cloned(),
        found: found.cloned(),
    })
}

/// `dropped` are the names that the node was given and the topology no longer states.
pub(super) fn of_resources(
    stated: &BTreeMap<String, String>,
    dropped: &[&str],
    live: &LiveNode,
) -> Vec<Difference> {
    let mut differences = Vec::new();
    for name in stated
        .keys()
        .map(String::as_str)
        .chain(dropped.iter().copied())
    {
        let (expected, found) = (stated.get(name), live.status.allocatable.get(name));
        if expected.and_then(|text| Quantity::parse(text))
            != found.and_then(|text| Quantity::parse(text))
        {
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

/// What the topology has dropped or gained since it last gave the pool its marks.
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
