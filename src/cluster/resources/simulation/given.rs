//! The annotation in which a simulated Node keeps what we gave it.

use serde::{Deserialize, Serialize};

use crate::base::k8s::kwok;
use crate::cluster::clients::node::LiveNode;
use crate::compile::plan::SimulatedNode;
use crate::compile::record::PoolMetadata;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Given {
    /// The Node's name, which tells it from a copy that someone else has made.
    name: String,
    #[serde(rename = "marks")]
    pub metadata: PoolMetadata,
    pub resources: Vec<String>,
}

impl Given {
    pub fn annotation(node: &SimulatedNode) -> String {
        let mut given = Self {
            name: node.name.clone(),
            resources: node.resources.keys().cloned().collect(),
            ..Self::default()
        };
        given.metadata.add(node.metadata());
        serde_json::to_string(&given).unwrap_or_default()
    }

    /// Reads the annotation of a Node that we made.
    pub fn of(live: &LiveNode) -> Option<Self> {
        let given: Self = serde_json::from_str(live.metadata.annotations.get(kwok::MADE)?).ok()?;
        if given.name == live.metadata.name && live.container().is_none() {
            Some(given)
        } else {
            None
        }
    }
}

pub(in crate::cluster) fn is_our_simulated_node(live: &LiveNode) -> bool {
    Given::of(live).is_some()
}
