use serde_json::json;

use super::{Mock, TOPOLOGY, whole_node};
use crate::released::fixture;
use crate::support::assert_has;

#[test]
fn with_nothing_to_change_nothing_is_written() {
    let mock = Mock::started(TOPOLOGY);
    assert_eq!(
        mock.run(&["up", "--reuse", "-o", "json"]).json()["reused"],
        true
    );
    assert_eq!(
        ["patch", "create", "replace", "export"].map(|write| mock.calls(write)),
        [0; 4]
    );
}

#[test]
fn a_cluster_with_the_first_record_is_reused_and_its_record_brought_up_to_date() {
    for (name, release) in [("recorded", "v1.34.0"), ("recorded-registries", "v1.29.2")] {
        let (mock, topology) = (Mock::piped(), fixture(&format!("7bba580/{name}.yaml")));
        mock.write(
            "record.json",
            &std::fs::read_to_string(fixture(&format!("7bba580/{name}.json"))).unwrap(),
        );
        let mut node = whole_node();
        node["status"]["nodeInfo"]["kubeletVersion"] = release.into();
        mock.write("nodes.json", &node);
        let reuse = ["up", "--reuse", topology.to_str().unwrap()];
        assert_has(
            &mock
                .run(&[&reuse[..], &["--kubernetes-version", "1.33"]].concat())
                .fails(1),
            "differs",
        );
        mock.run(&reuse).ok();
        assert_has(&mock.0.read("record.json"), "settings");
    }
}

#[test]
fn edited_labels_and_taints_are_corrected() {
    let mock = Mock::started(&TOPOLOGY.replace("a: b", "a: b, other: x"));
    mock.write(
        "topology.yaml",
        &TOPOLOGY.replace("labels", "taints: ['new:NoSchedule'], labels"),
    );
    let ran = mock.run(&["up", "--reuse"]);
    assert_has(
        &ran.stderr,
        "remove label other=x\n   t-control-plane: add taint new:NoSchedule\n",
    );
    assert_eq!(ran.status, Some(0));
}

#[test]
fn what_cannot_be_corrected_is_named_or_recreated() {
    let files = "apiServer: {files: {audit-policy-file: policy.yaml}}\nregistries: {a.test: {}}";
    let mock = Mock::new();
    mock.write("policy.yaml", "first")
        .write("topology.yaml", &format!("{TOPOLOGY}\n{files}"))
        .run(&["up"])
        .ok();
    mock.run(&["up", "--reuse", "--files-dir", "elsewhere"])
        .ok();

    mock.write("policy.yaml", "second").write(
        "layer.yaml",
        "networking: {podSubnet: 10.1.0.0/16}\npools: {w: 1}",
    );
    let refusal = mock
        .run(&["up", "--reuse", "topology.yaml", "layer.yaml"])
        .fails(1);
    assert_has(
        &refusal,
        ": apiServer.files.audit-policy-file, networking.podSubnet, pools.w\n",
    );
    assert_eq!(mock.calls("delete"), 0);
    assert_eq!(
        mock.run(&["up", "--reuse", "--recreate", "-o", "json"])
            .json()["reused"],
        false
    );
    assert_eq!(
        mock.run(&["up", "--reuse", "--recreate", "-o", "json"])
            .json()["reused"],
        true
    );
}

#[test]
fn a_kubelet_that_was_edited_in_its_node_is_named_or_recreated() {
    let mock = Mock::started(&format!(
        "{TOPOLOGY}\nallNodes: {{kubelet: {{config: {{maxPods: 50}}}}}}"
    ));
    let report =
        |pods: u32| mock.write("configz.json", &json!({"kubeletconfig": {"maxPods": pods}}));
    let either = ["up", "--reuse", "--recreate", "-o", "json"];
    assert_eq!(report(50).run(&either).json()["reused"], true);

    assert_has(
        &report(60).run(&["up", "--reuse"]).fails(1),
        "t-control-plane: kubelet.config.maxPods is 60, and should be 50",
    );
    assert_eq!(mock.calls("delete"), 0);
    assert_eq!(mock.run(&either).json()["reused"], false);
}

#[test]
fn what_others_did_is_left_alone_with_a_warning() {
    let (mock, mut node) = (Mock::new(), whole_node());
    let kubeadms = node["spec"]["taints"][0].clone();
    node["spec"]["taints"] = json!([kubeadms, {"key": "startup", "effect": "NoExecute"}]);
    mock.write(
        "topology.yaml",
        &TOPOLOGY.replace("labels", "taints: ['startup:NoExecute'], labels"),
    );
    mock.write("patched.json", &node).run(&["up"]).ok();

    node["spec"]["taints"] = json!([kubeadms, {"key": "leftover", "effect": "NoSchedule"}]);
    node["spec"]["unschedulable"] = true.into();
    let foreign = json!({"metadata": {"name": "kwok-0"}});
    let ran = mock
        .write("nodes.json", &format!("{node},{foreign}"))
        .write("calls", "")
        .run(&["up", "--reuse"]);
    for warning in [
        "startup:NoExecute is missing, and is left so",
        "is cordoned",
        "has the taint leftover:NoSchedule",
    ] {
        assert_has(&ran.stderr, warning);
    }
    assert_eq!((ran.status, mock.calls("patch")), (Some(0), 0));
    assert_has(
        &mock.run(&["verify"]).stderr,
        "note: t-control-plane is cordoned",
    );
}

#[test]
fn a_label_that_apply_gave_goes_when_the_topology_drops_it() {
    let mock = Mock::started(TOPOLOGY);
    mock.write("more.yaml", "allNodes: {labels: {other: x}}")
        .run(&["apply", "topology.yaml", "more.yaml"])
        .ok();
    assert_has(&mock.run(&["up", "--reuse"]).stderr, "remove label other=x");
}

#[test]
fn a_fault_of_the_kubeconfig_is_no_reason_to_recreate() {
    let mock = Mock::started(TOPOLOGY);
    let either = ["up", "--reuse", "--recreate", "--timeout", "0"];
    assert_has(
        &mock
            .write(".kube/config", "clusters: 3")
            .run(&either)
            .fails(3),
        "not a kubeconfig",
    );
    mock.write(".kube/config", "")
        .fault("kind export*", "always")
        .run(&either)
        .fails(3);
    assert_eq!(mock.calls("delete"), 0);
}
