#![no_main]

use kind_config::Topology;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for pool in [
        json!({"count": 2, "ports": [text]}),
        json!({"mounts": [text]}),
        json!({"taints": [text]}),
        json!({"labels": {text: text}}),
        json!({"kubelet": {"args": {"v": text}}}),
    ] {
        kind_config_fuzz::generate(Topology::from_yaml(&json!({"pools": {"w": pool}}).to_string()));
    }
});
