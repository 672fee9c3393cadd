//! The labels and taints that a node ends up with.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::taints::{TAINTS_PATH, listed_taint};
use crate::base::common::Role;
use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::flag_line::{Arrival, label_pairs, taint_items};
use crate::base::k8s::{
    Component, NODE_LABELS, REGISTER_WITH_TAINTS, Taint, Version, control_plane,
};
use crate::base::yaml::Value;

/// Returns a node's labels after kubeadm has run, without those that the kubelet detects itself.
pub(crate) fn labels(
    role: Role,
    registration: &Value,
    kubernetes: Version,
) -> BTreeMap<String, String> {
    let argument = Arrival::of(
        registration
            .str_at(&Component::Kubelet.arg_path(NODE_LABELS))
            .unwrap_or_default(),
    );
    let mut labels = BTreeMap::new();
    for (key, value) in label_pairs(&argument.value) {
        labels.insert(key.into(), value.into());
    }
    if role == Role::ControlPlane {
        for key in control_plane::labels(kubernetes) {
            labels.insert((*key).into(), String::new());
        }
    }
    labels
}

/// Returns a node's taints after kubeadm has run. Invalid ones are left out.
/// `in_kubelet_config` is the node's `registerWithTaints`.
pub(crate) fn taints(
    role: Role,
    registration: &Value,
    in_kubelet_config: Option<&Value>,
    kubernetes: Version,
) -> Vec<Traced<Taint>> {
    let listed = registration
        .at(&TAINTS_PATH)
        .filter(|list| !list.is_null())
        .map(taints_in_list);
    let from_flag = registration
        .at(&Component::Kubelet.arg_path(REGISTER_WITH_TAINTS))
        .map(taints_in_flag);
    let from_config = || in_kubelet_config.map(taints_in_list).unwrap_or_default();

    let all: Vec<Traced<Taint>> = if role == Role::ControlPlane {
        // kubeadm adds its list through the API, to what the kubelet registered with.
        let defaults = || {
            control_plane::taints(kubernetes)
                .map(|taint| Traced::new(taint, Origin::DEFAULT))
                .collect()
        };
        [
            listed.unwrap_or_else(defaults),
            from_flag.unwrap_or_else(from_config),
        ]
        .concat()
    } else {
        // kubeadm passes its list as the flag, unless the flag is given.
        from_flag
            .or(listed.filter(|list| !list.is_empty()))
            .unwrap_or_else(from_config)
    };
    let mut unique = IndexMap::new();
    for taint in all {
        unique
            .entry((taint.key.clone(), taint.effect))
            .or_insert(taint);
    }
    unique.into_values().collect()
}

fn taints_in_list(list: &Value) -> Vec<Traced<Taint>> {
    let mut taints = Vec::new();
    for item in list.items() {
        if let Ok(taint) = listed_taint(item) {
            taints.push(Traced::new(taint, item.origin));
        }
    }
    taints
}

fn taints_in_flag(flag: &Value) -> Vec<Traced<Taint>> {
    let argument = Arrival::of(flag.as_str().unwrap_or_default());
    let mut taints = Vec::new();
    for item in taint_items(&argument.value) {
        if let Ok(taint) = Taint::parse(item, false) {
            taints.push(Traced::new(taint, flag.origin));
        }
    }
    taints
}
