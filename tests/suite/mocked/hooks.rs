//! What a user sees of a step that fails, and of the steps and logs that follow a command.

use super::{Mock, TOPOLOGY};
use crate::support::assert_has;

fn with(fields: &str) -> Mock {
    let mock = Mock::new();
    mock.write("topology.yaml", &format!("{TOPOLOGY}\n{fields}"));
    mock
}

#[test]
fn a_failed_steps_output_appears_once_and_in_order() {
    let mock = with(
        "setup: [{name: seed, run: [/bin/sh, -c, 'echo first; echo second >&2; echo third; exit 4']}]",
    );
    let of_up = mock.run(&["up"]).fails(3);
    assert_has(&of_up, "the cluster was deleted, and --retain");
    let retained = mock.run(&["up", "--retain"]).fails(3);
    assert!(!retained.contains("--retain"), "{retained}");
    let of_apply = mock.run(&["apply"]).stderr;
    for printed in [of_up, retained, of_apply] {
        let mut words: Vec<&str> = printed.split_whitespace().collect();
        words.retain(|word| ["first", "second", "third"].contains(word));
        assert_eq!(words, ["first", "second", "third"], "{printed}");
        assert_has(&printed, "topology.yaml:3: the step `seed` failed");
    }
}

#[test]
fn logs_when_always_saves_the_logs_of_a_success() {
    for command in [&["up"][..], &["run", "--name", "t"]] {
        for (when, is_saved) in [("always", true), ("failure", false)] {
            let mock = Mock::new();
            let mut arguments = [command, &["--logs", "out", "--logs-when", when]].concat();
            if command[0] == "run" {
                arguments.extend(["--", "/bin/true"]);
            }
            mock.run(&arguments).ok();
            assert_eq!(mock.has("out"), is_saved, "{arguments:?}");
        }
    }
    Mock::new().run(&["up", "--logs-when", "always"]).fails(2);
}

#[test]
fn teardown_follows_a_command_however_it_ends_and_its_failure_keeps_no_cluster() {
    for (script, status, expected) in [
        ("true", 0, "teardown\n"),
        ("exit 7", 7, "onFailure\nteardown\n"),
        ("kill -INT $PPID; exec /bin/sleep 9", 130, "teardown\n"),
    ] {
        let mock = with(
            "onFailure: [{run: [/bin/sh, -c, 'echo onFailure >>hooks']}]
teardown: [{run: [/bin/sh, -c, 'exit 1']}, {run: [/bin/sh, -c, 'test -e cluster && echo teardown >>hooks']}]",
        );
        let ran = mock.run(&["run", "--name", "t", "--", "/bin/sh", "-c", script]);
        assert_eq!(
            (ran.status, mock.0.read("hooks"), mock.has("cluster")),
            (Some(status), expected.into(), false),
            "{}",
            ran.stderr
        );
        assert_has(&ran.stderr, "of `teardown` failed");
    }
}

#[test]
fn the_json_of_up_has_its_warnings_and_subnets() {
    let mock = with(
        "networking: {podSubnet: 10.1.0.0/16}\nsetup: [{run: [/bin/sh, -c, ':'], inputs: none/**}]",
    );
    let started = mock.run(&["up", "-o", "json"]).json();
    assert_eq!(
        (&started["podSubnet"], &started["serviceSubnet"]),
        (&"10.1.0.0/16".into(), &"10.96.0.0/16".into())
    );
    assert_eq!(
        started["warnings"],
        serde_json::json!(["topology.yaml:4: the input `none/**` matches no file"])
    );
}
