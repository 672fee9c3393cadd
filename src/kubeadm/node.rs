//! One node's patch for `InitConfiguration` or `JoinConfiguration`. The fields that it sets are the
//! same in both.

use super::patch::{set_arg, text};
use super::taints::taint_value;
use super::{DesiredNode, TAINTS_PATH};
use crate::base::common::Role;
use crate::base::diagnostic::Origin;
use crate::base::k8s::{Component, NODE_LABELS, Version, control_plane, label};
use crate::base::yaml::Value;
use crate::topology::layout::{NodePool, PoolNode};

/// Where a node has the patches for its own kubelet config.
pub(crate) const PATCHES_FOLDER: &str = "/etc/kind-config/patches";
/// The name of the file there, from which kubeadm reads its target and its type.
pub(crate) const KUBELET_PATCH_FILE: &str = "kubeletconfiguration+merge.yaml";

pub(crate) struct Registration<'a> {
    pub pool: &'a NodePool,
    pub node: &'a PoolNode,
    /// The labels and taints to ask kubeadm for.
    pub desired: &'a DesiredNode,
    pub kubernetes: Version,
    /// The setting that gave the node a [`PATCHES_FOLDER`], if it has one.
    pub kubelet_patch: Option<Origin>,
}

impl Registration<'_> {
    /// Returns the patch, which is an empty map if kubeadm's defaults will do.
    pub fn patch(&self) -> Value {
        let mut patch = Value::empty_map(self.pool.name.origin);
        if let Some(name) = &self.node.name {
            patch.set(&["nodeRegistration", "name"], text(name));
        }
        if let Some(labels) = self.labels() {
            patch.set(&Component::Kubelet.arg_path(NODE_LABELS), labels);
        }
        for (name, value) in &self.pool.kubelet_args {
            set_arg(&mut patch, Component::Kubelet, name, text(value));
        }
        if let Some(taints) = self.taints() {
            patch.set(&TAINTS_PATH, taints);
        }
        if let Some(origin) = self.kubelet_patch {
            patch.set(
                &["patches", "directory"],
                Value::text(PATCHES_FOLDER, origin),
            );
        }
        patch
    }

    /// Returns the `node-labels` argument: the labels that a kubelet may set, sorted.
    fn labels(&self) -> Option<Value> {
        let allowed = self
            .desired
            .labels
            .iter()
            .filter(|(key, _)| label::kubelet_may_set(key));
        let pairs: Vec<String> = allowed
            .map(|(key, value)| format!("{key}={}", **value))
            .collect();
        if pairs.is_empty() {
            return None;
        }
        Some(Value::text(
            pairs.join(","),
            self.pool.name.origin.derived(),
        ))
    }

    /// Returns the list of taints. It replaces kubeadm's defaults, so it repeats those that stay.
    fn taints(&self) -> Option<Value> {
        let (own, origin) = (&self.desired.taints, self.pool.name.origin);
        let mut defaults = Vec::new();
        if self.pool.role == Role::ControlPlane {
            defaults.extend(control_plane::taints(self.kubernetes));
        }
        if self.desired.absent_taints.is_empty() && own.iter().all(|taint| defaults.contains(taint))
        {
            return None;
        }
        defaults.retain(|default| {
            !self.desired.absent_taints.contains(default)
                && own
                    .iter()
                    .all(|taint| taint.identity() != default.identity())
        });
        let kept = defaults.iter().map(|default| taint_value(default, origin));
        Some(Value::list(
            kept.chain(own.iter().map(|taint| taint_value(taint, taint.origin))),
            origin.derived(),
        ))
    }
}
