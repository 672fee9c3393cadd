//! The manual says what the program does.

use std::path::PathBuf;

use kind_config::Code;

use crate::support::{Ran, Sandbox, assert_has, assert_shows, code_blocks, files_in, items, root};

/// The files that the manual's topologies mention.
fn sandbox() -> Sandbox {
    [
        "files/audit-policy.yaml",
        "audit.yaml",
        "ca.crt",
        "build/Dockerfile",
        "chart/Chart.yaml",
        "data/x",
        "logs/x",
        "shop.yaml",
        "values.yaml",
        "web.yaml",
    ]
    .iter()
    .fold(Sandbox::new(), |sandbox, name| sandbox.file(name, ""))
}

fn pages() -> Vec<PathBuf> {
    let mut pages = files_in(&root().join("docs"), "md");
    pages.push(root().join("README.md"));
    pages
}

fn read(page: &str) -> String {
    std::fs::read_to_string(root().join(page)).unwrap()
}

fn run_example(code: Code, section: &str) -> Ran {
    let command: &[&str] = match code {
        Code::NeedsUp => &["generate"],
        Code::MissingInput | Code::MountSource => &["check", "--this-machine"],
        Code::ControlPlanesDiffer | Code::JinjaTemplate | Code::NotInClusterApi => {
            &["check", "--format", "cluster-api"]
        }
        _ => &["check"],
    };
    match (
        code_blocks(section, "yaml").first(),
        code_blocks(section, "sh").first(),
    ) {
        (Some(text), _) => {
            let sandbox = sandbox().file("example.yaml", text);
            let ran = sandbox.run(&[command, &["--strict", "example.yaml"]].concat());
            let shown = sandbox
                .run(&[command, &["example.yaml"]].concat())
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
        let message = run_example(*code, wrong).fails(1);
        assert_has(&message, &format!("[{code}]"));
        assert_has(&message, "= help: ");
        messages.push(message);
        let ran = run_example(*code, right);
        assert_eq!(ran.status, Some(0), "{code}: {}", ran.stderr);
    }
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn explain_prints_the_reference_pages_section() {
    let page = read("docs/diagnostics.md");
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
    let blocks = pages()
        .into_iter()
        .filter(|page| !page.ends_with("diagnostics.md"))
        .flat_map(|page| code_blocks(&std::fs::read_to_string(page).unwrap(), "yaml"));
    // A GitHub workflow, a pre-commit config and a manifest are YAML too.
    let others = ["jobs:", "repos:", "kind: Pod", "kind: Deployment"];
    let topologies: Vec<String> = blocks
        .filter(|block| !others.iter().any(|mark| block.contains(mark)))
        .collect();
    assert!(topologies.len() >= 10);
    for topology in topologies {
        // `generate` takes only one cluster at a time.
        let command = if topology.contains("\nclusters:") {
            "plan"
        } else {
            "generate"
        };
        let ran = sandbox().file("topology.yaml", &topology).run(&[
            command,
            "--strict",
            "--allow",
            "needs-apply",
        ]);
        assert_eq!(ran.status, Some(0), "{topology}\n{}", ran.stderr);
    }
}

#[test]
fn the_rust_recipe_is_a_test_that_runs() {
    let page = read("docs/harnesses.md");
    assert_eq!(
        code_blocks(&page, "rust")[0],
        include_str!("real/recipe.rs")
    );
}

#[test]
fn the_readme_shows_real_patches_and_the_planned_labels() {
    let readme = read("README.md");
    let sandbox = Sandbox::with(&code_blocks(&readme, "yaml")[0]);
    let config = sandbox.run(&["generate", "--strict"]).ok();
    assert_shows(&config, &code_blocks(&readme, "text")[0]);

    let plan = sandbox.run(&["plan", "-o", "json"]).json();
    let table = &code_blocks(&readme, "console")[0];
    let rows: Vec<&str> = table.lines().skip(2).collect();
    assert_eq!(rows.len(), items(&plan["nodes"]).len());
    for (row, node) in rows.iter().zip(items(&plan["nodes"])) {
        let cells: Vec<&str> = row.split_whitespace().collect();
        let labels =
            ["tier", "topology.kubernetes.io/zone"].map(|key| node["labels"][key].as_str());
        assert_eq!(node["name"], cells[0]);
        assert_eq!(labels, [cells.get(5).copied(), cells.get(6).copied()]);
    }
}

#[test]
fn the_page_on_kind_configs_shows_a_real_diagnostic() {
    let sandbox = Sandbox::new().file("kind.yaml", crate::messages::kind_issue_3355());
    let printed = sandbox.run(&["check", "kind.yaml"]).stderr;
    assert_has(&printed, "warning[");
    assert_has(&read("docs/kind-configs.md"), &printed);
}

#[test]
fn the_page_on_embedded_configs_shows_a_real_run() {
    let page = read("docs/embedded-configs.md");
    let sandbox = Sandbox::new().file("hack/up.sh", &code_blocks(&page, "sh")[0]);
    let printed = sandbox.run(&["check", "."]).stderr.replace('\\', "/");
    assert_eq!(
        code_blocks(&page, "console")[0],
        format!("$ kind-config check .\n{printed}")
    );
}

#[test]
fn the_tutorial_shows_the_starter() {
    let mut without_comments = String::new();
    for line in kind_config::STARTER.lines() {
        if !line.is_empty() && !line.trim_start().starts_with('#') {
            without_comments += line;
            without_comments += "\n";
        }
    }
    let tutorial = read("docs/tutorial.md");
    assert_eq!(code_blocks(&tutorial, "text")[0], without_comments);
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for line in page.lines().filter(|line| line.starts_with("##")) {
        let mut title = line.trim_start_matches(['#', ' ']).to_lowercase();
        title.retain(|letter| letter.is_alphanumeric() || " -".contains(letter));
        anchors.push(title.replace(' ', "-"));
    }
    anchors
}

#[test]
fn every_link_within_the_project_leads_somewhere() {
    let mut checked = 0;
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        for after in text.split("](").skip(1) {
            let (link, _) = after.split_once(')').unwrap();
            if link.contains("://") {
                continue;
            }
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name(file),
            };
            assert!(target.exists(), "{}: {link}", page.display());
            if !anchor.is_empty() {
                let found = anchors(&std::fs::read_to_string(target).unwrap());
                assert!(found.contains(&anchor.into()), "{}: {link}", page.display());
            }
            checked += 1;
        }
    }
    assert!(checked > 50);
}
