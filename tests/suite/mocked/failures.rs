//! A start that fails: its cause, its logs and its retries.

use std::net::TcpListener;

use serde_json::json;

use super::{Mock, TOPOLOGY};
use crate::support::assert_has;

const KUBEADM: &str = "ERROR: failed to create cluster: failed to init node with kubeadm: command \"docker exec t-control-plane kubeadm init\" failed";

fn failing(topology: &str, last_line: &str) -> Mock {
    let (mock, noise) = (
        Mock::new(),
        "I1226 10:00:00.0 1 round_trippers.go:1] GET\n".repeat(200),
    );
    mock.write("topology.yaml", &format!("{TOPOLOGY}\n{topology}"));
    mock.write(
        "dump",
        &format!("{KUBEADM}\nCommand Output: {noise}{last_line}"),
    );
    mock
}

#[test]
fn a_components_error_points_at_the_line_that_it_names() {
    let topology = "\
scheduler: {args: {v: 2, bogus: 1}}
etcd: {args: {bogus: 1}}
allNodes:
  kubelet:
    args: {system-cgroups: /nonsense}
    config: {podPidsLimit: 150, maxPods: 20}
featureGates: {Nope: true}
containerdConfigPatches:
  - |
    [debug]
    level = \"loud\"
allow: [feature-gate]";
    for (component, error, line) in [
        ("kube-scheduler", "Error: unknown flag: --bogus", Some(3)),
        ("etcd", "flag provided but not defined: -bogus", Some(4)),
        ("kubelet", "no such cgroup: /nonsense", Some(7)),
        (
            "kubelet",
            "podPidsLimit (--pod-max-pids) 150 is too low",
            Some(8),
        ),
        (
            "kube-apiserver",
            "invalid argument for \"--feature-gates\" flag: unrecognized feature gate: Nope",
            Some(9),
        ),
        (
            "containerd",
            "containerd: not a valid logrus Level: \"loud\"",
            Some(13),
        ),
        ("kube-apiserver", "Error: unknown flag: --bogus", None),
        (
            "kubelet",
            "E1226 10:00:00.0 150 run.go:150] out of luck",
            None,
        ),
    ] {
        let mock = failing(topology, "");
        let said = mock
            .write("troubles", &format!("{component}\texits\t1\t{error}"))
            .run(&["up", "--retries", "2"])
            .fails(3);
        assert_has(
            &said,
            &format!("error: {component} fails on t-control-plane\n  {error}"),
        );
        let place = said
            .split_once("[start-failed]")
            .and_then(|(_, rest)| rest.split(':').nth(2)?.parse().ok());
        assert_eq!(place, line, "{said}");
        assert!(
            said.lines().count() < 50 && !said.contains("round_trippers"),
            "{said}"
        );
        assert_eq!((mock.calls("kind create"), mock.has("cluster")), (1, false));
    }
}

#[test]
fn kinds_dump_is_shown_only_if_asked_for() {
    for flags in [&["up", "--verbose"][..], &["up", "--", "-v", "1"]] {
        assert_has(
            &failing("", "error: no").run(flags).fails(3),
            "round_trippers",
        );
    }
}

#[test]
fn only_a_failure_that_may_pass_is_retried() {
    for (error, attempts) in [
        ("error execution phase wait-control-plane: timed out", 3),
        ("error: networking.dnsDomain: Invalid value: \"_\"", 1),
        ("error: write /var/lib/x: no space left on device", 1),
    ] {
        let mock = failing("", error);
        assert_has(&mock.run(&["up", "--retries", "2"]).fails(3), error);
        assert_eq!(
            (mock.calls("kind create"), mock.has("cluster")),
            (attempts, false),
            "{error}"
        );
    }
}

#[test]
fn a_retry_starts_from_nothing_and_keeps_the_failed_attempts_logs() {
    let mock = Mock::new();
    let ran = mock.fault("kind create*", "after").run(&[
        "up",
        "--retries",
        "1",
        "--retain",
        "--logs",
        "out",
        "-o",
        "json",
    ]);
    assert_has(&ran.stderr, "Attempt 1 of 2 failed");
    assert_has(&ran.stderr, " ✓ Preparing nodes (");
    let started = ran.json();
    assert!(
        started["reused"] == false && started["timings"]["create"].as_f64() > Some(0.0),
        "{started}"
    );
    assert_eq!(
        (mock.calls("kind delete"), mock.0.list("out")),
        (1, vec!["attempt-1".to_owned()])
    );
}

#[test]
fn logs_are_saved_before_a_cluster_is_deleted() {
    let failed = failing("", "error: no");
    failed.run(&["up", "--logs=-out"]).fails(3);
    let whole = Mock::started(TOPOLOGY);
    whole.run(&["down", "--logs=-out"]).ok();
    for mock in [failed, whole] {
        let calls = mock.0.read("calls");
        assert!(
            mock.has("-out/kind-version.txt")
                && calls.find("export logs") < calls.find("kind delete"),
            "{calls}"
        );
    }
}

#[test]
fn a_folder_that_cannot_hold_logs_is_refused_first() {
    let mock = Mock::started(TOPOLOGY);
    for command in [&["down"][..], &["up", "--recreate"]] {
        assert_has(
            &mock
                .run(&[command, &["--logs", "topology.yaml/logs"]].concat())
                .fails(3),
            "cannot write",
        );
    }
    assert_eq!(mock.calls("kind delete"), 0);
}

#[test]
fn a_creation_past_its_time_is_stopped_and_deleted() {
    let mock = Mock::new();
    let said = mock
        .fault("kind create*", "hold")
        .run(&["up", "--create-timeout", "200ms"])
        .fails(3);
    assert_has(&said, "kind did not create the cluster in 200ms");
    assert!(mock.calls("kind delete") > 0);
}

#[test]
fn a_stated_port_that_is_taken_is_found_before_kind_runs() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    for field in [
        format!("allNodes: {{ports: ['127.0.0.1:{port}:80']}}"),
        format!("networking: {{apiServerPort: {port}}}"),
    ] {
        let mock = Mock::new();
        let said = mock
            .write("topology.yaml", &format!("{TOPOLOGY}\n{field}"))
            .run(&["up", "--retries", "1"])
            .fails(3);
        assert_has(&said, &format!("port {port} of the host is in use"));
        assert_has(&said, "topology.yaml:3:");
        assert_eq!(mock.calls("kind create"), 0);
        // The ports of an engine on another machine are not ours to try.
        mock.write("info.json", &json!({"Name": "another machine"}))
            .run(&["up"])
            .ok();
    }
}

#[test]
fn a_size_or_a_reservation_past_the_engine_is_found_before_kind_runs() {
    let docker = json!({"NCPU": 2, "MemTotal": 4_u64 << 30});
    let podman = json!({"host": {"cpus": 2, "memTotal": 4_u64 << 30}});
    let cases = [
        (
            "resources: {cpu: 2001m}",
            "more `cpu` than a node can have: the engine has 2",
        ),
        (
            "resources: {cpu: 2}, kubelet: {args: {kube-reserved: cpu=100m}}",
            "the kubelet's settings leave 1900m",
        ),
        (
            "kubelet: {args: {system-reserved: memory=500Gi}}",
            "more `memory` is reserved than the 4Gi",
        ),
        (
            "kubelet: {config: {kubeReserved: {cpu: 1}, systemReserved: {cpu: 1001m}}}",
            "more `cpu` is reserved",
        ),
    ];
    for engine in [docker, podman] {
        let mock = Mock::new();
        let up = |fields| {
            mock.write(
                "topology.yaml",
                &format!("{TOPOLOGY}\nallNodes: {{{fields}}}"),
            )
            .run(&["up"])
        };
        mock.write("info.json", &engine);
        for (fields, cause) in cases {
            let said = up(fields).fails(1);
            assert_has(&said, cause);
            assert_has(&said, "topology.yaml:3:");
        }
        assert_eq!(mock.calls("kind create"), 0);
        up("kubelet: {args: {system-reserved: memory=1Gi}}").ok();
    }
}

#[test]
fn a_node_that_does_not_boot_tells_of_inotify() {
    let mock = Mock::new();
    mock.write(
        "dump",
        "ERROR: failed to create cluster: could not find a log line that matches",
    );
    let said = mock
        .write(
            "boot",
            "Failed to create control group inotify object: Too many open files",
        )
        .run(&["up"])
        .fails(3);
    assert_has(&said, "fs.inotify.max_user_instances");
}

#[test]
fn a_node_that_has_not_booted_is_not_entered() {
    let mock = failing("", "error: no");
    mock.write("boot", "Welcome to Debian")
        .run(&["up"])
        .fails(3);
    assert_eq!(mock.calls("docker exec"), 0);
}
