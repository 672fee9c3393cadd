//! The JSON Schema and the reader agree.

use kind_config::{Options, Source};
use serde_json::Value;

use crate::support::{examples, root, yaml};

/// Whether the schema takes the text, and whether the reader does.
fn verdicts(source: Source, text: &str) -> (bool, bool) {
    let validator =
        jsonschema::validator_for(&serde_json::from_str(&kind_config::schema()).unwrap()).unwrap();
    (
        validator.is_valid(&yaml(text)),
        !kind_config::check(&[source], &Options::default()).has_errors(),
    )
}

#[test]
fn the_committed_schema_is_current() {
    let committed = std::fs::read_to_string(root().join("docs/topology.schema.json")).unwrap();
    assert!(
        committed == kind_config::schema(),
        "run `cargo run -- schema > docs/topology.schema.json`"
    );
}

#[test]
fn every_field_has_a_description() {
    let schema: Value = serde_json::from_str(&kind_config::schema()).unwrap();
    // The fields of upstream's documents come from a table that has only their types.
    let ours = schema["definitions"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| !name.ends_with("Fields"))
        .map(|(_, definition)| definition);
    let fields: Vec<_> = ours
        .chain([&schema])
        .filter_map(|object| object["properties"].as_object())
        .flatten()
        .collect();
    assert!(fields.len() > 50);
    for (name, field) in fields {
        assert!(field["description"].is_string(), "{name}");
    }
}

#[test]
fn both_take_the_examples() {
    for path in examples() {
        assert_eq!(
            verdicts(
                Source::read(&path),
                &std::fs::read_to_string(&path).unwrap()
            ),
            (true, true),
            "{}",
            path.display()
        );
    }
}

#[test]
fn both_take_what_is_loosely_typed() {
    for text in [
        "{apiVersion: kind-config/v1, kind: Topology, x-anything: [1], poolLabel: false, kindVersion: v0.31.0}",
        "pools: {a: '2', b: , c: '${N_:-1}', d: {role: Worker, count: '${N_:-1}', labels: {a: 1, b: true, c: , '${K_:-k}': v}}}",
        "pools: {a: {taints: ['a=:noschedule', {key: b, effect: NoExecute}], ports: [80, '[::1]::53/UDP', {containerPort: '80', protocol: tcp}]}}",
        "allNodes: {kubelet: {args: {--v: 2}, config: {maxPods: '5', failSwapOn: 'no', reservedSystemCPUs: 0, notYetKnown: 1}}}",
        "networking: {disableDefaultCNI: '${C_:-true}', ipFamily: '${F_:-dual}'}",
    ] {
        assert_eq!(
            verdicts(Source::new("file", text), text),
            (true, true),
            "{text}"
        );
    }
}

#[test]
fn both_refuse_wrong_files() {
    for text in [
        "poolz: {}",
        "apiVersion: kind-config/v2",
        "name: Upper",
        "kubernetesVersion: latest",
        "allow: [nope]",
        "pools: [a]",
        "pools: {a: many}",
        "pools: {a: -1}",
        "pools: {a: 1.5}",
        "pools: {a: 10001}",
        "pools: {'a b': 1}",
        "pools: {a: {role: master}}",
        "pools: {a: {lables: {}}}",
        "pools: {a: {labels: {'a b': c}}}",
        "pools: {a: {labels: {a: 'b c'}}}",
        "pools: {a: {labels: {a: [b]}}}",
        "pools: {a: {taints: [a=b]}}",
        "pools: {a: {taints: [{key: a}]}}",
        "pools: {a: {ports: [http]}}",
        "pools: {a: {ports: [{containerPort: 70000}]}}",
        "pools: {a: {mounts: [/data]}}",
        "pools: {a: {schedulable: maybe}}",
        "allNodes: {count: 2}",
        "allNodes: {kubelet: {config: {maxPods: many}}}",
        "networking: {ipFamily: both}",
        "scheduler: {certSANs: [a]}",
        "registries: {a.test: {mirrors: [cache]}}",
    ] {
        assert_eq!(
            verdicts(Source::new("file", text), text),
            (false, false),
            "{text}"
        );
    }
}
