//! The settings that a running cluster cannot change, by their paths in the topology.

use serde_json::{Value as Json, json};

use crate::{
    kind::Effect,
    layout::{Layout, RawPatches},
    terms::Role,
};

pub(super) const POOL_ORDER: &str = "the order of pools";

pub(super) fn of(layout: &Layout, effect: &Effect<'_>) -> Vec<(String, String)> {
    let patches = |patches: &RawPatches| json!([patches.merge, patches.json]);
    // Containers are numbered by role.
    let order_of =
        |role| layout.pools.iter().filter(|pool| pool.role == role).map(|pool| &pool.name).collect::<Vec<_>>();
    let mut all = json!({
        "fastStart": layout.fast_start.then_some(true),
        "engine": {"network": layout.harness.network},
        "networking": layout.networking,
        "featureGates": layout.feature_gates,
        "runtimeConfig": layout.runtime_config,
        "kubeProxy": layout.kube_proxy.as_ref().map(|fields| fields.to_json()),
        "allNodes": {"kubelet": {"config": layout.kubelet.as_ref().map(|fields| fields.to_json())}},
        "kubeadmConfigPatches": patches(&layout.patches),
        "containerdConfigPatches": [layout.containerd_patches.merge, layout.containerd_patches.json],
        POOL_ORDER: [order_of(Role::ControlPlane), order_of(Role::Worker)],
    });
    all["networking"]["dnsDomain"] = json!(layout.networking.dns_domain);
    for stated in &layout.components {
        all[stated.component.field()] = json!({"args": stated.args, "mounts": stated.mounts});
    }
    all["apiServer"]["certSANs"] = json!(layout.cert_sans);
    all["etcd"]["dataDir"] = json!(layout.etcd_data_dir);
    for registry in &layout.registries {
        all["registries"][registry.host.as_str()] =
            json!({"mirrors": registry.mirrors, "skipVerify": registry.skip_verify});
    }

    let mut first_node = 0;
    let mut parts = std::collections::HashMap::new();
    for pool in &layout.pools {
        let node = effect.config.nodes.get(first_node);
        first_node += pool.nodes.len();
        let mut fields = json!({
            "role": pool.role,
            "count": pool.nodes.len(),
            "nodeName": pool.nodes.first().map(|node| &node.name),
            "image": pool.image,
            "ports": pool.nodes.iter().flat_map(|node| &node.ports).collect::<Vec<_>>(),
            "mounts": pool.mounts,
            "kubelet": {"args": pool.kubelet_args},
            "kubeadmConfigPatches": patches(&pool.patches),
        });
        fields["kubelet"]["config"] = json!(node.and_then(|node| Some(node.kubelet_patch.as_ref()?.to_json())));
        let earlier = parts.entry(pool.name.as_str()).and_modify(|earlier| *earlier += 1).or_insert(0);
        match earlier {
            0 => all["pools"][pool.name.as_str()] = fields,
            index => all["pools"][pool.name.as_str()][format!("node {index}")] = fields,
        }
        if pool.image.is_none() {
            all["kubernetesVersion or image"] = json!(node.map(|node| &node.image));
        }
    }
    let mut flat = Vec::new();
    flatten("", &all, &mut flat);
    flat
}

/// What is empty is left out, so that a later release may add fields.
fn flatten(path: &str, value: &Json, flat: &mut Vec<(String, String)>) {
    match value {
        Json::Null => {}
        Json::Object(fields) => {
            for (key, value) in fields {
                flatten(&if path.is_empty() { key.clone() } else { format!("{path}.{key}") }, value, flat);
            }
        }
        Json::Array(items) if items.is_empty() && path != "networking.dnsSearch" => {}
        other => flat.push((path.into(), other.to_string())),
    }
}
