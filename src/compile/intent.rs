//! What a topology says of one node, whether or not a kind config can say it.

use std::collections::BTreeMap;

use crate::{diagnostic::Traced, k8s::Taint};

#[derive(Clone, Debug, Default)]
pub(crate) struct Intent {
    pub pool: String,
    /// The key of the label that names the pool, if there is one.
    pub pool_label: Option<String>,
    /// Each value stands where its key was written.
    pub labels: BTreeMap<String, Traced<String>>,
    /// Keys of kubeadm's labels that the topology turns off.
    pub absent_labels: Vec<Traced<String>>,
    pub taints: Vec<Traced<Taint>>,
    /// kubeadm's taints that the topology turns off.
    pub absent_taints: Vec<Taint>,
}
