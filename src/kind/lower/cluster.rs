//! The cluster-wide patches. A patch replaces kind's own lists and flags, so it repeats them.

use crate::base::common::Mount;
use crate::base::diagnostic::Traced;
use crate::base::k8s::{Component, Document};
use crate::kind::{Config, Patch};
use crate::kubeadm::list_flags::repeat_items;
use crate::kubeadm::{ClusterPatch, prepend_cert_sans};
use crate::topology::layout::Layout;

/// Adds the cluster-wide patches, and returns the mounts that every control plane needs.
pub(super) fn add_patches(layout: &Layout, config: &mut Config) -> Vec<Traced<Mount>> {
    let ClusterPatch {
        mut body, mounts, ..
    } = ClusterPatch::new(layout);
    let gates: Vec<String> = config
        .feature_gates
        .iter()
        .map(|(gate, on)| format!("{}={on}", **gate))
        .collect();
    for component in Component::CONTROL_PLANE {
        repeat_items(body.at_mut(&component.arg_path("feature-gates")), &gates);
    }
    let apis: Vec<String> = config
        .runtime_config
        .iter()
        .map(|(api, on)| format!("{}={on}", **api))
        .collect();
    repeat_items(
        body.at_mut(&Component::ApiServer.arg_path("runtime-config")),
        &apis,
    );

    if let Some(names) = body.at_mut(&["apiServer", "certSANs"]) {
        prepend_cert_sans(
            names,
            &["localhost", config.networking.api_address()],
            names.origin,
        );
    }

    if !body.is_null() {
        config
            .patches
            .push(Patch::generated(Document::Cluster, body));
    }
    for (document, body) in [
        (Document::KubeProxy, &layout.kube_proxy),
        (Document::Kubelet, &layout.kubelet),
    ] {
        if let Some(body) = body {
            config
                .patches
                .push(Patch::generated(document, body.clone()));
        }
    }
    mounts
}
