//! `apply` and `verify`.

use serde_json::{Value, json};

use super::{Mock, fresh_node, whole_node};
use crate::released::assert_only_grew;
use crate::support::{CONTROL_PLANE, assert_has, items};

#[test]
fn verify_reports_what_apply_then_mends() {
    let mock = Mock::piped();
    let differences = json!([
        {"kind": "label", "node": "t-control-plane", "key": "k8s.io/a", "expected": "b", "found": null},
        {"kind": "taint", "node": "t-control-plane", "expected": {"key": null, "value": "", "effect": null}, "found": null},
    ]);
    let verdict = mock.run(&["verify", "-o", "json"]);
    assert_only_grew(
        &differences,
        &serde_json::from_str(&verdict.stdout).unwrap(),
        "verify",
    );
    assert_eq!(verdict.status, Some(1));
    assert_has(&mock.run(&["apply"]).ok(), "add label k8s.io/a=b");
    mock.run(&["verify"]).ok();
}

#[test]
fn a_conflict_is_retried_on_the_newer_node_and_keeps_its_taints() {
    let theirs = json!({"key": "theirs", "value": "", "effect": "NoExecute", "timeAdded": "2030-01-01T00:00:00Z"});
    let ours = json!({"key": CONTROL_PLANE, "value": "", "effect": "NoSchedule"});
    let (mock, mut newer) = (Mock::piped(), fresh_node());
    (
        newer["metadata"]["resourceVersion"],
        newer["spec"]["taints"],
    ) = (json!("2"), json!([theirs]));
    assert_eq!(
        mock.write("newer.json", &newer)
            .run(&["apply"])
            .ok()
            .lines()
            .count(),
        2
    );
    let patch = |version: &str, taints: Value| json!({"metadata": {"labels": {"k8s.io/a": "b"}, "resourceVersion": version}, "spec": {"taints": taints}});
    assert_eq!(
        mock.patches(),
        [patch("1", json!([ours])), patch("2", json!([theirs, ours]))]
    );
}

#[test]
fn nothing_is_written_in_a_dry_run_or_to_other_nodes() {
    let mock = Mock::piped();
    assert_has(
        &mock
            .write("more.yaml", "pools: {w: 1}")
            .run(&["apply", "--dry-run"])
            .ok(),
        "add label k8s.io/a=b",
    );
    assert_has(
        &mock.run(&["apply", "topology.yaml", "more.yaml"]).fails(1),
        "t-worker: the node is missing",
    );
    assert_eq!(mock.calls("patch"), 0);
    assert_has(
        &mock.fault("kubectl*", "always").run(&["apply"]).fails(3),
        "API server is up",
    );
}

#[test]
fn apply_says_that_it_left_a_taint_missing() {
    let mock = Mock::piped();
    mock.write("more.yaml", "allNodes: {taints: ['own:PreferNoSchedule']}");
    assert_has(
        &mock.run(&["apply", "topology.yaml", "more.yaml"]).stderr,
        "own:PreferNoSchedule is missing, and is left so",
    );
}

#[test]
fn many_nodes_take_few_processes_and_keep_what_they_had() {
    let worker = |index: usize| {
        let name = format!(
            "t-worker{}",
            if index == 1 {
                String::new()
            } else {
                index.to_string()
            }
        );
        let metadata = json!({"name": name, "resourceVersion": "7", "annotations": {"theirs": "x"}, "managedFields": []});
        json!({"metadata": metadata, "spec": {"providerID": format!("kind://docker/t/{name}"), "podCIDR": "a"}})
            .to_string()
    };
    let nodes: Vec<String> = (1..=500)
        .map(worker)
        .chain([whole_node().to_string()])
        .collect();
    let mock = Mock::piped();
    mock.write("nodes.json", &nodes.join(","))
        .write("topology.yaml", "name: t\npools: {w: 500}");
    assert_eq!(mock.run(&["apply"]).ok().lines().count(), 500);
    assert!(mock.calls("kubectl") <= 4);
    let sent: Value = serde_json::from_str(&mock.0.read("replaced.json")).unwrap();
    let first = &items(&sent["items"])[0];
    let metadata = json!({"name": "t-worker", "resourceVersion": "7", "labels": {"kind-config/pool": "w"}, "annotations": {"theirs": "x"}});
    assert_eq!(
        (&first["metadata"], &first["spec"]["podCIDR"]),
        (&metadata, &json!("a"))
    );
}

#[test]
fn verify_compares_the_release_the_family_and_the_kubelets() {
    let topology = "
name: t
kubernetesVersion: 1.33.4
networking: {ipFamily: ipv6}
allNodes:
  kubelet:
    config: {maxPods: 200, syncFrequency: 90s, kubeReserved: {cpu: 100m}, podsPerCore: 3}
    args: {pods-per-core: 5}";
    let reported = json!({"maxPods": 12, "syncFrequency": "1m30s", "podsPerCore": 5});
    let mock = Mock::piped();
    let ran = mock
        .write("topology.yaml", topology)
        .write("configz.json", &json!({"kubeletconfig": reported}))
        .run(&["verify"]);
    let expected = "\
t-control-plane: kubernetesVersion is 1.34.0, and should be 1.33.4
t-control-plane: networking.ipFamily is ipv4, and should be ipv6
t-control-plane: kubelet.config.maxPods is 12, and should be 200
t-control-plane: kubelet.config.kubeReserved.cpu is unset, and should be 100m
";
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(1), expected));
    assert_has(
        &ran.stderr,
        "Compared: nodes, labels, taints, the release, the IP family, the kubelet's settings.",
    );
}

#[test]
fn a_node_that_is_not_ready_is_a_note_and_a_minor_takes_any_patch() {
    let (mock, mut node) = (Mock::piped(), fresh_node());
    node["status"]["conditions"] = json!([]);
    mock.write("nodes.json", &node).write(
        "topology.yaml",
        "name: t\nkubernetesVersion: 1.34\nallNodes: {kubelet: {args: {max-pods: 5}}}",
    );
    let ran = mock.run(&["verify"]);
    assert_has(
        &ran.stderr,
        "is not Ready\nnote: the kubelet of t-control-plane did not answer",
    );
    assert_eq!(ran.status, Some(0));
}

#[test]
fn a_cluster_that_fails_hides_no_other_and_is_named_on_its_error() {
    let mock = Mock::new();
    mock.write("topology.yaml", "name: ci\nclusters: {east: {}, west: {}}");
    for command in [
        &["verify"][..],
        &["verify", "-o", "json"],
        &["apply"],
        &["load", "app:dev"],
    ] {
        let errors = mock.run(command).fails(3);
        let starts: Vec<&str> = errors
            .lines()
            .filter_map(|line| line.split(';').next())
            .collect();
        assert_eq!(
            starts,
            [
                "east: error: kind has no cluster named ci-east",
                "west: error: kind has no cluster named ci-west"
            ]
        );
    }
}
