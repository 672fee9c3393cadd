//! What each field of a topology comes to.

use kind_config::Topology;
use serde_json::{Value, json};

use crate::support::{CONTROL_PLANE, EXCLUDED, Sandbox, assert_has, compile, items, patches, yaml};

fn config(topology: &str) -> Value {
    yaml(compile(topology).config())
}

fn image(topology: &str) -> String {
    compile(topology).plan().nodes[0]
        .image
        .clone()
        .unwrap_or_default()
}

#[test]
fn scalars_keep_their_text_and_take_their_fields_type() {
    let compiled = compile(
        "pools:\n  w:\n    count: '2'\n    labels: {a: on, b: 1.10, c: 010, d: , e: True, 7: 0x1F}\n    kubelet: {args: {--v: 04}}",
    );
    let node = &compiled.plan().nodes[2];
    assert_eq!(
        ["a", "b", "c", "d", "e", "7"].map(|key| node.labels[key].as_str()),
        ["on", "1.10", "010", "", "True", "0x1F"]
    );
    assert_eq!(node.kubelet_args["v"], "04");
}

#[test]
fn anchors_merge_keys_and_json_are_read() {
    let anchored = "x-base: &base {count: 2, labels: {a: b}}\nx-unused: ${UNSET}\npools:\n  one: *base\n  two: {count: 1, <<: *base}\n";
    let as_json =
        r#"{"pools": {"one": {"count": 2, "labels": {"a": "b"}}, "two": {"labels": {"a": "b"}}}}"#;
    assert_eq!(compile(anchored).config(), compile(as_json).config());
}

#[test]
fn files_read_the_same_however_they_are_saved() {
    let text = "---\n# café\npools:\n  w:\n    role: worker\n    ports: [{containerPort: 53, protocol: UDP}]\n    taints: ['a:NoSchedule']\n    kubeadmConfigPatches:\n    - |\n      kind: JoinConfiguration\n      caCertPath: /ca\n";
    let utf16 = |encode: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(encode)
            .collect::<Vec<u8>>()
    };
    let variants = [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        format!("{text}---\n...\n").into_bytes(),
        text.replace("UDP", "udp")
            .replace("NoSchedule", "noschedule")
            .replace("worker", "Worker")
            .into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    let sandbox = Sandbox::new();
    let clean = sandbox.pipe(&["generate", "-"], text).ok();
    for variant in variants {
        assert_eq!(sandbox.pipe(&["generate", "-"], variant).ok(), clean);
    }
    assert_has(
        &sandbox
            .pipe(&["generate", "-"], b"name: a\n# caf\xe9\n".to_vec())
            .fails(1),
        "not UTF-8 text\n --> <stdin>:2:6",
    );
}

#[test]
fn numbers_in_steps_sizes_and_annotations_keep_their_text() {
    let text = "\u{feff}setup:\r\n- run: [echo, yes, 010, 1.10] # a\r\npools:\r\n  w:\r\n    simulated: Yes\r\n    annotations: {v: 1.10}\r\n    resources: {cpu: 0.70}\r\n";
    let compiled = compile(text);
    let (plan, node) = (compiled.plan(), &compiled.plan().simulated[0]);
    assert_eq!(plan.steps[1].description, "run echo yes 010 1.10");
    assert_eq!(
        [&node.annotations["v"], &node.resources["cpu"]],
        ["1.10", "0.70"]
    );
}

#[test]
fn what_cannot_be_read_gets_its_cause() {
    for (text, cause) in [
        ("name:\u{a0}a\npools: {}", "no-break space"),
        ("```yaml\nname: a\n```", "Markdown fence"),
        ("pools:\n\tw: 1", "not tabs"),
        ("pools: {w: ${COUNT}}", "put quotes around a variable"),
        (
            "#\ta tab far from the fault\nname: a\npools:\n  w: 1\n x: 2",
            "check the indentation",
        ),
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            assert_has(
                &Topology::from_yaml(&text.replace('\n', ending))
                    .compile()
                    .unwrap_err()
                    .to_string(),
                cause,
            );
        }
    }
}

#[test]
fn versions_become_images() {
    assert_eq!(image("pools: {}"), "");
    assert!(
        image("kubernetesVersion: 1.30\nkindVersion: 0.31.0")
            .starts_with("kindest/node:v1.30.13@sha256:397209b3")
    );
    assert!(
        image("kubernetesVersion: 1.30\nkindVersion: v0.23.0")
            .starts_with("kindest/node:v1.30.0@sha256:047357ac")
    );
    assert!(
        image("kubernetesVersion: v1.34.0\nkindVersion: 0.31.0")
            .starts_with("kindest/node:v1.34.0@sha256:7416a61b")
    );
    assert_eq!(image("kubernetesVersion: 1.34.1"), "kindest/node:v1.34.1");
    assert_eq!(
        image("kubernetesVersion: v1.34.0-rc.1"),
        "kindest/node:v1.34.0-rc.1"
    );
    assert_eq!(
        image("kubernetesVersion: 1.99.0\nfeatureGates: {FromTheFuture: true}"),
        "kindest/node:v1.99.0"
    );
}

#[test]
fn with_no_kind_the_image_is_one_that_most_can_use_and_the_header_says_which() {
    for (minor, release, kind) in [
        ("1.30", "v1.30.8@", "v0.20"),
        ("1.34", "v1.34.3@", "v0.27"),
        ("1.37", "v1.37.0@", "v0.32"),
    ] {
        let compiled = compile(&format!("kubernetesVersion: {minor}"));
        assert_has(compiled.config(), release);
        assert_has(
            compiled.config(),
            &format!("# Its image needs kind {kind} or later"),
        );
    }
    assert!(
        image("kubernetesVersion: 1.31\nkindVersion: 0.23.0").starts_with("kindest/node:v1.31.4@")
    );
}

#[test]
fn an_images_tag_gives_the_release_whose_taints_are_kept() {
    let taints = |image: &str| {
        compile(&format!("image: {image}\npools: {{w: 1}}"))
            .plan()
            .nodes[0]
            .taints[0]
            .key
            .clone()
    };
    assert_eq!(
        taints("localhost:5000/node:v1.23.6"),
        "node-role.kubernetes.io/master"
    );
    assert_eq!(taints("localhost:5000/node:v1.2.0"), CONTROL_PLANE);
}

#[test]
fn what_no_config_can_say_is_deferred_with_its_commands() {
    let compiled = compile(
        "name: one\npools: {control-plane: {schedulable: false, excludeFromLoadBalancers: true, labels: {k8s.io/a: b}}}",
    );
    assert_has(
        compiled.config(),
        &format!(
            "#   kubectl --context kind-one label node one-control-plane k8s.io/a=b {EXCLUDED}= --overwrite\n"
        ),
    );
    assert_has(
        compiled.config(),
        &format!(
            "#   kubectl --context kind-one taint node one-control-plane {CONTROL_PLANE}:NoSchedule --overwrite\n"
        ),
    );
    assert_eq!(
        compiled
            .warnings()
            .diagnostics()
            .iter()
            .map(|each| each.code.as_str())
            .collect::<Vec<_>>(),
        ["needs-apply"; 3]
    );
}

#[test]
fn without_a_pool_label_the_selector_is_what_tells_the_pool_apart() {
    let compiled = compile(
        "poolLabel: false\npools: {a: {labels: {x: 1, y: 1}}, b: {labels: {x: 1, y: 2}}, c: {labels: {x: 2, y: 1}}, d: {labels: {x: 1}}}",
    );
    let selector = |pool: &str| json!(compiled.plan().pool(pool).unwrap().node_selector);
    assert_eq!(
        [selector("a"), selector("b"), selector("d")],
        [json!({"x": "1", "y": "1"}), json!({"y": "2"}), Value::Null]
    );
}

#[test]
fn ports_expand_ranges_and_give_each_node_its_own() {
    let compiled = compile(
        "allNodes: {ports: ['9000-9009:90']}\npools:\n  control-plane: {ports: ['[::1]:53:53/UDP', 5000-5001:6000-6001, 443, '127.0.0.1::22']}\n  w: {count: 2, ports: [30000-30001:30000]}",
    );
    let ports: Vec<String> = compiled
        .plan()
        .nodes
        .iter()
        .map(|node| {
            node.ports
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect();
    assert_eq!(
        ports,
        [
            "9000:90 [::1]:53:53/udp 5000:6000 5001:6001 0:443 127.0.0.1:0:22",
            "9001:90 30000:30000",
            "9002:90 30001:30000"
        ]
    );
}

#[test]
fn paths_start_from_the_file_that_names_them() {
    let sandbox = Sandbox::new().file("a/base.yaml", "allNodes: {mounts: ['../data:/one:ro', '~/x:/two']}").file(
        "b/layer.yaml",
        "allNodes: {mounts: [{hostPath: data, containerPath: /three, propagation: hosttocontainer}]}",
    );
    let expected = json!([
        {"hostPath": sandbox.path("data"), "containerPath": "/one", "readOnly": true},
        {"hostPath": sandbox.path("x"), "containerPath": "/two"},
        {"hostPath": sandbox.path("b/data"), "containerPath": "/three", "propagation": "HostToContainer"},
    ]);
    assert_eq!(
        yaml(
            &sandbox
                .run(&["generate", "a/base.yaml", "b/layer.yaml"])
                .ok()
        )["nodes"][0]["extraMounts"],
        expected
    );
}

#[test]
fn an_empty_dns_search_differs_from_none() {
    assert_eq!(
        config("networking: {dnsSearch: []}")["networking"],
        json!({"dnsSearch": []})
    );
    assert_eq!(
        config("networking: {dnsSearch: [a.test, 'no']}")["networking"],
        json!({"dnsSearch": ["a.test", "no"]})
    );
    assert_eq!(config("networking: {dnsSearch: }").get("networking"), None);
}

#[test]
fn gate_arguments_merge_by_key_and_certificate_names_add_to_kinds() {
    let config = config(
        "featureGates: {AllAlpha: true, AllBeta: true}\nruntimeConfig: {api/alpha: on}\napiServer:\n  args: {feature-gates: AllBeta=false, runtime-config: api/beta=true}\n  certSANs: [a.test]",
    );
    let expected = json!({
        "extraArgs": {"feature-gates": "AllBeta=false,AllAlpha=true", "runtime-config": "api/beta=true,api/alpha=true"},
        "certSANs": ["localhost", "127.0.0.1", "a.test"],
    });
    assert_eq!(patches(&config)[0]["apiServer"], expected);
}

#[test]
fn two_components_may_mount_different_folders_at_one_path() {
    let config = config(
        "apiServer: {mounts: ['/usr:/config']}\nscheduler: {mounts: ['/etc:/config']}\npools: {control-plane: 3, w: 1}",
    );
    for (component, source) in [("apiServer", "/usr"), ("scheduler", "/etc")] {
        let volume = &patches(&config)[0][component]["extraVolumes"][0];
        assert_eq!(volume["mountPath"], "/config");
        let has_source = |node: &Value| {
            items(&node["extraMounts"]).iter().any(|mount| {
                mount["containerPath"] == volume["hostPath"] && mount["hostPath"] == source
            })
        };
        assert_eq!(
            items(&config["nodes"])
                .iter()
                .map(has_source)
                .collect::<Vec<_>>(),
            [true, true, true, false]
        );
    }
}

#[test]
fn kubelet_and_proxy_fields_are_typed() {
    let config = config(
        "kubeProxy: {conntrack: {min: '010'}}\nallNodes:\n  kubelet:\n    config: {maxPods: '50', reservedSystemCPUs: 0, failSwapOn: 'no', kubeReserved: {cpu: 1}, memoryThrottlingFactor: '0.8', logging: {verbosity: '2', options: {a: 1, b: on}}}",
    );
    let kubelet = json!({"kind": "KubeletConfiguration", "maxPods": 50, "reservedSystemCPUs": "0", "failSwapOn": false, "kubeReserved": {"cpu": "1"}, "memoryThrottlingFactor": 0.8, "logging": {"verbosity": 2, "options": {"a": 1, "b": "on"}}});
    assert_eq!(
        patches(&config),
        [
            json!({"kind": "KubeProxyConfiguration", "conntrack": {"min": 10}}),
            kubelet
        ]
    );
}

#[test]
fn a_pools_kubelet_config_is_its_difference_from_the_clusters() {
    let sandbox = Sandbox::with(
        "allNodes: {kubelet: {config: {maxPods: 50, failSwapOn: true}}}\npools:\n  same: {kubelet: {config: {maxPods: 50}}}\n  reset: {kubelet: {config: !reset {podsPerCore: 5}}}",
    );
    let config = yaml(&sandbox.run(&["generate"]).ok());
    let folders: Vec<_> = items(&config["nodes"])
        .iter()
        .map(|node| node["extraMounts"][0]["hostPath"].as_str())
        .collect();
    let [None, None, Some(folder)] = folders[..] else {
        panic!("{folders:?}")
    };
    let expected = json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "failSwapOn": false, "podsPerCore": 5, "maxPods": null});
    assert_eq!(
        yaml(&sandbox.read(&format!("{folder}/kubeletconfiguration+merge.yaml"))),
        expected
    );
}

#[test]
fn registries_become_hosts_files() {
    let sandbox = Sandbox::with(
        "registries:\n  'r.test:5000': {mirrors: ['https://h.test/v2/a\"b'], ca: ca.crt, skipVerify: true}",
    )
    .file("ca.crt", "");
    let mounts = yaml(&sandbox.run(&["generate"]).ok())["nodes"][0]["extraMounts"].take();
    assert_eq!(
        (&mounts[0]["hostPath"], &mounts[1]["containerPath"]),
        (
            &json!(sandbox.path("ca.crt")),
            &json!("/etc/containerd/certs.d/r.test_5000_/hosts.toml")
        )
    );
    let hosts: Value =
        toml::from_str(&sandbox.read(mounts[1]["hostPath"].as_str().unwrap())).unwrap();
    let ca = &mounts[0]["containerPath"];
    let mirror = json!({"capabilities": ["pull", "resolve"], "override_path": true, "ca": ca, "skip_verify": true});
    assert_eq!(
        hosts,
        json!({"ca": ca, "skip_verify": true, "host": {"https://h.test/v2/a\"b": mirror}})
    );
}

#[test]
fn raw_patches_pass_through_unchanged() {
    for text in [
        "kind: ClusterConfiguration\n\n# note\nimageRepository: a\n",
        "  kind: ClusterConfiguration",
        "kind: ClusterConfiguration\n  \n\n",
        "kind:\tClusterConfiguration",
    ] {
        assert_eq!(
            config(&json!({"kubeadmConfigPatches": [text]}).to_string())["kubeadmConfigPatches"],
            json!([text])
        );
    }
}

#[test]
fn raw_operations_pass_through_at_either_level() {
    let operations = json!([{"kind": "KubeletConfiguration", "group": "kubelet.config.k8s.io", "version": "v1beta1", "patch": "- {op: add, path: /maxPods, value: 5}\n"}]);
    let scope = json!({"kubeadmConfigPatchesJSON6902": operations});
    assert_eq!(
        config(&scope.to_string())["kubeadmConfigPatchesJSON6902"],
        operations
    );
    assert_eq!(
        config(&json!({"pools": {"control-plane": scope}}).to_string())["nodes"][0]["kubeadmConfigPatchesJSON6902"],
        operations
    );
}

#[test]
fn top_level_operations_apply_after_the_generated_patches() {
    let topology = "kubeadmConfigPatchesJSON6902:\n- kind: JoinConfiguration\n  patch: '[{op: add, path: /nodeRegistration/taints/-, value: {key: b, effect: NoExecute}}]'\npools: {w: {taints: ['a:NoSchedule']}}";
    assert_eq!(
        compile(topology).plan().nodes[1]
            .taints
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        ["a:NoSchedule", "b:NoExecute"]
    );
}

#[test]
fn a_pool_built_in_code_is_the_same_as_one_in_text() {
    let pool = kind_config::Pool::workers("w", 2)
        .label("a", "on")
        .taint("t:NoSchedule")
        .zones(["x", "y"])
        .port("80-81:80")
        .mount("/usr:/u")
        .kubelet_arg("provider-id", "${V}");
    let in_code = Topology::new()
        .pool(kind_config::Pool::control_planes("c", 1).schedulable(true))
        .pool(pool)
        .compile()
        .unwrap();
    let in_text = "pools:\n  c: {role: control-plane, schedulable: true}\n  w: {count: 2, labels: {a: on}, taints: ['t:NoSchedule'], zones: [x, y], ports: ['80-81:80'], mounts: ['/usr:/u'], kubelet: {args: {provider-id: '$${V}'}}}";
    assert_eq!(in_code.config(), compile(in_text).config());
}

#[test]
fn code_can_set_any_field_and_later_options_keep_the_name() {
    let topology = Topology::new()
        .name("kept")
        .options(kind_config::Options::default())
        .set(["apiServer", "args", "oidc-username-prefix"], "${TEXT}")
        .set(
            ["pools", "a.b"],
            serde_json::json!({"count": 2, "labels": {"example.com/on": true}}),
        );
    let text = "name: kept\napiServer: {args: {oidc-username-prefix: '$${TEXT}'}}\npools: {a.b: {count: 2, labels: {example.com/on: true}}}";
    assert_eq!(topology.compile().unwrap().config(), compile(text).config());
    assert_has(
        &topology.set(["pool"], 1).compile().unwrap_err().to_string(),
        "did you mean `pools`?",
    );
}
