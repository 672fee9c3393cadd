#![no_main]

use kind_config::Topology;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for pool in [
        json!({"count": 2, "ports": [text]}),
        json!({"mounts": [text]}),
        json!({"taints": [text]}),
        json!({"labels": {text: text}}),
        json!({"kubelet": {"args": {"provider-id": text}}}),
        json!({"kubelet": {"args": {"eviction-hard": text, "reserved-cpus": text, "sync-frequency": text}}}),
        json!({"resources": {"memory": text}}),
        json!({"resources": {text: 1}}),
        json!({"simulated": true, "count": 2, "nodeName": text, "annotations": {"a": text}}),
        json!({"sysctls": {text: text}}),
        json!({"image": text}),
    ] {
        kind_config_fuzz::generate(Topology::from_yaml(&json!({"pools": {"w": pool}}).to_string()));
    }
    for topology in [
        json!({"loadImages": [text]}),
        json!({"localRegistry": text}),
        json!({"setup": [{"run": [text]}, {"exec": [text]}, {"apply": text}]}),
        json!({"setup": [{"wait": text}, {"wait": {"resource": "pods", "for": text, "timeout": text}}]}),
        json!({"registries": {text: {}}}),
        json!({"engine": {"network": {"subnets": [text]}}}),
        json!({"name": text}),
        json!({"apiServer": {"args": {"service-node-port-range": text, "runtime-config": text}}}),
    ] {
        kind_config_fuzz::generate(Topology::from_yaml(&topology.to_string()));
    }
});
