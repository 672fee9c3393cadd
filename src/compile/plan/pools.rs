//! The node selector and tolerations that put a pod on a pool.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use super::NodeMetadata;
use crate::base::collect::CollectMap;
use crate::base::k8s::{Taint, TaintEffect};

/// A pool's nodes, and the parts of a pod's spec that put it on them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlannedPool {
    /// The pool's name.
    #[serde(skip)]
    pub name: String,
    /// The names of its Node objects.
    pub nodes: Vec<String>,
    /// Labels that its nodes have and no others do, if there are any.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// A toleration for each of its taints.
    pub tolerations: Vec<Toleration>,
}

/// Serializes as an item of a pod's `tolerations`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Toleration {
    /// The taint's key.
    pub key: String,
    /// `Equal`, or `Exists` for a taint with no value.
    pub operator: &'static str,
    /// The taint's value.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub value: String,
    /// The taint's effect.
    pub effect: TaintEffect,
}

impl From<&Taint> for Toleration {
    fn from(taint: &Taint) -> Self {
        let operator = if taint.value.is_empty() {
            "Exists"
        } else {
            "Equal"
        };
        Self {
            key: taint.key.clone(),
            operator,
            value: taint.value.clone(),
            effect: taint.effect,
        }
    }
}

type Label<'a> = (&'a String, &'a String);
type NodesByLabel<'a> = HashMap<Label<'a>, Vec<&'a NodeMetadata<'a>>>;

pub(crate) fn of(nodes: &[NodeMetadata<'_>], pool_label: Option<&str>) -> Vec<PlannedPool> {
    let nodes_by_label = LazyCell::new(|| {
        let mut nodes_by_label = NodesByLabel::new();
        for node in nodes {
            for label in node.labels {
                nodes_by_label.entry(label).or_default().push(node);
            }
        }
        nodes_by_label
    });
    let mut pools = Vec::new();
    for members in nodes.chunk_by(|one, next| one.pool == next.pool) {
        let Some(name) = members.first().and_then(|node| node.pool) else {
            continue;
        };
        let taints: IndexSet<&Taint> = members.iter().flat_map(|node| node.taints).collect();
        pools.push(PlannedPool {
            name: name.into(),
            nodes: members.iter().map(|node| node.name.into()).collect(),
            node_selector: match pool_label {
                Some(key) => Some(BTreeMap::from([(key.into(), name.into())])),
                None => selector(members, &nodes_by_label),
            },
            tolerations: taints.into_iter().map(Toleration::from).collect(),
        });
    }
    pools
}

/// Finds a selector for exactly these nodes: their rarest shared label if that is enough, or else
/// all their shared labels.
fn selector(
    members: &[NodeMetadata<'_>],
    nodes_by_label: &NodesByLabel<'_>,
) -> Option<BTreeMap<String, String>> {
    let has =
        |node: &NodeMetadata<'_>, (key, value): &Label<'_>| node.labels.get(*key) == Some(value);
    let first = members.first()?;
    let shared: Vec<Label<'_>> = first
        .labels
        .iter()
        .filter(|label| members.iter().all(|node| has(node, label)))
        .collect();
    let (rarest, candidates) = shared
        .iter()
        .filter_map(|label| Some((*label, nodes_by_label.get(label)?)))
        .min_by_key(|(_, nodes)| nodes.len())?;
    let chosen = if candidates.len() == members.len() {
        vec![rarest]
    } else {
        shared
    };
    let selects_other_pools = candidates
        .iter()
        .any(|node| node.pool != first.pool && chosen.iter().all(|label| has(node, label)));
    if selects_other_pools {
        return None;
    }
    let labels = chosen
        .into_iter()
        .map(|(key, value)| (key.clone(), value.clone()));
    Some(labels.collect_map())
}

pub(crate) fn by_name<S: Serializer>(
    pools: &[PlannedPool],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pools.iter().map(|pool| (&pool.name, pool)))
}
