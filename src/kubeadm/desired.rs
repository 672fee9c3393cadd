//! The desired state of one node, including the parts that no kind config can express.

use std::collections::BTreeMap;

use crate::base::diagnostic::Traced;
use crate::base::k8s::{Taint, Version, control_plane};
use crate::topology::layout::{Amounts, LabelValues, NodePool, PoolNode};

#[derive(Clone, Debug, Default)]
pub(crate) struct DesiredNode {
    pub pool: String,
    pub labels: LabelValues,
    /// Keys of kubeadm's labels that the topology turns off.
    pub absent_labels: Vec<Traced<String>>,
    pub taints: Vec<Traced<Taint>>,
    /// kubeadm's taints that the topology turns off.
    pub absent_taints: Vec<Taint>,
    pub annotations: BTreeMap<String, String>,
    pub sysctls: BTreeMap<String, String>,
    pub resources: Amounts,
}

impl DesiredNode {
    pub fn new(pool: &NodePool, node: &PoolNode, kubernetes: Version) -> Self {
        let mut desired = Self {
            pool: pool.name.value.clone(),
            labels: pool.labels.clone(),
            absent_labels: pool.absent_labels.clone(),
            taints: pool.taints.clone(),
            absent_taints: Vec::new(),
            annotations: pool.annotations.clone(),
            sysctls: pool.sysctls.clone(),
            resources: pool.resources.clone(),
        };
        desired.labels.extend(node.labels.iter().cloned());
        let Some(schedulable) = pool.schedulable else {
            return desired;
        };
        let is_overridden = |default: &Taint| {
            pool.taints
                .iter()
                .any(|own| own.identity() == default.identity())
        };
        let defaults = control_plane::taints(kubernetes).filter(|default| !is_overridden(default));
        if *schedulable {
            desired.absent_taints = defaults.collect();
        } else {
            desired.taints.splice(
                0..0,
                defaults.map(|taint| Traced::new(taint, schedulable.origin)),
            );
        }
        desired
    }
}
