//! What a release offered still works. `tests/released` has what each gave; `.ci/run` checks the Rust API.

use std::path::PathBuf;

#[path = "../released/compare.rs"]
mod compare;

pub use compare::assert_only_grew;
use kind_config::Code;
use serde_json::Value;

use crate::support::{Sandbox, files_in, items, root};

const RELEASES: [&str; 2] = ["7bba580", "22dc9c4"];

/// `path` starts with the release.
pub fn fixture(path: &str) -> PathBuf {
    root().join("tests/released").join(path)
}

fn lines(release: &str, name: &str) -> Vec<String> {
    let text = std::fs::read_to_string(fixture(release).join(name)).unwrap();
    assert!(!text.is_empty());
    text.lines().map(String::from).collect()
}

#[test]
fn each_command_has_its_flags() {
    for line in RELEASES
        .iter()
        .flat_map(|release| lines(release, "commands.txt"))
    {
        let (command, flags) = line.split_once(' ').unwrap();
        let help = Sandbox::new().run(&[command, "-h"]).ok();
        let options = help
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with('-'));
        let offered: Vec<&str> = options
            .flat_map(|line| line.split([' ', ',']).take(3))
            .collect();
        for flag in flags.split(' ') {
            assert!(offered.contains(&flag), "{command} {flag} is gone");
        }
    }
}

#[test]
fn each_code_has_its_name_and_number() {
    for (number, name) in RELEASES
        .iter()
        .flat_map(|release| lines(release, "codes.txt").into_iter().enumerate())
    {
        assert_eq!(
            Code::from_name(&name).map(|code| code as usize),
            Some(number),
            "{name}"
        );
    }
}

#[test]
fn each_topology_has_the_plan_that_it_had() {
    let of = |release| {
        files_in(&fixture(release).join("topologies"), "yaml")
            .into_iter()
            .map(move |file| (release, file))
    };
    for (release, topology) in RELEASES.into_iter().flat_map(of) {
        let name = topology.file_stem().unwrap().to_str().unwrap();
        let mut then: Value =
            serde_json::from_str(&lines(release, &format!("plans/{name}.json"))[0]).unwrap();
        // Its one read-only mount of `certs.d` was a fault.
        if (release, name) == (RELEASES[0], "registry-mirror") {
            for node in then["nodes"].as_array_mut().unwrap() {
                node["mounts"] = Value::Null;
            }
        }
        let arguments = [
            "plan",
            "-o",
            "json",
            "--kind-version",
            "0.31.0",
            topology.to_str().unwrap(),
        ];
        assert_only_grew(&then, &Sandbox::new().run(&arguments).json(), name);
    }
}

#[test]
fn a_diagnostic_has_its_fields() {
    let found = Sandbox::new()
        .pipe(&["check", "-o", "json", "-"], "name: A")
        .stdout;
    let then = serde_json::json!([{
        "code": "invalid-name", "severity": "error", "file": "<stdin>", "line": 1, "column": 7, "message": null, "help": null,
    }]);
    assert_only_grew(&then, &serde_json::from_str(&found).unwrap(), "check");
}

#[test]
fn a_topology_has_every_field_that_it_had() {
    let schema: Value = serde_json::from_str(&kind_config::schema()).unwrap();
    for path in lines(RELEASES[1], "fields.txt") {
        assert!(
            has_field(&schema, &schema, &path.split('.').collect::<Vec<_>>()),
            "{path} is gone"
        );
    }
}

/// A path leaves out the keys that users choose, and the places in lists.
fn has_field(schema: &Value, part: &Value, path: &[&str]) -> bool {
    let ([key, rest @ ..], true) = (path, part.is_object()) else {
        return path.is_empty() && !part.is_null();
    };
    let referred = part["$ref"]
        .as_str()
        .and_then(|place| schema.pointer(&place[1..]));
    let alternatives = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .flat_map(|word| items(&part[word]));
    let mut inner = referred
        .into_iter()
        .chain(alternatives)
        .chain([&part["items"], &part["additionalProperties"]]);
    has_field(schema, &part["properties"][key], rest)
        || inner.any(|inner| has_field(schema, inner, path))
}
