//! `fastStart` gives way to all that is stated, and to a second control plane.

use std::collections::BTreeMap;

use kind_config::{Source, Topology};

use crate::support::{Sandbox, assert_has, compile, plan, releases};

const QPS: &str = "controllerManager.extraArgs.kube-api-qps";
const GATE: &str = "featureGates.PublicKeysECDSA";

fn tuned(rest: &str) -> BTreeMap<String, String> {
    let compiled = compile(&format!(
        "fastStart: true\nkubernetesVersion: 1.34\nallow: [nothing-schedulable]\n{rest}"
    ));
    assert_eq!(compiled.warnings().to_string(), "", "{rest}");
    compiled.plan().fast_start.clone()
}

#[test]
fn off_is_the_same_as_absent() {
    assert_eq!(compile("fastStart: false").config(), compile("{}").config());
    assert!(compile("fastStart: false").plan().fast_start.is_empty());
}

#[test]
fn plan_shows_what_it_set() {
    assert_has(
        &Sandbox::with("fastStart: true").run(&["plan"]).ok(),
        &format!("{QPS}: 500"),
    );
}

#[test]
fn several_control_planes_keep_leader_election() {
    let elections = |rest| {
        tuned(rest)
            .keys()
            .filter(|path| path.ends_with("leader-elect"))
            .count()
    };
    assert_eq!(elections("pools: {workers: 2}"), 1);
    assert_eq!(elections("pools: {control-plane: 3}"), 0);
    assert_eq!(
        elections("controllerManager: {args: {leader_elect_lease_duration: 30s}}"),
        0
    );
    assert_eq!(
        elections("pools: {a: {role: control-plane}, b: {role: control-plane, count: 2}}"),
        0
    );
}

#[test]
fn a_stated_value_wins_however_it_is_stated() {
    let patch =
        "['{kind: ClusterConfiguration, controllerManager: {extraArgs: {kube-api-qps: \"7\"}}}']";
    for rest in [
        "controllerManager: {args: {kube-api-qps: 7}}".to_owned(),
        format!("kubeadmConfigPatches: {patch}"),
        format!("pools: {{control-plane: {{kubeadmConfigPatches: {patch}}}}}"),
    ] {
        let compiled = compile(&format!("fastStart: true\n{rest}"));
        assert_eq!(
            compiled.plan().component_args["controllerManager"]["kube-api-qps"],
            "7"
        );
        assert!(
            !tuned(&rest).contains_key(QPS) && tuned(&rest).contains_key(GATE),
            "{rest}"
        );
    }
}

#[test]
fn a_choice_of_keys_is_left_alone() {
    let rsa = "kubeadmConfigPatches: ['{kind: ClusterConfiguration, featureGates: {PublicKeysECDSA: false}}']";
    assert!(
        !compile(&format!("fastStart: true\n{rsa}"))
            .config()
            .contains("ECDSA-P256")
    );
}

#[test]
fn one_output_serves_each_of_kubeadms_apis() {
    let config = compile("fastStart: true").config().to_owned();
    for (kind, kubernetes, keys) in [
        ("0.31.0", "1.21.14", GATE),
        ("0.31.0", "1.34.0", GATE),
        ("0.32.0", "1.36.1", "encryptionAlgorithm"),
    ] {
        let options = releases(kind, kubernetes);
        assert_eq!(
            kind_config::check(&[Source::new("kind.yaml", &config)], &options).to_string(),
            ""
        );
        assert_eq!(
            plan(&config, &options).component_args["controllerManager"]["kube-api-qps"],
            "500"
        );
        let compiled = Topology::from_yaml("fastStart: true")
            .options(options)
            .compile()
            .unwrap();
        assert!(
            compiled.plan().fast_start.contains_key(keys),
            "{kubernetes}"
        );
    }
}
