//! The manual says what the program does.

use kind_config::Code;

use crate::support::{Ran, Sandbox, assert_has, code_blocks, files_in, root};

/// The files that the manual's topologies mention.
fn sandbox() -> Sandbox {
    [
        "files/audit-policy.yaml",
        "audit.yaml",
        "ca.crt",
        "data/x",
        "logs/x",
    ]
    .iter()
    .fold(Sandbox::new(), |sandbox, name| sandbox.file(name, ""))
}

fn run_example(section: &str) -> Ran {
    match (
        code_blocks(section, "yaml").first(),
        code_blocks(section, "sh").first(),
    ) {
        (Some(text), _) => {
            let sandbox = sandbox().file("example.yaml", text);
            let ran = sandbox.run(&["check", "--strict", "example.yaml"]);
            let shown = sandbox
                .run(&["check", "example.yaml"])
                .stderr
                .replace(sandbox.path("").to_str().unwrap(), "[folder]");
            Ran {
                stderr: shown,
                ..ran
            }
        }
        (_, Some(script)) => Ran::of(&mut sandbox().shell(script)),
        _ => panic!("no example in {section}"),
    }
}

#[test]
fn each_wrong_example_gets_its_code_and_each_right_one_none() {
    let mut messages = Vec::new();
    assert!(!Code::ALL.is_empty());
    // That one takes a real cluster.
    for code in Code::ALL.iter().filter(|code| **code != Code::StartFailed) {
        let (wrong, right) = code
            .explanation()
            .split_once("\nRight:\n")
            .unwrap_or_else(|| panic!("{code} has no section"));
        let message = run_example(wrong).fails(1);
        assert_has(&message, &format!("[{code}]"));
        assert_has(&message, "= help: ");
        messages.push(message);
        let ran = run_example(right);
        assert_eq!(ran.status, Some(0), "{code}: {}", ran.stderr);
    }
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn explain_prints_the_reference_pages_section() {
    let page = std::fs::read_to_string(root().join("docs/diagnostics.md")).unwrap();
    let headings: Vec<&str> = page
        .lines()
        .filter_map(|line| line.strip_prefix("## "))
        .collect();
    assert_eq!(
        headings,
        Code::ALL
            .iter()
            .map(|code| code.as_str())
            .collect::<Vec<_>>()
    );
    assert_has(
        &page,
        &Sandbox::new().run(&["explain", "port-conflict"]).ok(),
    );
    assert_has(
        &Sandbox::new().run(&["explain"]).ok(),
        "One host port is taken twice.",
    );
}

#[test]
fn every_topology_in_the_manual_works() {
    let pages = files_in(&root().join("docs"), "md")
        .into_iter()
        .chain([root().join("README.md")]);
    let blocks = pages
        .filter(|page| !page.ends_with("diagnostics.md"))
        .flat_map(|page| code_blocks(&std::fs::read_to_string(page).unwrap(), "yaml"));
    // A GitHub workflow and a pre-commit config are YAML too.
    let topologies: Vec<String> = blocks
        .filter(|block| !block.contains("jobs:") && !block.contains("repos:"))
        .collect();
    assert!(topologies.len() >= 10);
    for topology in topologies {
        let ran = sandbox().file("topology.yaml", &topology).run(&[
            "generate",
            "--strict",
            "--allow",
            "needs-apply",
        ]);
        assert_eq!(ran.status, Some(0), "{topology}\n{}", ran.stderr);
    }
}

#[test]
fn the_rust_recipe_is_a_test_that_runs() {
    let page = std::fs::read_to_string(root().join("docs/harnesses.md")).unwrap();
    assert_eq!(
        code_blocks(&page, "rust")[0],
        include_str!("real/recipe.rs")
    );
}

#[test]
fn the_readme_shows_real_output() {
    let readme = std::fs::read_to_string(root().join("README.md")).unwrap();
    let sandbox = Sandbox::with(&code_blocks(&readme, "yaml")[0])
        .file("kind.yaml", crate::messages::kind_issue_3355());
    assert_has(&readme, &sandbox.run(&["plan"]).ok());
    assert_has(&readme, &sandbox.run(&["check", "kind.yaml"]).stderr);
}
