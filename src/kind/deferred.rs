//! The labels and taints that no kind config can give a node.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::EffectiveNode;
use crate::base::k8s::Taint;
use crate::kubeadm::DesiredNode;

/// Changes that need a running cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Deferred {
    /// Labels to set.
    pub labels: BTreeMap<String, String>,
    /// Keys of labels to remove.
    pub remove_labels: Vec<String>,
    /// Taints to add.
    pub taints: Vec<Taint>,
}

impl Deferred {
    /// Returns what the topology wants of a node and the config does not give it.
    pub(crate) fn new(effective: &EffectiveNode<'_>, desired: &DesiredNode) -> Self {
        let mut deferred = Self::default();
        for (key, value) in &desired.labels {
            if effective.labels.get(key) != Some(value) {
                deferred.labels.insert(key.clone(), value.value.clone());
            }
        }
        for key in &desired.absent_labels {
            if effective.labels.contains_key(key.as_str()) {
                deferred.remove_labels.push(key.value.clone());
            }
        }
        let present: HashSet<&Taint> = effective.taints.iter().map(|taint| &taint.value).collect();
        for taint in &desired.taints {
            if !present.contains(&taint.value) {
                deferred.taints.push(taint.value.clone());
            }
        }
        deferred
    }

    /// Whether there is nothing to change, because the kind config covers everything.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.remove_labels.is_empty() && self.taints.is_empty()
    }
}
