//! How the cluster's simulated nodes differ from the plan's.

use std::collections::{HashMap, HashSet};

use super::given::Given;
use crate::base::difference::Difference;
use crate::base::k8s::kwok;
use crate::cluster::clients::node::LiveNode;
use crate::cluster::resources::matching;
use crate::compile::plan::{Plan, SimulatedNode};

/// A node of the plan that we have made.
pub(super) struct Existing<'a> {
    pub planned: &'a SimulatedNode,
    pub live: &'a LiveNode,
    /// The differences in labels, annotations and taints that are to be corrected.
    pub metadata: Vec<Difference>,
    /// The taints that someone has taken off, and that are left off.
    pub removed_taints: Vec<Difference>,
    pub resources: Vec<Difference>,
}

#[derive(Default)]
pub(super) struct Comparison<'a> {
    pub existing: Vec<Existing<'a>>,
    pub missing: Vec<&'a SimulatedNode>,
    /// The names of our Nodes that are no longer in the plan.
    pub extra: Vec<&'a str>,
    /// The names of the plan that someone else's Nodes have.
    pub taken: Vec<&'a str>,
}

impl<'a> Comparison<'a> {
    pub fn new(plan: &'a Plan, nodes: &'a [LiveNode], restores_taints: bool) -> Self {
        let by_name: HashMap<&str, &LiveNode> = nodes
            .iter()
            .map(|node| (node.metadata.name.as_str(), node))
            .collect();
        let mut comparison = Self::default();
        for planned in &plan.simulated {
            let Some(live) = by_name.get(planned.name.as_str()) else {
                comparison.missing.push(planned);
                continue;
            };
            match Given::of(live) {
                Some(given) => {
                    comparison
                        .existing
                        .push(Existing::new(planned, live, &given, restores_taints));
                }
                None => comparison.taken.push(&planned.name),
            }
        }
        let wanted: HashSet<&str> = plan
            .simulated
            .iter()
            .map(|node| node.name.as_str())
            .collect();
        for node in nodes {
            if !wanted.contains(node.metadata.name.as_str()) && Given::of(node).is_some() {
                comparison.extra.push(&node.metadata.name);
            }
        }
        comparison.extra.sort_by_key(|name| (name.len(), *name));
        comparison
    }
}

impl<'a> Existing<'a> {
    fn new(
        planned: &'a SimulatedNode,
        live: &'a LiveNode,
        given: &Given,
        restores_taints: bool,
    ) -> Self {
        let wanted = planned.metadata();
        let mut metadata = matching::edited_since(&given.metadata, wanted, live);
        let (mut unmet, mut removed_taints) = (Vec::new(), Vec::new());
        for key in planned.labels.keys() {
            unmet.extend(matching::of_label(key, wanted, live));
        }
        for key in planned.annotations.keys() {
            unmet.extend(matching::of_annotation(key, wanted, live));
        }
        for taint in &planned.taints {
            // Without KWOK's taint ordinary pods would land here, so its removal is never taken to be on purpose.
            let list = if restores_taints || *taint == kwok::taint() {
                &mut unmet
            } else {
                &mut removed_taints
            };
            list.extend(matching::of_taint(taint, true, live));
        }
        unmet.retain(|difference| !metadata.contains(difference));
        removed_taints.retain(|difference| !metadata.contains(difference));
        metadata.extend(unmet);

        let mut dropped: Vec<&str> = given.resources.iter().map(String::as_str).collect();
        dropped.retain(|name| !planned.resources.contains_key(*name));
        let resources = matching::of_resources(&planned.resources, &dropped, live);
        Self {
            planned,
            live,
            metadata,
            removed_taints,
            resources,
        }
    }

    /// Returns the Node as it should be, unless it is so already.
    pub fn corrected(&self) -> Option<LiveNode> {
        let given = Given::annotation(self.planned);
        if self.metadata.is_empty()
            && self.live.metadata.annotations.get(kwok::MADE) == Some(&given)
        {
            return None;
        }
        let mut node = self.live.corrected(&self.metadata);
        node.metadata.annotations.insert(kwok::MADE.into(), given);
        Some(node)
    }
}
