//! The settings of `fastStart`. docs/performance.md says what each saves and what it gives up.

use crate::base::common::Role;
use crate::base::diagnostic::Origin;
use crate::base::k8s::{Component, KubeadmApi};
use crate::base::yaml::Value;
use crate::topology::layout::Layout;

/// The controller manager's flags, each with whether it is only for a cluster with one control plane.
const FLAGS: [(&str, &str, bool); 4] = [
    // At its usual pace it signs `cluster-info` late, and each `kubeadm join` sleeps for 5 s.
    ("kube-api-qps", "500", false),
    ("kube-api-burst", "1000", false),
    // A node keeps its `not-ready` taint until the next of these rounds.
    ("node-monitor-period", "200ms", false),
    // It first asks for its lease before the API server is up, and then sleeps.
    ("leader-elect", "false", true),
];

/// The two ways to ask for ECDSA keys, by their paths in `ClusterConfiguration`.
pub(crate) const KEY_SETTINGS: [&str; 2] = ["featureGates.PublicKeysECDSA", "encryptionAlgorithm"];

/// A patch for `ClusterConfiguration`, and the one API version that it is for, if not for all.
pub(crate) type Tuning = (Option<KubeadmApi>, Value);

/// Whether `fastStart` sets this flag of the controller manager.
pub(crate) fn sets(flag: &str) -> bool {
    FLAGS.iter().any(|(name, ..)| *name == flag)
}

/// Returns the patches of `fastStart`, without the settings for whose dotted path `is_set` is true.
pub(crate) fn tunings(layout: &Layout, is_set: &dyn Fn(&str) -> bool) -> Vec<Tuning> {
    let control_planes = layout
        .pools
        .iter()
        .filter(|pool| pool.role == Role::ControlPlane);
    let has_several = control_planes.map(|pool| pool.nodes.len()).sum::<usize>() > 1;

    let mut flags = Value::default();
    for (name, value, needs_one_control_plane) in FLAGS {
        let path = Component::ControllerManager.arg_path(name);
        let is_safe = !(needs_one_control_plane && has_several);
        if is_safe && !is_set(&path.join(".")) {
            flags.set(&path, Value::text(value, Origin::DEFAULT));
        }
    }
    let mut tunings = Vec::new();
    if !flags.is_null() {
        tunings.push((None, flags));
    }
    if !KEY_SETTINGS.into_iter().any(is_set) {
        tunings.extend(KubeadmApi::ALL.map(|api| (Some(api), ecdsa_keys(api))));
    }
    tunings
}

fn ecdsa_keys(api: KubeadmApi) -> Value {
    let [gate, field] = KEY_SETTINGS;
    let (path, value) = if api >= KubeadmApi::V1beta4 {
        (field, "ECDSA-P256")
    } else {
        (gate, "true")
    };
    let mut body = Value::default();
    body.set(
        &path.split('.').collect::<Vec<_>>(),
        Value::plain(value, Origin::DEFAULT),
    );
    body
}
