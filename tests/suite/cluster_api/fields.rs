//! Every field of a topology is written in the manifests, or gets a finding.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::field_samples::{self, Sample};
use crate::support::{assert_has, items};

/// Fields that are passed on whole, or that hold another topology.
const OPAQUE: [&str; 3] = [
    "allNodes.kubelet.config",
    "pools.*.kubelet.config",
    "clusters",
];

struct SchemaWalk {
    schema: Value,
    samples: Vec<Sample>,
    /// The paths of the fields that have no sample.
    missing: BTreeSet<String>,
}

impl SchemaWalk {
    /// Visits the fields below `path`, and returns whether there are any.
    fn visit(&mut self, node: &Value, path: &str) -> bool {
        let own: Vec<_> = self
            .samples
            .iter()
            .filter(|sample| sample.path == path)
            .collect();
        let is_left_out =
            !own.is_empty() && own.iter().all(|sample| sample.expected.starts_with('!'));
        if is_left_out || OPAQUE.contains(&path) {
            return false;
        }
        let mut has_fields = false;
        if let Some(name) = node["$ref"].as_str() {
            let target = self.schema.pointer(&name[1..]).unwrap().clone();
            has_fields |= self.visit(&target, path);
        }
        for choice in ["anyOf", "oneOf", "allOf"]
            .iter()
            .flat_map(|key| items(&node[key]))
        {
            has_fields |= self.visit(choice, path);
        }
        if node["items"].is_object() {
            has_fields |= self.visit(&node["items"], &format!("{path}[]"));
        }
        let patterns = node["patternProperties"]
            .as_object()
            .into_iter()
            .flat_map(|all| all.values());
        for entry in patterns
            .chain([&node["additionalProperties"]])
            .filter(|entry| entry.is_object())
        {
            has_fields |= self.visit(entry, &format!("{path}.*"));
        }
        for (name, field) in node["properties"].as_object().into_iter().flatten() {
            let below = format!("{path}.{name}").trim_start_matches('.').to_owned();
            let has_sample = self.samples.iter().any(|sample| sample.path == below);
            let is_covered = self.visit(field, &below) || has_sample;
            // A type such as a mount has samples for its fields in one place, and is taken whole in the others.
            let place_has_sample = self
                .samples
                .iter()
                .any(|sample| sample.path == path.trim_end_matches("[]"));
            if !is_covered && !place_has_sample {
                self.missing.insert(below);
            }
            has_fields = true;
        }
        has_fields
    }
}

fn fields_without_a_sample(samples: Vec<Sample>) -> BTreeSet<String> {
    let schema: Value = serde_json::from_str(&kind_config::schema()).unwrap();
    let mut walk = SchemaWalk {
        schema: schema.clone(),
        samples,
        missing: BTreeSet::new(),
    };
    walk.visit(&schema, "");
    walk.missing
}

#[test]
fn each_field_of_the_schema_has_a_sample() {
    assert_eq!(
        fields_without_a_sample(field_samples::all()),
        BTreeSet::new()
    );
    for path in [
        "fastStart",
        "pools.*.spread",
        "registries.*.ca",
        "loadImages[].pull",
    ] {
        let mut samples = field_samples::all();
        samples.retain(|sample| sample.path != path);
        assert_eq!(
            fields_without_a_sample(samples),
            BTreeSet::from([path.into()])
        );
    }
}

#[test]
fn each_sample_is_written_or_gets_a_finding_with_its_place_and_cure() {
    let generate = ["generate", "--format", "cluster-api", "topology.yaml"];
    let plain = field_samples::sandbox().run(&generate).ok();
    for Sample {
        path,
        layer,
        expected,
    } in field_samples::all()
    {
        let sandbox = field_samples::sandbox().file("layer.yaml", layer);
        let ran = sandbox.run(&[&generate[..], &["layer.yaml"]].concat());
        assert_eq!(ran.status, Some(0), "{path}: {}", ran.stderr);
        if let Some(code) = expected.strip_prefix('!') {
            for part in [&format!("warning[{code}]"), "--> layer.yaml:1:", "help: "] {
                assert!(ran.stderr.contains(part), "{path}: {}", ran.stderr);
            }
        } else {
            assert!(!plain.contains(expected), "{path} proves nothing");
            assert!(
                !ran.stderr.contains("not-in-cluster-api"),
                "{path}: {}",
                ran.stderr
            );
            assert_has(&ran.stdout, expected);
        }
    }
}
