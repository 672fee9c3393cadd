//! Variables, layers and flags.

use kind_config::{Error, Source, Topology};

use crate::support::{Ran, Sandbox, assert_has, compile};

/// Asserts that some layers come to the same config as one file.
#[track_caller]
fn assert_merges(layers: &[&str], expected: &str) {
    let merged = layers.iter().fold(Topology::new(), |topology, layer| topology.layer(Source::new("layer", layer)));
    assert_eq!(merged.compile().unwrap().config(), compile(expected).config());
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
    assert_merges(&[base, "allNodes: !reset\npools: !reset {d: 1}", "pools: {e: 1}"], "name: a\npools: {d: 1, e: 1}");
}

#[test]
fn zones_and_their_spread_key_are_one_setting() {
    let long = "pools: {w: {count: 2, spread: {topology.kubernetes.io/zone: [a, b]}}}";
    assert_merges(&[long, "pools: {w: {zones: [c]}}"], "pools: {w: {count: 2, zones: [c]}}");
    assert_merges(&["pools: {w: {zones: [c]}}", long], long);
}

#[test]
fn a_later_version_or_image_replaces_both() {
    assert_merges(
        &["image: own:v1.30.0\nkubernetesVersion: 1.30", "kubernetesVersion: 1.33"],
        "kubernetesVersion: 1.33",
    );
    assert_merges(&["kubernetesVersion: ${UNSET}", "image: own:v1.23.0"], "image: own:v1.23.0");
    let sandbox = Sandbox::with("image: own:v1.30.0");
    assert_eq!(
        sandbox.run(&["generate", "--kubernetes-version", "1.33"]).ok(),
        compile("kubernetesVersion: 1.33").config()
    );
}

#[test]
fn the_name_is_the_flags_then_the_variables_then_the_files() {
    let sandbox = Sandbox::with("name: file");
    let name = |arguments: &[&str], variable: &str| {
        Ran::of(sandbox.command(&["plan", "-o", "json"]).args(arguments).env("KIND_CLUSTER_NAME", variable)).json()["name"].take()
    };
    assert_eq!(
        [name(&["--name", "flag"], "variable"), name(&[], "variable"), name(&[], "")],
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
    assert_eq!(expand("${EMPTY:-d} ${NOT_SET_:-${B}c} ${B:-${NOT_SET_}}"), "d bc b");
    assert_eq!(expand("$${B} $B $$ $ {B} $$${B}"), "${B} $B $$ $ {B} $${B}");
    assert_eq!(expand("${EMPTY}"), "");
}

#[test]
fn var_comes_before_the_environment() {
    let sandbox = Sandbox::with("name: ${A}-${B}");
    let plan =
        Ran::of(sandbox.command(&["plan", "-o", "json", "--var", "A=flag"]).envs([("A", "env"), ("B", "env")])).json();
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
    let topology =
        Topology::from_yaml("kubeadmConfigPatches:\n- |\n  kind: ClusterConfiguration\n  imageRepository: ${R}\n");
    assert_has(topology.clone().var("R", "a.test").compile().unwrap().config(), "imageRepository: a.test\n");
    let Err(Error::Invalid(report)) = topology.var("R", "a\nclusterName: b").compile() else { panic!("it compiled") };
    let found = &report.diagnostics()[0];
    assert_eq!((found.code.as_str(), found.line, found.column), ("invalid-variable", 4, 20));
}
