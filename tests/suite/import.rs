use kind_config::{ImportOptions, Options, Source};
use serde_json::{Value, json};

use crate::check::{config, kubelet_args, pinned};
use crate::messages::kind_issue_3355;
use crate::support::{HEADER, Sandbox, assert_has, compile, releases, yaml};

fn import(config: &str, options: &Options, repair: bool) -> String {
    let mut import = ImportOptions::default();
    import.repair = repair;
    kind_config::import(&Source::new("kind.yaml", config), options, &import)
        .into_result()
        .unwrap()
        .0
}

#[test]
fn like_nodes_become_pools_and_settings_become_fields() {
    let worker = |tier: &str| json!({"role": "worker", "image": "kindest/node:v1.34.0", "labels": {"env": "ci", "tier": tier}});
    let mut tainted = worker("gpu");
    tainted["patches"] = json!([kubelet_args(
        "JoinConfiguration",
        &json!({"register-with-taints": "gpu=true:NoSchedule", "max-pods": "9"})
    )]);
    let text = config(json!({
        "name": "demo",
        "featureGates": {"ImageVolume": true},
        "patches": [
            {"kind": "ClusterConfiguration", "apiServer": {"certSANs": ["a.test"], "extraArgs": {"etcd-prefix": "${USER}:"}}, "imageRepository": "r.test", "networking": {"dnsDomain": "c.test"}},
            {"kind": "KubeletConfiguration", "maxPods": 50, "evictionHard": null},
        ],
        "nodes": [
            {"role": "control-plane", "image": "kindest/node:v1.34.0", "labels": {"env": "ci"}, "patches": [{"kind": "InitConfiguration", "nodeRegistration": {"taints": []}}],
             "extraPortMappings": [{"containerPort": 80, "hostPort": 8080}, {"containerPort": 53, "hostPort": -1, "protocol": "udp"}],
             "extraMounts": [{"hostPath": "~/data", "containerPath": "/data", "readOnly": true}]},
            worker("web"), worker("web"), tainted,
        ],
    }));
    insta::assert_snapshot!(import(&text, &Options::default(), false));
}

#[test]
fn a_dead_setting_is_left_out_with_a_warning_or_repaired() {
    let sandbox = Sandbox::new().file("kind.yaml", kind_issue_3355());
    let plain = sandbox.run(&["import", "kind.yaml"]);
    assert_has(&plain.stderr, "--repair puts it where it works");
    assert_has(
        &plain.stdout,
        "#   line 10: the label ingress-ready=true is lost (init-patch-on-joining-node)\n",
    );
    assert_eq!(
        yaml(&plain.ok())["pools"]["control-plane-2"]["labels"],
        json!({"nginx-controller": "true"})
    );

    let repaired = sandbox.run(&["import", "--repair", "kind.yaml"]);
    assert_eq!(repaired.stderr, "");
    assert_eq!(
        yaml(&repaired.ok())["pools"]["control-plane-2"]["labels"],
        json!({"nginx-controller": "true", "ingress-ready": "true"})
    );
}

#[test]
fn repair_revives_every_sort_of_lost_setting() {
    let old = pinned(
        "v1beta2",
        json!({"kind": "ClusterConfiguration", "scheduler": {"extraArgs": {"v": "3", "feature-gates": "AllBeta=true"}}}),
    );
    let text = config(json!({
        "featureGates": {"AllAlpha": true},
        "patches": [old],
        "nodes": [
            {"labels": {"a": "1"}, "patches": [kubelet_args("InitConfiguration", &json!({"node-labels": "b=2"}))]},
            {"role": "worker", "patches": [{"kind": "KubeletConfiguration", "maxPods": 7}, {"kind": "clusterconfiguration", "etcd": {"local": {"dataDir": "/tmp/e"}}}]},
        ],
    }));
    let expected = json!({
        "poolLabel": false,
        "featureGates": {"AllAlpha": true},
        "scheduler": {"args": {"feature-gates": "AllAlpha=true,AllBeta=true", "v": "3"}},
        "etcd": {"dataDir": "/tmp/e"},
        "pools": {"control-plane": {"labels": {"a": "1", "b": "2"}}, "workers": {"kubelet": {"config": {"maxPods": 7}}}},
    });
    assert_eq!(yaml(&import(&text, &Options::default(), true)), expected);
}

#[test]
fn a_pinned_patch_counts_as_live_unless_the_releases_say_otherwise() {
    let old = pinned(
        "v1beta3",
        kubelet_args("InitConfiguration", &json!({"v": "3"})),
    );
    let new = pinned(
        "v1beta4",
        kubelet_args(
            "InitConfiguration",
            &json!([{"name": "max-pods", "value": "4"}]),
        ),
    );
    let text = config(json!({"patches": [old, new]}));
    let imported = |options: &Options| yaml(&import(&text, options, false));
    let topology = |arguments: Value| json!({"poolLabel": false, "pools": {"control-plane": {"kubelet": {"args": arguments}}}});
    assert_eq!(
        imported(&Options::default()),
        topology(json!({"v": "3", "max-pods": "4"}))
    );
    assert_eq!(
        imported(&releases("0.31.0", "1.34")),
        topology(json!({"v": "3"}))
    );
    assert_eq!(
        imported(&releases("0.32.0", "1.36")),
        topology(json!({"max-pods": "4"}))
    );
}

#[test]
fn a_gate_that_one_component_loses_stays_lost_for_it() {
    let text = config(
        json!({"featureGates": {"AllAlpha": true}, "patches": [{"kind": "ClusterConfiguration", "scheduler": {"extraArgs": {"feature-gates": "AllBeta=true"}}}]}),
    );
    let compiled = compile(&import(&text, &Options::default(), false));
    let gates = ["scheduler", "apiServer"]
        .map(|component| compiled.plan().component_args[component]["feature-gates"].as_str());
    assert_eq!(gates, ["AllBeta=true", "AllAlpha=true"]);
}

#[test]
fn a_reserved_label_is_imported_as_a_deferred_one_and_other_errors_stop_it() {
    let compiled = compile(&import(
        &config(json!({"nodes": [{"labels": {"k8s.io/a": "b"}}]})),
        &Options::default(),
        false,
    ));
    assert_eq!(compiled.plan().nodes[0].deferred.labels["k8s.io/a"], "b");
    let sandbox = Sandbox::new().file(
        "kind.yaml",
        config(json!({"nodes": [{"labels": {"a": "b c"}}]})),
    );
    assert_has(
        &sandbox.run(&["import", "kind.yaml"]).fails(1),
        "invalid-label",
    );
}

#[test]
fn the_header_names_the_same_line_whatever_the_line_endings() {
    let text =
        config(json!({"patches": [{"kind": "ClusterConfiguration", "dns": {"imageTags": "1"}}]}));
    let imported = |ending: &str| import(&text.replace('\n', ending), &Options::default(), false);
    let line = text
        .lines()
        .position(|line| line.contains("imageTags"))
        .unwrap()
        + 1;
    for ending in ["\n", "\r\n", "\r"] {
        assert_has(&imported(ending), &format!("#   line {line}: `imageTags`"));
    }
}

#[test]
fn only_the_users_own_dead_settings_are_listed_as_left_out() {
    let patch = json!({"kind": "ClusterConfiguration", "apiServer": {"certSANs": ["a.test"]}, "dns": {"imageTags": "1"}});
    let topology = import(
        &config(json!({"patches": [patch]})),
        &releases("0.31.0", "1.34"),
        false,
    );
    assert_eq!(
        topology
            .lines()
            .filter(|line| line.starts_with("#   "))
            .collect::<Vec<_>>(),
        ["#   line 10: `imageTags` is lost (unknown-field)"]
    );
    assert_eq!(
        crate::support::patches(&yaml(&topology)),
        [json!({"kind": "ClusterConfiguration", "apiServer": {"certSANs": ["a.test"]}})]
    );
}

#[test]
fn a_stand_in_address_never_reaches_a_topology() {
    let copy = "[{op: copy, from: /nodeRegistration/kubeletExtraArgs/node-ip, path: /nodeRegistration/kubeletExtraArgs/address}]";
    let sandbox = Sandbox::new().file(
        "kind.yaml",
        config(
            json!({"kubeadmConfigPatchesJSON6902": [{"kind": "InitConfiguration", "patch": copy}]}),
        ),
    );
    assert_has(
        &sandbox.run(&["import", "kind.yaml"]).fails(1),
        "known only once the node runs",
    );
}

#[test]
fn out_rebases_paths_and_overwrites_only_when_forced() {
    let sandbox = Sandbox::new().file(
        "kind.yaml",
        HEADER.to_owned() + "nodes: [{extraMounts: [{hostPath: data, containerPath: /d}]}]",
    );
    let arguments = ["import", "kind.yaml", "--out", "deep/er/topology.yaml"];
    assert_eq!(sandbox.run(&arguments).ok(), "");
    assert_has(&sandbox.read("deep/er/topology.yaml"), "../../data:/d");
    assert_eq!(
        sandbox
            .run(&["plan", "-o", "json", "deep/er/topology.yaml"])
            .json()["nodes"][0]["mounts"][0]["hostPath"],
        json!(sandbox.path("data"))
    );

    let sandbox = sandbox.file("deep/er/topology.yaml", "mine");
    assert_has(&sandbox.run(&arguments).fails(1), "--force");
    assert_eq!(sandbox.read("deep/er/topology.yaml"), "mine");
    sandbox.run(&[&arguments[..], &["--force"]].concat()).ok();
    assert_has(&sandbox.read("deep/er/topology.yaml"), "pools:");
}

#[test]
fn repair_turns_a_workers_register_with_taints_into_taints() {
    let config = format!(
        "{}nodes:
- role: control-plane
- {{role: worker, kubeadmConfigPatches: ['{{kind: KubeletConfiguration, registerWithTaints: [{{key: c, effect: NoSchedule}}]}}']}}
- role: worker",
        crate::support::HEADER
    );
    let topology = Sandbox::new()
        .pipe(&["import", "--repair", "-"], config)
        .ok();
    let compiled = crate::support::compile(&topology);
    let taints = |index: usize| {
        compiled.plan().nodes[index]
            .taints
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [taints(1), taints(2)],
        [vec!["c:NoSchedule".to_owned()], vec![]]
    );
}
