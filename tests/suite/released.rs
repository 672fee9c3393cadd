//! What a release offered still works. `tests/released` has what each gave; `.ci/run` checks the Rust API.

use std::path::PathBuf;

use kind_config::Code;
use serde_json::Value;

use crate::support::{Sandbox, files_in, root};

pub fn fixture(name: &str) -> PathBuf {
    root().join("tests/released/7bba580").join(name)
}

fn lines(name: &str) -> Vec<String> {
    let lines: Vec<String> = std::fs::read_to_string(fixture(name)).unwrap().lines().map(String::from).collect();
    assert!(!lines.is_empty());
    lines
}

/// Asserts that `now` has all that `then` has. A null stands for any value.
#[track_caller]
pub fn assert_only_grew(then: &Value, now: &Value, path: &str) {
    match then {
        Value::Null => {}
        Value::Object(fields) => {
            for (key, value) in fields {
                let found = now.get(key).unwrap_or_else(|| panic!("{path}.{key} is gone"));
                assert_only_grew(value, found, &format!("{path}.{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(Some(items.len()), now.as_array().map(Vec::len), "{path}");
            for (index, item) in items.iter().enumerate() {
                assert_only_grew(item, &now[index], &format!("{path}[{index}]"));
            }
        }
        scalar => assert_eq!(scalar, now, "{path}"),
    }
}

#[test]
fn each_command_has_its_flags() {
    for line in lines("commands.txt") {
        let (command, flags) = line.split_once(' ').unwrap();
        let help = Sandbox::new().run(&[command, "-h"]).ok();
        let options = help.lines().map(str::trim).filter(|line| line.starts_with('-'));
        let offered: Vec<&str> = options.flat_map(|line| line.split([' ', ',']).take(3)).collect();
        for flag in flags.split(' ') {
            assert!(offered.contains(&flag), "{command} {flag} is gone");
        }
    }
}

#[test]
fn each_code_has_its_name_and_number() {
    for (number, name) in lines("codes.txt").iter().enumerate() {
        assert_eq!(Code::from_name(name).map(|code| code as usize), Some(number), "{name}");
    }
}

#[test]
fn each_topology_has_the_plan_that_it_had() {
    for topology in files_in(&fixture("topologies"), "yaml") {
        let name = topology.file_stem().unwrap().to_str().unwrap();
        let mut then: Value = serde_json::from_str(&lines(&format!("plans/{name}.json"))[0]).unwrap();
        // Its one read-only mount of `certs.d` was a fault.
        for node in then["nodes"].as_array_mut().unwrap().iter_mut().filter(|_| name == "registry-mirror") {
            node["mounts"] = Value::Null;
        }
        let arguments = ["plan", "-o", "json", "--kind-version", "0.31.0", topology.to_str().unwrap()];
        assert_only_grew(&then, &Sandbox::new().run(&arguments).json(), name);
    }
}

#[test]
fn a_diagnostic_has_its_fields() {
    let found = Sandbox::new().pipe(&["check", "-o", "json", "-"], "name: A").stdout;
    let then = serde_json::json!([{
        "code": "invalid-name", "severity": "error", "file": "<stdin>", "line": 1, "column": 7, "message": null, "help": null,
    }]);
    assert_only_grew(&then, &serde_json::from_str(&found).unwrap(), "check");
}
