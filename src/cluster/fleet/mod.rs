//! Simulated nodes: how the cluster's differ from the plan's.

mod manager;
mod object;
mod ranges;

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

pub(super) use self::manager::ManagerFlags;
pub(super) use self::object::NodeMaker;
use super::live::LiveNode;
use super::matching;
use crate::base::difference::Difference;
use crate::base::k8s::kwok;
use crate::compile::plan::{Plan, SimulatedNode};
use crate::compile::record::PoolMetadata;

/// What we gave a Node, kept on it. The name tells it from a copy that someone else has made.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Made {
    name: String,
    marks: PoolMetadata,
    resources: Vec<String>,
}

impl Made {
    fn annotation(node: &SimulatedNode) -> String {
        let mut made = Self {
            name: node.name.clone(),
            resources: node.resources.keys().cloned().collect(),
            ..Self::default()
        };
        made.marks.add(node.metadata());
        serde_json::to_string(&made).unwrap_or_default()
    }

    fn of(live: &LiveNode) -> Option<Self> {
        let made: Self = serde_json::from_str(live.metadata.annotations.get(kwok::MADE)?).ok()?;
        (made.name == live.metadata.name && live.container().is_none()).then_some(made)
    }
}

pub(super) fn names_of_ours(nodes: &[LiveNode]) -> HashSet<&str> {
    nodes
        .iter()
        .filter(|live| Made::of(live).is_some())
        .map(|live| live.metadata.name.as_str())
        .collect()
}

/// A node of the plan that we have made.
pub(super) struct Kept<'a> {
    pub planned: &'a SimulatedNode,
    pub live: &'a LiveNode,
    pub marks: Vec<Difference>,
    /// Taints that it was given and someone has taken off.
    pub removed_taints: Vec<Difference>,
    pub resources: Vec<Difference>,
}

#[derive(Default)]
pub(super) struct Fleet<'a> {
    pub kept: Vec<Kept<'a>>,
    pub missing: Vec<&'a SimulatedNode>,
    /// Ours, and no longer in the plan.
    pub extra: Vec<&'a str>,
    /// Names of the plan that someone else's Nodes have.
    pub taken: Vec<&'a str>,
}

impl<'a> Fleet<'a> {
    pub fn new(plan: &'a Plan, nodes: &'a [LiveNode]) -> Self {
        let by_name: HashMap<&str, &LiveNode> = nodes
            .iter()
            .map(|node| (node.metadata.name.as_str(), node))
            .collect();
        let mut fleet = Self::default();
        for planned in &plan.simulated {
            match by_name
                .get(planned.name.as_str())
                .map(|live| (live, Made::of(live)))
            {
                Some((live, Some(made))) => fleet.kept.push(Kept::new(planned, live, &made)),
                Some((_, None)) => fleet.taken.push(&planned.name),
                None => fleet.missing.push(planned),
            }
        }
        let wanted: HashSet<&str> = plan
            .simulated
            .iter()
            .map(|node| node.name.as_str())
            .collect();
        fleet.extra = names_of_ours(nodes).difference(&wanted).copied().collect();
        fleet.extra.sort_by_key(|name| (name.len(), *name));
        fleet
    }

    pub fn differences(self) -> Vec<Difference> {
        let missing = self
            .missing
            .iter()
            .map(|node| node.name.as_str())
            .chain(self.taken);
        let missing = missing.map(|name| Difference::MissingNode {
            node: name.into(),
            simulated: true,
        });
        let extra = self.extra.iter().map(|name| Difference::ExtraNode {
            node: (*name).into(),
            simulated: true,
        });
        let changed = self
            .kept
            .into_iter()
            .flat_map(|kept| [kept.marks, kept.removed_taints, kept.resources].concat());
        missing.chain(extra).chain(changed).collect()
    }
}

impl<'a> Kept<'a> {
    fn new(planned: &'a SimulatedNode, live: &'a LiveNode, made: &Made) -> Self {
        let wanted = planned.metadata();
        let mut marks = matching::edited_since(&made.marks, wanted, live);
        let labels = planned
            .labels
            .keys()
            .filter_map(|key| matching::of_label(key, wanted, live));
        let annotations = planned
            .annotations
            .keys()
            .filter_map(|key| matching::of_annotation(key, wanted, live));
        // Without KWOK's taint ordinary pods would land here, so its removal is never taken to be on purpose.
        let guard = planned
            .taints
            .iter()
            .filter(|taint| **taint == kwok::taint());
        for difference in labels
            .chain(annotations)
            .chain(guard.filter_map(|taint| matching::of_taint(taint, true, live)))
        {
            if !marks.contains(&difference) {
                marks.push(difference);
            }
        }
        let taints = planned
            .taints
            .iter()
            .filter_map(|taint| matching::of_taint(taint, true, live));
        let removed_taints = taints
            .filter(|difference| !marks.contains(difference))
            .collect();
        let dropped = made
            .resources
            .iter()
            .map(String::as_str)
            .filter(|name| !planned.resources.contains_key(*name));
        let resources =
            matching::of_resources(&planned.resources, &dropped.collect::<Vec<_>>(), live);
        Self {
            planned,
            live,
            marks,
            removed_taints,
            resources,
        }
    }

    /// The Node as it should be, unless it is so already.
    pub fn mended(&self) -> Option<LiveNode> {
        let made = Made::annotation(self.planned);
        if self.marks.is_empty() && self.live.metadata.annotations.get(kwok::MADE) == Some(&made) {
            return None;
        }
        let mut node = self.live.mended(&self.marks);
        node.metadata.annotations.insert(kwok::MADE.into(), made);
        Some(node)
    }
}
