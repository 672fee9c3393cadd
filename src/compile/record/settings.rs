//! The settings that a running cluster cannot change, by their paths in the topology.

use serde_json::{Value as Json, json};

use crate::kind::EffectiveConfig;
use crate::topology::layout::{Layout, RawPatches};

/// All but those of pools.
pub(super) fn of(layout: &Layout, effect: &EffectiveConfig<'_>) -> Vec<(String, String)> {
    let mut all = json!({
        "fastStart": layout.fast_start.then_some(true),
        "fastFailover": layout.fast_failover.then_some(true),
        "engine": {"network": layout.provisioning.network},
        "networking": layout.networking,
        "featureGates": layout.feature_gates,
        "runtimeConfig": layout.runtime_config,
        "kubeProxy": layout.kube_proxy.as_ref().map(|fields| fields.to_json()),
        "allNodes": {"kubelet": {"config": layout.kubelet.as_ref().map(|fields| fields.to_json())}},
        "kubeadmConfigPatches": patches(&layout.patches),
        "containerdConfigPatches": [layout.containerd_patches.merge, layout.containerd_patches.json],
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
    for pool in &layout.pools {
        if pool.image.is_none() {
            all["kubernetesVersion or image"] =
                json!(effect.config.nodes.get(first_node).map(|node| &node.image));
        }
        first_node += pool.nodes.len();
    }
    let mut flat = Vec::new();
    flatten("", &all, &mut flat);
    flat
}

pub(super) fn patches(patches: &RawPatches) -> Json {
    json!([patches.merge, patches.json])
}

/// What is empty is left out, so that a later release may add fields.
pub(super) fn flatten(path: &str, value: &Json, flat: &mut Vec<(String, String)>) {
    match value {
        Json::Null => {}
        Json::Object(fields) => {
            for (key, value) in fields {
                flatten(
                    &if path.is_empty() {
                        key.clone()
                    } else {
                        format!("{path}.{key}")
                    },
                    value,
                    flat,
                );
            }
        }
        Json::Array(items) if items.is_empty() && path != "networking.dnsSearch" => {}
        other => flat.push((path.into(), other.to_string())),
    }
}
