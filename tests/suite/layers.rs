//! Variables, layers and flags.

use kind_config::{Error, Source, Topology};

use crate::support::{Ran, Sandbox, assert_has, compile, yaml};

/// Asserts that some layers come to the same config as one file.
#[track_caller]
fn assert_merges(layers: &[&str], expected: &str) {
    let merged = layers.iter().fold(Topology::new(), |topology, layer| {
        topology.layer(Source::new("layer", layer))
    });
    assert_eq!(
        merged.compile().unwrap().config(),
        compile(expected).config()
    );
}

#[test]
fn maps_merge_some_lists_add_up_and_the_rest_replaces() {
    assert_merges(
        &[
            "networking: {dnsSearch: [a]}\npools: {a: 2, b: {labels: {x: 1, y: 1}, taints: ['t:NoSchedule'], zones: [p]}}",
            "networking: {dnsSearch: [b]}\npools: {c: 1, b: {labels: {y: 2}, taints: ['u:NoSchedule'], zones: [q]}, a: {labels: {z: 1}}}",
            "pools: {b: 3, a: {labels: }}",
        ],
        "networking: {dnsSearch: [b]}\npools: {a: {count: 2, labels: {z: 1}}, b: {count: 3, labels: {x: 1, y: 2}, taints: ['t:NoSchedule', 'u:NoSchedule'], zones: [q]}, c: 1}",
    );
}

#[test]
fn reset_drops_what_was_inherited() {
    let base = "name: a\nallNodes: {labels: {all: 1, also: 1}}\npools: {a: {taints: ['t:NoSchedule'], labels: {x: 1}}, b: 1, c: 1}";
    assert_merges(
        &[
            base,
            "name: !reset\npools:\n  a: {taints: !reset ['u:NoSchedule'], labels: !reset {y: 1}}\n  b: !reset\n  c:\n    labels:\n      all: !reset",
        ],
        "pools: {control-plane: {labels: {all: 1, also: 1}}, a: {taints: ['u:NoSchedule'], labels: {y: 1}}, c: {labels: {also: 1}}}",
    );
    assert_merges(
        &[
            base,
            "allNodes: !reset\npools: !reset {d: 1}",
            "pools: {e: 1}",
        ],
        "name: a\npools: {d: 1, e: 1}",
    );
}

#[test]
fn zones_and_their_spread_key_are_one_setting() {
    let long = "pools: {w: {count: 2, spread: {topology.kubernetes.io/zone: [a, b]}}}";
    assert_merges(
        &[long, "pools: {w: {zones: [c]}}"],
        "pools: {w: {count: 2, zones: [c]}}",
    );
    assert_merges(&["pools: {w: {zones: [c]}}", long], long);
}

#[test]
fn a_later_version_or_image_replaces_both() {
    assert_merges(
        &[
            "image: own:v1.30.0\nkubernetesVersion: 1.30",
            "kubernetesVersion: 1.33",
        ],
        "kubernetesVersion: 1.33",
    );
    assert_merges(
        &["kubernetesVersion: ${UNSET}", "image: own:v1.23.0"],
        "image: own:v1.23.0",
    );
    let sandbox = Sandbox::with("image: own:v1.30.0");
    assert_eq!(
        sandbox
            .run(&["generate", "--kubernetes-version", "1.33"])
            .ok(),
        compile("kubernetesVersion: 1.33").config()
    );
}

#[test]
fn the_name_is_the_flags_then_the_variables_then_the_files() {
    let sandbox = Sandbox::with("name: file");
    let name = |arguments: &[&str], variable: &str| {
        Ran::of(
            sandbox
                .command(&["plan", "-o", "json"])
                .args(arguments)
                .env("KIND_CLUSTER_NAME", variable),
        )
        .json()["name"]
            .take()
    };
    assert_eq!(
        [
            name(&["--name", "flag"], "variable"),
            name(&[], "variable"),
            name(&[], "")
        ],
        ["flag", "variable", "file"]
    );
}

#[test]
fn variables_expand_as_in_a_shell_and_only_once() {
    let expand = |text: &str| {
        let topology = Topology::from_yaml(&format!("etcd: {{args: {{a: '{text}'}}}}"))
            .var("A", "${B}")
            .var("B", "b")
            .var("EMPTY", "");
        topology.compile().unwrap().plan().component_args["etcd"]["a"].clone()
    };
    assert_eq!(expand("${A}-${B}"), "${B}-b");
    assert_eq!(
        expand("${EMPTY:-d} ${NOT_SET_:-${B}c} ${B:-${NOT_SET_}}"),
        "d bc b"
    );
    assert_eq!(expand("$${B} $B $$ $ {B} $$${B}"), "${B} $B $$ $ {B} $${B}");
    assert_eq!(expand("${EMPTY}"), "");
}

#[test]
fn var_comes_before_the_environment() {
    let sandbox = Sandbox::with("name: ${A}-${B}");
    let plan = Ran::of(
        sandbox
            .command(&["plan", "-o", "json", "--var", "A=flag"])
            .envs([("A", "env"), ("B", "env")]),
    )
    .json();
    assert_eq!(plan["name"], "flag-env");
}

#[test]
fn what_expands_to_nothing_is_absent_but_a_label_is_empty() {
    assert_merges(
        &[
            "name: ${N_:-}\nfeatureGates: {AllBeta: '${N_:-}'}\npools:\n  w:\n    count: ${N_:-}\n    taints: ['${N_:-}']\n    labels: {a: '${N_:-}', '${K_:-k}': v}\n    kubelet: {config: {maxPods: '${N_:-}'}}",
        ],
        "pools: {w: {labels: {a: '', k: v}}}",
    );
}

#[test]
fn a_line_break_cannot_enter_a_raw_patch() {
    let topology = Topology::from_yaml(
        "kubeadmConfigPatches:\n- |\n  kind: ClusterConfiguration\n  imageRepository: ${R}\n",
    );
    assert_has(
        topology
            .clone()
            .var("R", "a.test")
            .compile()
            .unwrap()
            .config(),
        "imageRepository: a.test\n",
    );
    let Err(Error::Invalid(report)) = topology.var("R", "a\nclusterName: b").compile() else {
        panic!("it compiled")
    };
    let found = &report.diagnostics()[0];
    assert_eq!(
        (found.code.as_str(), found.line, found.column),
        ("invalid-variable", 4, 20)
    );
}

#[test]
fn what_expands_to_nothing_overrides_nothing() {
    let base = "
name: e2e
kubernetesVersion: 1.34.0
featureGates: {AllBeta: true}
networking: {dnsSearch: [a]}
apiServer: {args: {v: 2}}
pools: {w: {count: 3, zones: [a], labels: {k: v}, kubelet: {config: {maxPods: 5}}}}";
    let layer = "
name: ${E_:-}
image: ${E_:-}
featureGates: {AllBeta: '${E_:-}'}
networking: {dnsSearch: ['${E_:-}']}
apiServer: {args: {v: '${E_:-}'}}
pools:
  w:
    spread: {topology.kubernetes.io/zone: '${E_:-}'}
    zones: ['${E_:-}']
    labels: {k: '${E_:-}'}
    kubelet: {config: {maxPods: '${E_:-}'}}";
    let additions = "pools: {w: '${E_:-}', a: '${E_:-}', b: {count: '${E_:-}'}}\nregistries: {a.test: {mirrors: ['${E_:-}']}}";
    assert_merges(&[base, layer, additions], base);
    assert_merges(&["networking: {dnsSearch: ['${E_:-}']}"], "{}");
    let all = "allNodes: {labels: {k: v}, kubelet: {args: {v: 1}, config: {maxPods: 5}}}";
    let pool = "pools: {w: {labels: {k: '${E_:-}'}, kubelet: {args: {v: '${E_:-}'}, config: {maxPods: '${E_:-}'}}}}";
    assert_merges(&[all, pool], &format!("{all}\npools: {{w: 1}}"));
}

#[test]
fn a_later_layer_fills_in_what_expanded_to_nothing() {
    assert_merges(
        &[
            "allNodes: {labels: {a: b}}\npools: {w: '${E_:-}', x: {taints: ['${E_:-}']}}",
            "pools: {w: 2, x: {taints: ['t:NoSchedule']}}",
        ],
        "allNodes: {labels: {a: b}}\npools: {w: 2, x: {taints: ['t:NoSchedule']}}",
    );
}

#[test]
fn a_key_with_a_variable_merges_with_what_it_expands_to() {
    assert_merges(
        &["pools: {w: {labels: {a: b}}}", "pools: {'${E_:-w}': 2}"],
        "pools: {w: {count: 2, labels: {a: b}}}",
    );
}

#[test]
fn a_reset_pool_drops_all_nodes_and_a_pool_added_again_does_not() {
    let all = "allNodes: {labels: {a: b}, taints: ['t:PreferNoSchedule']}";
    let control_plane = "control-plane: {labels: {a: b}, taints: ['t:PreferNoSchedule']}";
    assert_merges(
        &[all, "pools: {w: !reset {count: 1}}"],
        &format!("pools: {{{control_plane}, w: 1}}"),
    );
    assert_merges(
        &[all, "pools: {w: !reset }", "pools: {w: 2}"],
        &format!("{all}\npools: {{w: 2}}"),
    );
}

#[test]
fn a_flag_is_one_key_however_it_is_spelt() {
    let flags = |flags: &str| format!("allNodes: {{kubelet: {{args: {{{flags}}}}}}}");
    assert_merges(
        &[&flags("--max-pods: 5"), &flags("max-pods: !reset ")],
        "{}",
    );
    assert_merges(
        &[&flags("max-pods: 5"), &flags("--max_pods: 6")],
        &flags("max-pods: 6"),
    );
}

#[test]
fn an_empty_label_follows_a_reset() {
    let labels = |labels: &str| format!("pools: {{w: {{labels: {{{labels}}}}}}}");
    assert_merges(
        &[&labels("a: b"), &labels("a: !reset "), &labels("a: ")],
        &labels("a: ''"),
    );
}

#[test]
fn an_aliased_host_range_runs_on_through_its_pools() {
    assert_merges(
        &["pools: {a: {ports: &ports ['8080-8089:80']}, b: {ports: *ports}}"],
        "pools: {a: {ports: ['8080:80']}, b: {ports: ['8081:80']}}",
    );
}

#[test]
fn a_name_built_from_the_variable_wins_over_it() {
    let sandbox =
        Sandbox::with("name: ${KIND_CLUSTER_NAME}-manager").file("plain.yaml", "name: plain");
    let run =
        |arguments: &[&str]| Ran::of(sandbox.command(arguments).env("KIND_CLUSTER_NAME", "ci"));
    assert_eq!(run(&["plan", "-o", "json"]).json()["name"], "ci-manager");
    assert_eq!(
        run(&["plan", "-o", "json", "--name", "flag"]).json()["name"],
        "flag"
    );
    assert_eq!(
        run(&["plan", "-o", "json", "topology.yaml", "plain.yaml"]).json()["name"],
        "ci"
    );
    assert_has(&run(&["generate"]).stderr, "give it `--name ci-manager`");
}

/// The kubelet patch of a topology's one pool that has one.
fn pool_patch(topology: &str) -> serde_json::Value {
    let sandbox = Sandbox::with(topology);
    sandbox.run(&["generate", "--files-dir", "side"]).ok();
    let [folder] = &sandbox.list("side")[..] else {
        panic!("one side folder")
    };
    let mut patch = yaml(&sandbox.read(&format!("side/{folder}/kubeletconfiguration+merge.yaml")));
    patch
        .as_object_mut()
        .unwrap()
        .retain(|key, _| key != "kind" && key != "apiVersion");
    patch
}

#[test]
fn a_pools_kubelet_config_differs_from_the_clusters_real_one() {
    let topology = "
kubeadmConfigPatches: ['{kind: KubeletConfiguration, evictionHard: {nodefs.available: 1%}}']
pools: {w: {kubelet: {config: {evictionHard: {nodefs.available: 0%}}}}}";
    assert_eq!(
        pool_patch(topology),
        yaml("evictionHard: {nodefs.available: 0%}")
    );
}

#[test]
fn a_pool_that_resets_a_kubelet_field_gets_its_default() {
    let topology = "
networking: {serviceSubnet: 10.3.0.0/16}
allNodes: {kubelet: {config: {clusterDNS: [192.0.2.1], maxPods: 5, authentication: {anonymous: {enabled: true}}}}}
pools: {w: {kubelet: {config: !reset }}}";
    let defaults = "
clusterDNS: [10.3.0.10]
maxPods: null
authentication: {anonymous: {enabled: false}}";
    assert_eq!(pool_patch(topology), yaml(defaults));
}

#[test]
fn a_clusters_allow_silences_only_that_cluster() {
    let spread = "pools: {w: {zones: [a, b]}}";
    for (allow_in_b, count) in [("", 1), ("allow: [unused-spread],", 0)] {
        let text = format!(
            "clusters:\n  a: {{allow: [unused-spread], {spread}}}\n  b: {{{allow_in_b} {spread}}}"
        );
        let report = kind_config::Topology::from_yaml(&text).check();
        assert_eq!(report.diagnostics().len(), count, "{report}");
    }
}

#[test]
fn a_unique_name_leaves_room_for_the_longest_key() {
    let text = format!(
        "name: {}\nclusters: {{a: {{}}, {}: {{}}}}",
        "n".repeat(22),
        "k".repeat(24)
    );
    let topology = kind_config::Topology::from_yaml(&text);
    for topology in [topology.clone(), topology.uniquely_named()] {
        assert!(!topology.check().has_errors(), "{}", topology.check());
    }
}
