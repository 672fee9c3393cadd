use serde_json::json;

use super::{Mock, TOPOLOGY, fresh_node};
use crate::released::assert_only_grew;
use crate::support::{Ran, assert_has};

#[test]
fn up_verify_and_down() {
    let mock = Mock::new();
    let started = json!({
        "name": "t", "context": "kind-t", "kubeconfig": mock.0.path(".kube/config"), "reused": false,
        "nodes": null, "pools": null, "componentArgs": null,
    });
    assert_only_grew(&started, &mock.run(&["up", "-o", "json"]).json(), "up");
    assert_eq!(mock.run(&["verify", "-o", "json"]).json(), json!([]));
    assert_has(&mock.run(&["up"]).fails(1), "already exists");
    assert_eq!(mock.run(&["down"]).stderr, "Deleted cluster \"t\".\n");
    assert!(!mock.has("cluster"));
}

#[test]
fn failed_surroundings_are_status_3() {
    for command in ["up", "down", "apply", "verify"] {
        assert_has(
            &Mock::new().remove("bin/kind").run(&[command]).fails(3),
            "cannot run `kind`",
        );
        assert_has(
            &Mock::new()
                .fault("kind [gd]*", "always")
                .run(&[command])
                .fails(3),
            "check that Docker",
        );
    }
    let mock = Mock::new();
    assert_has(
        &mock.remove("bin/kubectl").run(&["up"]).fails(3),
        "cannot run `kubectl`",
    );
    assert_has(&mock.run(&["verify"]).fails(3), "no cluster named t");
    assert_eq!(mock.calls("create"), 0);
}

#[test]
fn what_would_fail_later_is_found_before_creating() {
    let mock = Mock::new();
    assert_has(
        &Ran::of(mock.command(&["up"]).env("TMPDIR", "/no/such/folder")).fails(3),
        "cannot write",
    );
    assert_has(
        &mock.run(&["up", "--kubeconfig", "calls/config"]).fails(3),
        "cannot write",
    );
    assert_has(
        &mock.write(".kube/config", "[").run(&["up"]).fails(3),
        "not a kubeconfig",
    );
    let locked = mock
        .remove(".kube/config")
        .write(".kube/config.lock", "")
        .run(&["up", "--timeout", "0"]);
    assert_has(&locked.fails(3), "it is locked");
    assert_eq!(mock.calls("create"), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_cluster_that_cannot_be_reported_is_deleted() {
    let mock = Mock::new();
    assert_has(
        &mock.shell("kind-config up -o json > /dev/full").fails(3),
        "No space left",
    );
    assert!(!mock.has("cluster"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_hangup_deletes_the_unfinished_cluster_unless_under_nohup() {
    for (prefix, status, is_kept) in [("env --default-signal=HUP", 130, false), ("nohup", 0, true)]
    {
        let mock = Mock::new();
        let ran = mock
            .fault("kind create*", "hangup")
            .shell(&format!("{prefix} kind-config up 2>&1 | cat"));
        assert_eq!(
            (ran.status, mock.has("cluster")),
            (Some(status), is_kept),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn a_prompt_under_kind_is_an_error_and_no_hang() {
    let mock = Mock::new();
    assert_has(
        &mock.fault("kind create*", "prompt").run(&["up"]).fails(3),
        "`sudo -v`",
    );
    assert!(!mock.has("cluster"));
}

#[test]
fn a_cluster_that_fails_is_deleted_unless_retained() {
    let mut unready = super::whole_node();
    unready["status"]["conditions"] = json!([]);
    let forms: [(&[&str], bool); 4] = [
        (&[], false),
        (&["--retain"], true),
        (&["--", "--retain=1"], true),
        (&["--", "--retain=false"], false),
    ];
    for (retain, is_kept) in forms {
        let mock = Mock::new();
        let ran = mock
            .write("patched.json", &unready)
            .run(&[&["up", "--timeout", "0"], retain].concat());
        assert_has(&ran.fails(3), "t-control-plane not ready");
        assert_eq!(
            [mock.has("cluster"), mock.has(".kube/config")],
            [is_kept; 2]
        );
    }
}

#[test]
fn up_checks_against_the_installed_kind_and_passes_arguments_on() {
    let mock = Mock::new();
    assert_has(
        &mock
            .run(&["up", "--strict", "--kubernetes-version", "1.37"])
            .fails(1),
        "0.31.0 is reported not to start",
    );
    for argument in ["--name=x", "-nx", "--image", "--config", "--help", "-h"] {
        assert_has(
            &mock.run(&["up", "--", argument]).fails(2),
            "cannot be passed through",
        );
    }
    mock.run(&["up", "--kubernetes-version", "1.34", "--", "-v", "3"])
        .ok();
    assert_has(&mock.0.read("calls"), " -v 3");
    assert_has(&mock.0.read("config"), "kindest/node:v1.34.3@");
}

#[test]
fn variables_name_the_programs_and_the_engine() {
    let mock = Mock::new();
    std::fs::rename(mock.0.path("bin"), mock.0.path("elsewhere")).unwrap();
    let programs = [
        ("KIND", mock.0.path("elsewhere/kind")),
        ("KUBECTL", mock.0.path("elsewhere/kubectl")),
    ];
    Ran::of(mock.command(&["up"]).envs(programs)).ok();
    assert_has(
        &Ran::of(mock.command(&["down"]).env("KIND", "nope")).fails(3),
        "KIND names nope",
    );

    let mock = Mock::started(TOPOLOGY);
    std::os::unix::fs::symlink("docker", mock.0.path("bin/podman")).unwrap();
    Ran::of(
        mock.command(&["up", "--reuse"])
            .env("KIND_EXPERIMENTAL_PROVIDER", "podman"),
    )
    .ok();
    assert!(mock.calls("podman ps") > 0 && mock.calls("docker") == 0);
}

#[test]
fn the_kubeconfig_is_the_one_that_kind_writes() {
    let mock = Mock::new();
    let reported =
        |command: &mut std::process::Command| Ran::of(command).json()["kubeconfig"].take();
    let up = || mock.command(&["up", "--reuse", "-o", "json"]);
    assert_eq!(
        reported(up().env("KUBECONFIG", "a:b:a")),
        json!(mock.0.path("b"))
    );
    assert_eq!(
        reported(up().env_remove("HOME")),
        json!(mock.0.path(".kube/config"))
    );
}

#[test]
fn side_files_that_do_not_arrive_fail_the_start() {
    let mock = Mock::new();
    mock.write(
        "topology.yaml",
        &format!("{TOPOLOGY}\nregistries: {{a.test: {{}}}}"),
    )
    .write("remote", "");
    assert_has(
        &mock.run(&["up"]).fails(3),
        "/etc/containerd/certs.d/a.test/hosts.toml did not reach t-control-plane",
    );
}

#[test]
fn only_kinds_own_credentials_are_used() {
    let mock = Mock::piped();
    mock.write(".kube/config", "{current-context: kind-t}")
        .write("nodes.json", &fresh_node())
        .run(&["apply"])
        .ok();
    assert_eq!(
        mock.calls("kubectl"),
        mock.calls(&format!(
            "--kubeconfig={}/kind-config-",
            mock.0.path("tmp").display()
        ))
    );
}

#[test]
fn of_two_ups_one_waits_and_deletes_nothing_even_if_interrupted() {
    let script = "
        kind-config up 2> winner & winner=$!
        until [ -e held ]; do sleep 0.05; done
        HOME=$PWD/other TMPDIR=$PWD/tmp kind-config up 2> loser & loser=$!
        kind-config up 2> interrupted & interrupted=$!
        until grep -qs Waiting loser && grep -qs Waiting interrupted; do sleep 0.05; done
        kill -TERM $interrupted; wait $interrupted || echo interrupted $?
        touch go; wait $winner; wait $loser || echo loser $?";
    let mock = Mock::new();
    assert_eq!(
        mock.fault("kind create*", "hold").shell(script).ok(),
        "interrupted 130\nloser 1\n"
    );
    assert_has(&mock.0.read("loser"), "already exists");
    assert_eq!([mock.calls("kind create"), mock.calls("delete")], [1, 0]);
}

#[test]
fn the_context_joins_the_others_and_the_file_keeps_its_link_and_mode() {
    let mock = Mock::new();
    mock.write(
        "real",
        "{contexts: [{name: 'no', context: {namespace: '010'}}, {name: kind-t, old: 1}], preferences: {colors: true}}",
    );
    assert_has(
        &mock.shell("chmod 640 real; ln -s real link; kind-config up --kubeconfig link; test -L link; ls -l real").ok(),
        "-rw-r-----",
    );
    assert_has(
        &mock.0.read("real"),
        "contexts:\n  - name: \"no\"\n    context:\n      namespace: \"010\"\n  - name: kind-t\npreferences:\n  colors: true\n",
    );
    assert_eq!((mock.calls("export"), mock.has("link.lock")), (0, false));
}

#[test]
fn each_step_is_shown_once_with_kinds_phases_under_it() {
    let mock = Mock::new();
    mock.write(
        "step.yaml",
        "setup: [{run: [/bin/sh, -c, 'true']}, {run: [/bin/echo, hello]}]",
    );
    let up = || {
        let progress = mock
            .run(&["up", "--reuse", "topology.yaml", "step.yaml"])
            .stderr;
        let lines = progress
            .lines()
            .skip_while(|line| !line.contains("Creating") && !line.contains("Skipped"));
        let without_times = lines.map(|line| line.rsplit_once(" (").map_or(line, |(text, _)| text));
        without_times
            .collect::<Vec<_>>()
            .join("\n")
            .replace(mock.0.path("").to_str().unwrap(), "")
    };
    let expected = r#" • Creating the cluster
   ✓ Preparing nodes
   ✓ done
 ✓ Setting labels and taints
   t-control-plane: add label k8s.io/a=b
   t-control-plane: add taint node-role.kubernetes.io/control-plane:NoSchedule
 ✓ run /bin/sh -c true
 • run /bin/echo hello
   hello
   ✓ done
Cluster "t" is up: context kind-t in /.kube/config"#;
    assert_eq!(up(), expected);
    let expected = r#"Skipped 2 steps that already ran: run /bin/sh -c true; run /bin/echo hello
Cluster "t" is up: reused, context kind-t in /.kube/config"#;
    assert_eq!(up(), expected);
}
