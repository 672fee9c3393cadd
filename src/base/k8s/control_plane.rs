//! The labels and taints that kubeadm gives a control plane, before and after `master` was renamed.

use super::{Milestone, Taint, TaintEffect, Version};

pub(crate) const ROLE: &str = "node-role.kubernetes.io/control-plane";
pub(crate) const LEGACY_ROLE: &str = "node-role.kubernetes.io/master";
pub(crate) const EXCLUDE_FROM_LOAD_BALANCERS: &str =
    "node.kubernetes.io/exclude-from-external-load-balancers";

/// Returns the keys of kubeadm's labels. Their values are empty.
pub(crate) fn labels(version: Version) -> &'static [&'static str] {
    if version.has(Milestone::DropsMasterLabel) {
        &[ROLE, EXCLUDE_FROM_LOAD_BALANCERS]
    } else {
        &[ROLE, LEGACY_ROLE, EXCLUDE_FROM_LOAD_BALANCERS]
    }
}

pub(crate) fn taint_keys(version: Version) -> &'static [&'static str] {
    if version.has(Milestone::DropsMasterTaint) {
        &[ROLE]
    } else if version.has(Milestone::HasControlPlaneTaint) {
        &[LEGACY_ROLE, ROLE]
    } else {
        &[LEGACY_ROLE]
    }
}

pub(crate) fn taints(version: Version) -> impl Iterator<Item = Taint> {
    taint_keys(version).iter().map(|key| Taint {
        key: (*key).into(),
        value: String::new(),
        effect: TaintEffect::NoSchedule,
    })
}
