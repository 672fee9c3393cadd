//! The labels and taints that a node ends up with.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::{ConfigNode, Release};
use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::flag_line::{Arrival, label_pairs, taint_items};
use crate::base::k8s::{Component, NODE_LABELS, REGISTER_WITH_TAINTS, Taint, control_plane};
use crate::base::yaml::Value;
use crate::kubeadm::{TAINTS_PATH, listed_taint};

/// Returns a node's labels after kubeadm has run, without those that the kubelet detects itself.
pub(super) fn labels(
    node: &ConfigNode,
    registration: &Value,
    release: Release,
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
    if node.is_control_plane() {
        for key in control_plane::labels(release.kubernetes) {
            labels.insert((*key).into(), String::new());
        }
    }
    labels
}

/// Returns a node's taints after kubeadm has run. Invalid ones are left out.
pub(super) fn taints(
    node: &ConfigNode,
    registration: &Value,
    kubelet: &Value,
    release: Release,
) -> Vec<Traced<Taint>> {
    let listed = registration
        .at(&TAINTS_PATH)
        .filter(|list| !list.is_null())
        .map(taints_in_list);
    let from_flag = registration
        .at(&Component::Kubelet.arg_path(REGISTER_WITH_TAINTS))
        .map(taints_in_flag);
    let from_config = || {
        let own = node
            .kubelet_patch
            .as_ref()
            .and_then(|patch| patch.get("registerWithTaints"));
        own.or(kubelet.get("registerWithTaints"))
            .map(taints_in_list)
            .unwrap_or_default()
    };

    let all: Vec<Traced<Taint>> = if node.is_control_plane() {
        // kubeadm adds its list through the API, to what the kubelet registered with.
        let defaults = || {
            control_plane::taints(release.kubernetes)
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
