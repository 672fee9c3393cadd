#![no_main]

use kind_config::Topology;
use serde_json::{Value, json};

// The first character chooses the field, and the rest is its text.
libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut characters = input.chars();
    let Some(choice) = characters.next() else {
        return;
    };
    let text = characters.as_str();
    let pool = |fields: Value| json!({"pools": {"w": fields}});
    let topologies = [
        pool(json!({"count": 2, "ports": [text]})),
        pool(json!({"mounts": [text]})),
        pool(json!({"taints": [text]})),
        pool(json!({"labels": {text: text}})),
        pool(json!({"kubelet": {"args": {"provider-id": text}}})),
        pool(
            json!({"kubelet": {"args": {"eviction-hard": text, "reserved-cpus": text, "sync-frequency": text}}}),
        ),
        pool(json!({"resources": {"memory": text}})),
        pool(json!({"resources": {text: 1}})),
        pool(json!({"simulated": true, "count": 2, "nodeName": text, "annotations": {"a": text}})),
        pool(json!({"sysctls": {text: text}})),
        pool(json!({"image": text})),
        json!({"loadImages": [text]}),
        json!({"localRegistry": text}),
        json!({"setup": [{"run": [text]}, {"exec": [text]}, {"apply": text}]}),
        json!({"setup": [{"wait": text}, {"wait": {"resource": "pods", "for": text, "timeout": text}}]}),
        json!({"registries": {text: {}}}),
        json!({"engine": {"network": {"subnets": [text]}}}),
        json!({"name": text}),
        json!({"apiServer": {"args": {"service-node-port-range": text, "runtime-config": text}}}),
    ];
    kind_config_fuzz::generate(Topology::from_yaml(
        &topologies[choice as usize % topologies.len()].to_string(),
    ));
});
