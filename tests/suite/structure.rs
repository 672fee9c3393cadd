//! The invariants in `docs/design.md` that no type holds.

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::root;

/// Each part may use only those in earlier rows.
const ROWS: &[&[&str]] = &[
    &["limits", "fingerprint", "surroundings"],
    &["diagnostic"],
    &["k8s", "options"],
    &["yaml", "terms", "difference", "failure"],
    &["template", "topology", "error"],
    &["layout", "outcome"],
    &["kubeadm"],
    &["kind"],
    &["plan"],
    &["lint", "render", "record", "suspects"],
    &["steps"],
    &["pipeline"],
    &["mend"],
    &["import"],
    &["host"],
    &["api"],
    &["cluster"],
];

/// The library's files, by their path in `src`, without their comments and unit tests.
fn sources() -> Vec<(String, String)> {
    fn visit(folder: &Path, found: &mut Vec<(String, String)>) {
        for path in std::fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let name = path
                .strip_prefix(root().join("src"))
                .unwrap()
                .to_str()
                .unwrap()
                .replace('\\', "/");
            if path.is_dir() && name != "bin" {
                visit(&path, found);
            } else if path.extension().is_some_and(|found| found == "rs")
                && name != "lib.rs"
                && !name.ends_with("/tests.rs")
            {
                let text = std::fs::read_to_string(&path).unwrap();
                let code = text
                    .split("#[test]")
                    .next()
                    .unwrap()
                    .lines()
                    .filter(|line| !line.trim().starts_with("//"));
                found.push((name, code.collect::<Vec<_>>().join("\n")));
            }
        }
    }
    let mut found = Vec::new();
    visit(&root().join("src"), &mut found);
    assert!(found.len() > 50);
    found
}

fn row_of(part: &str) -> usize {
    ROWS.iter()
        .position(|row| row.contains(&part))
        .unwrap_or_else(|| panic!("`{part}` is in no row"))
}

fn part_of(file: &str) -> &str {
    file.split(['/', '.']).next().unwrap()
}

fn word(text: &str) -> &str {
    text.trim_start()
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .next()
        .unwrap()
}

/// The first name of each path that starts with `crate::`.
fn parts_used(code: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for rest in code.split("crate::").skip(1) {
        parts.push(word(rest));
        let mut depth = 0;
        for (at, character) in rest.char_indices().filter(|_| rest.starts_with('{')) {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (depth, character) {
                (0, _) => break,
                (1, '{' | ',') => parts.push(word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    parts.retain(|part| !part.is_empty());
    parts
}

#[test]
fn a_part_uses_only_those_before_it() {
    assert_eq!(
        parts_used("use crate::{a::{b, c}, d};\ncrate::e::f()"),
        ["a", "d", "e"]
    );
    for (file, code) in sources() {
        let own = part_of(&file);
        for used in parts_used(&code).into_iter().filter(|used| *used != own) {
            assert!(row_of(used) < row_of(own), "{file} uses {used}");
        }
    }
}

#[test]
fn no_two_types_have_one_name() {
    let mut homes = BTreeMap::new();
    for (file, code) in sources() {
        for line in code.lines().filter(|line| !line.starts_with(' ')) {
            let definition = ["struct ", "enum ", "trait ", "type "]
                .iter()
                .find_map(|keyword| line.split_once(keyword));
            if let Some((_, rest)) = definition {
                assert_eq!(
                    homes.insert(word(rest).to_owned(), file.clone()),
                    None,
                    "{line} in {file}"
                );
            }
        }
    }
    assert!(homes.len() > 50);
}

#[test]
fn only_the_outer_parts_touch_the_machine() {
    for (file, code) in sources()
        .into_iter()
        .filter(|(file, _)| row_of(part_of(file)) < row_of("host"))
    {
        for outside in [
            "fs::",
            "env::",
            "process::",
            "thread::",
            "Instant",
            "is_file()",
        ] {
            assert!(!code.contains(outside), "{file} has {outside}");
        }
    }
}

#[test]
fn no_rule_holds_a_release_or_picks_the_first_node() {
    for (file, code) in sources() {
        let is_rule = ["lint", "kind", "kubeadm", "import", "render"].contains(&part_of(&file));
        let digits: String = code
            .chars()
            .map(|character| {
                if character.is_ascii_digit() {
                    '9'
                } else {
                    character
                }
            })
            .collect();
        let mut words = digits
            .split(|character| character != '9' && character != '.')
            .map(|word| word.trim_matches('.'));
        assert!(
            !is_rule || !words.any(|word| ["9.99", "9.99.9", "9.99.99"].contains(&word)),
            "{file} has a release's number"
        );
        assert!(
            file == "k8s/version.rs" || !code.contains("major: "),
            "{file} makes a version"
        );
        assert!(
            part_of(&file) == "kubeadm" || !code.contains("Document::Init } else { Document::Join"),
            "{file} decides Init or Join"
        );
    }
}

#[test]
fn only_the_runner_waits_between_attempts_or_rolls_back() {
    let steps: Vec<_> = sources()
        .into_iter()
        .filter(|(file, _)| file.starts_with("cluster/steps/"))
        .collect();
    assert!(!steps.is_empty());
    for (file, code) in steps {
        for runners in ["sleep(", "Instant", "roll_back"] {
            assert!(!code.contains(runners), "{file} has {runners}");
        }
    }
}
