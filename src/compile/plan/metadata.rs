use std::collections::BTreeMap;

use super::{PlannedNode, SimulatedNode};
use crate::base::k8s::Taint;

/// The name, labels, taints and annotations of a real or a simulated node.
#[derive(Clone, Copy)]
pub(crate) struct NodeMetadata<'a> {
    pub name: &'a str,
    pub pool: Option<&'a str>,
    pub labels: &'a BTreeMap<String, String>,
    pub taints: &'a [Taint],
    pub annotations: &'a BTreeMap<String, String>,
}

impl PlannedNode {
    pub(crate) fn metadata(&self) -> NodeMetadata<'_> {
        let Self {
            name,
            labels,
            taints,
            annotations,
            ..
        } = self;
        NodeMetadata {
            name,
            pool: self.pool.as_deref(),
            labels,
            taints,
            annotations,
        }
    }
}

impl SimulatedNode {
    pub(crate) fn metadata(&self) -> NodeMetadata<'_> {
        let Self {
            name,
            labels,
            taints,
            annotations,
            ..
        } = self;
        NodeMetadata {
            name,
            pool: Some(&self.pool),
            labels,
            taints,
            annotations,
        }
    }
}
