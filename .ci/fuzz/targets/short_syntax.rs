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
        json!({"resources": {"memory": text, text: 1}}),
        json!({"simulated": true, "count": 2, "nodeName": text, "annotations": {"a": text}}),
        json!({"sysctls": {text: text}, "image": text}),
    ] {
        kind_config_fuzz::generate(Topology::from_yaml(&json!({"pools": {"w": pool}}).to_string()));
    }
    for topology in [
        json!({"loadImages": [text], "localRegistry": text}),
        json!({"setup": [{"run": text}, {"wait": text, "timeout": text}]}),
        json!({"apiServer": {"args": {"service-node-port-range": text, "runtime-config": text}}}),
    ] {
        kind_config_fuzz::generate(Topology::from_yaml(&topology.to_string()));
    }
});
