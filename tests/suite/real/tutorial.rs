//! The tutorial's commands work, and print what it shows.
//!
//! A block whose first line is `# NAME` is a file to save. A `console` block has commands, each with its output.

use super::live::{KUBERNETES, Live, busybox};
use crate::support::{assert_shows, root};

/// Hides what differs between runs: times, ages, paths, the suffix of a unique name, and the width of columns.
fn without_details(output: &str) -> String {
    let mut lines = Vec::new();
    for line in output.lines() {
        let line = match line.rsplit_once(" (") {
            Some((start, time)) if time.ends_with(" s)") => start,
            _ => line,
        };
        let mut words = Vec::new();
        for word in line.split_whitespace() {
            let is_age = word.starts_with(char::is_numeric) && word.ends_with(['s', 'm']);
            if word.starts_with("\"dev-") {
                words.push("[unique name]");
            } else if !is_age && !word.starts_with('/') {
                words.push(word);
            }
        }
        lines.push(words.join(" "));
    }
    lines.join("\n")
}

/// Runs one command, on this test's own cluster name and release.
fn run(live: &Live, command: &str) -> String {
    // `plan` touches no cluster, and lays its table out differently for a long name.
    let name = if command == "kind-config plan" {
        "dev"
    } else {
        &live.name
    };
    let command = command.replace(" dev-", " $NAME-");
    let script = format!(
        "export KIND_CLUSTER_NAME={name}
        [ ! -e topology.yaml ] || grep -q ^kubernetesVersion topology.yaml || echo 'kubernetesVersion: {KUBERNETES}' >>topology.yaml
        {command} 2>&1"
    );
    live.sh(&script).replace(&live.name, "dev")
}

#[test]
#[ignore = "needs Docker, kind, kubectl and a busybox image"]
fn every_command_prints_what_the_page_shows() {
    let (image, program) = busybox();
    let page = std::fs::read_to_string(root().join("docs/tutorial.md"))
        .unwrap()
        .replace("busybox:1.37", &image)
        .replace("/bin/busybox", &program);
    let live = Live::new("tutorial", KUBERNETES, "");
    std::fs::remove_file(live.sandbox.path("topology.yaml")).unwrap();

    let mut commands = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        if let Some(rest) = text.strip_prefix("# ") {
            let name = rest.lines().next().unwrap();
            std::fs::write(live.sandbox.path(name), text).unwrap();
        } else if language == "console" {
            for part in format!("\n{text}").split("\n$ ").skip(1) {
                let (command, shown) = part.split_once('\n').unwrap();
                let printed = run(&live, command);
                assert_shows(&without_details(&printed), &without_details(shown));
                commands.push(command.to_owned());
            }
        }
    }
    assert!(commands.iter().any(|command| command.contains(" run ")));
    assert_eq!(live.sh("docker ps --all --quiet --filter name=$NAME"), "");
}
