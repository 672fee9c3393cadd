//! Real kind and kubeadm judge what `generate` and `patches` print.

use std::cell::Cell;
use std::process::Command;

use kind_config::{Options, Source, Topology};
use proptest::strategy::Strategy;
use serde_json::{Value, json};

use super::recording::{Recording, arguments, record, tool};
use crate::check::{config, kubelet_args};
use crate::support::layered::layered;
use crate::support::random::{seeded, topologies};
use crate::support::{
    HEADER, Marks, Ran, Sandbox, assert_has, documents, examples, plan, releases, root, yaml,
};

const KINDS: [&str; 2] = ["0.23.0", "0.31.0"];
const KUBERNETES: [&str; 3] = ["1.22.4", "1.24.3", "1.34.3"];

fn matrix() -> impl Iterator<Item = (&'static str, &'static str)> {
    KINDS
        .into_iter()
        .flat_map(|kind| KUBERNETES.map(|kubernetes| (kind, kubernetes)))
}

fn kubeadm_verdict(config: &str, kubernetes: &str) -> Result<(), String> {
    let sandbox = Sandbox::new().file("kubeadm.yaml", config);
    // Older releases have no `validate`. `migrate` reads as strictly, but only warns.
    let subcommand = if kubernetes < "1.28" {
        ["migrate", "--old-config"]
    } else {
        ["validate", "--config"]
    };
    let ran = Ran::of(
        Command::new(tool("kubernetes", kubernetes, "kubeadm"))
            .arg("config")
            .args(subcommand)
            .arg(sandbox.path("kubeadm.yaml")),
    );
    if ran.status == Some(0) && !ran.stderr.contains("error unmarshaling") {
        Ok(())
    } else {
        Err(ran.stderr)
    }
}

fn recorded_and_validated(config: &str, kind: &str, kubernetes: &str) -> Recording {
    let recording = record(&Sandbox::new(), config, kind, kubernetes).unwrap();
    for node in recording.nodes.values() {
        assert_eq!(
            kubeadm_verdict(&node.kubeadm_config, kubernetes),
            Ok(()),
            "{config}"
        );
    }
    recording
}

#[test]
#[ignore = "needs kind and kubeadm: run tests/install-tools"]
fn the_examples_reach_their_nodes() {
    for example in examples() {
        for (kind, kubernetes) in matrix() {
            let context = format!(
                "{} on kind {kind} and Kubernetes {kubernetes}",
                example.display()
            );
            let outcome = Topology::from_file(&example)
                .options(releases(kind, kubernetes))
                .compile();
            if example.ends_with("cpu-pinning.yaml") && kubernetes < "1.25" {
                assert_has(&outcome.unwrap_err().to_string(), "1.25 and later can");
                continue;
            }
            let compiled = outcome.unwrap();
            let recording = recorded_and_validated(compiled.config(), kind, kubernetes);
            let mut marks = recording.marks();
            for node in &compiled.plan().nodes {
                let marks = marks.get_mut(&node.name).expect(&context);
                assert!(
                    marks
                        .labels
                        .keys()
                        .all(|key| !node.deferred.labels.contains_key(key)),
                    "{context}"
                );
                marks.labels.extend(node.deferred.labels.clone());
                marks
                    .labels
                    .retain(|key, _| !node.deferred.remove_labels.contains(key));

                let recorded = &recording.nodes[&node.container];
                assert_eq!(
                    recorded.docker("--volume="),
                    node.mounts
                        .iter()
                        .map(ToString::to_string)
                        .collect::<Vec<_>>(),
                    "{context}"
                );
                assert!(
                    node.ports.iter().all(|port| recorded
                        .docker("--publish=")
                        .contains(&format!("{port}/TCP").as_str())),
                    "{context}"
                );
            }
            assert_eq!(marks, Marks::of_plan(compiled.plan()), "{context}");
        }
    }
}

#[test]
#[ignore = "needs kind and kubeadm: run tests/install-tools"]
fn random_topologies_reach_their_nodes() {
    let turn = Cell::new(0);
    seeded(60, &topologies(), |topology| {
        let (kind, kubernetes) = matrix()
            .nth(turn.replace(turn.get() + 1) % matrix().count())
            .unwrap();
        let compiled = Topology::from_yaml(&topology.text())
            .options(releases(kind, kubernetes))
            .compile()
            .unwrap();
        let recording = recorded_and_validated(compiled.config(), kind, kubernetes);
        assert_eq!(recording.marks(), topology.expected(recording.minor, false));
    });
}

#[test]
#[ignore = "needs kind and kubeadm: run tests/install-tools"]
fn random_layers_reach_their_nodes() {
    let turn = Cell::new(0);
    let valid = layered().prop_filter("valid, with a worker", |layers| {
        layers.expected().is_ok_and(|all| !all.is_empty())
    });
    seeded(40, &valid, |layers| {
        let (kind, kubernetes) = matrix()
            .nth(turn.replace(turn.get() + 1) % matrix().count())
            .unwrap();
        let releases = Source::new(
            "releases",
            &format!("{{kindVersion: {kind}, kubernetesVersion: {kubernetes}}}"),
        );
        let topology = layers
            .topology(true)
            .layer(layers.blank_layer())
            .layer(releases);
        let recording =
            recorded_and_validated(topology.compile().unwrap().config(), kind, kubernetes);
        let marks = recording.marks();
        let workers = recording
            .nodes
            .iter()
            .filter(|(_, node)| !node.is_control_plane);
        let found: Vec<_> = workers
            .map(|(name, node)| (marks[name].clone(), node.other_arguments()))
            .collect();
        assert_eq!(Ok(found), layers.expected());
    });
}

#[test]
#[ignore = "needs kind and kubeadm: run tests/install-tools"]
fn the_comparison_fails_when_a_later_control_plane_is_given_an_init_patch() {
    let compiled = Topology::from_file(root().join("examples/three-control-planes.yaml"))
        .compile()
        .unwrap();
    let marks = |config: &str| {
        record(&Sandbox::new(), config, "0.31.0", "1.34.3")
            .unwrap()
            .marks()
    };
    assert_eq!(
        marks(compiled.config())["ha-control-plane2"].labels["ingress-ready"],
        "true"
    );

    let sabotaged = marks(
        &compiled
            .config()
            .replacen("JoinConfiguration", "InitConfiguration", 1),
    );
    assert_ne!(sabotaged, Marks::of_plan(compiled.plan()));
    assert_eq!(
        sabotaged["ha-control-plane2"].labels.get("ingress-ready"),
        None
    );
}

#[test]
#[ignore = "needs kind and kubeadm: run tests/install-tools"]
fn kubeadm_refuses_a_misspelt_field_on_every_release_tested() {
    for kubernetes in KUBERNETES {
        let misspelt = config(
            json!({"patches": [{"kind": "InitConfiguration", "nodeRegistration": {"taint": []}}]}),
        );
        let recording = record(&Sandbox::new(), &misspelt, "0.31.0", kubernetes).unwrap();
        assert_has(
            &kubeadm_verdict(
                &recording.nodes["kind-control-plane"].kubeadm_config,
                kubernetes,
            )
            .unwrap_err(),
            "taint",
        );
    }
}

#[test]
#[ignore = "needs kubeadm: run tests/install-tools"]
fn kubeadm_accepts_patches_in_both_shapes_merged_into_its_defaults() {
    let sandbox = Sandbox::new();
    let discovery = json!({"bootstrapToken": {"apiServerEndpoint": "192.0.2.1:6443", "token": "abcdef.0123456789abcdef", "unsafeSkipCAVerification": true}});
    for api in ["v1beta3", "v1beta4"] {
        for example in examples() {
            for patch in documents(
                &sandbox
                    .run(&["patches", "--kubeadm-api", api, example.to_str().unwrap()])
                    .ok(),
            ) {
                let mut full = if patch["kind"] == "InitConfiguration" {
                    json!({"localAPIEndpoint": {"advertiseAddress": "192.0.2.1"}})
                } else {
                    json!({"discovery": discovery})
                };
                full["nodeRegistration"] =
                    json!({"name": "node", "criSocket": "unix:///run/containerd/containerd.sock"});
                json_patch::merge(&mut full, &patch);
                let cluster = json!({"apiVersion": patch["apiVersion"], "kind": "ClusterConfiguration", "kubernetesVersion": "v1.34.3"});
                assert_eq!(
                    kubeadm_verdict(&format!("{full}\n---\n{cluster}\n"), "1.34.3"),
                    Ok(()),
                    "{patch}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs kind and kubeadm: run tests/install-tools"]
fn awkward_text_arrives_at_kind_unchanged() {
    let topology = Topology::from_yaml(
        "apiServer: {args: {oidc-username-prefix: '${TEXT}'}}\nallNodes: {kubelet: {config: {providerID: '${TEXT}'}}}",
    );
    for text in [
        "it's \"quoted\" \\ # no comment",
        "one\n---\ntwo\r\n",
        "${HOME} $${X} {{ .NodeAddress }} {% x %}",
        "on",
        "010",
        "a\u{1b}\u{feff}\u{a0}\u{2028}\té: b",
    ] {
        let recording = recorded_and_validated(
            topology
                .clone()
                .var("TEXT", text)
                .compile()
                .unwrap()
                .config(),
            "0.31.0",
            "1.34.3",
        );
        assert_eq!(
            arguments(&recording.shared("ClusterConfiguration")["apiServer"]["extraArgs"])["oidc-username-prefix"],
            text
        );
        assert_eq!(recording.shared("KubeletConfiguration")["providerID"], text);
    }
}

/// Configs with patches, of which some fail.
fn patched_configs() -> Vec<String> {
    let operations = |kind: &str, text: &str| {
        config(json!({"kubeadmConfigPatchesJSON6902": [{"kind": kind, "patch": text}]}))
    };
    let merge = |patch: Value| config(json!({"patches": [patch]}));
    vec![
        operations(
            "InitConfiguration",
            "[{op: replace, path: /nodeRegistration/name, value: a}]",
        ),
        operations("JoinConfiguration", "[{op: remove, path: /nope}]"),
        operations(
            "ClusterConfiguration",
            "[{op: add, path: /scheduler/extraArgs/v, value: '1'}]",
        ),
        operations(
            "ClusterConfiguration",
            "[{op: add, path: /apiServer/extraArgs/v, value: '1'}]",
        ),
        operations(
            "KubeletConfiguration",
            "[{op: replace, path: /evictionHard/nodefs.available, value: 1%}]",
        ),
        operations(
            "ClusterConfiguration",
            "[{op: add, path: /apiServer/certSANs/-1, value: a}, {op: remove, path: /apiServer/certSANs/-3}]",
        ),
        operations(
            "ClusterConfiguration",
            "[{op: add, path: /apiServer/certSANs/-3, value: a}, {op: test, path: /apiServer/certSANs/0, value: a}]",
        ),
        operations(
            "ClusterConfiguration",
            "[{op: add, path: /apiServer/certSANs/-4, value: a}]",
        ),
        operations(
            "ClusterConfiguration",
            "[{op: replace, path: /apiServer/certSANs/-3, value: a}]",
        ),
        operations(
            "ClusterConfiguration",
            "[{op: test, path: /imageRepository, value: null}]",
        ),
        operations(
            "ClusterConfiguration",
            "[{op: test, path: /clusterName, value: other}]",
        ),
        operations(
            "ClusterConfiguration",
            "[{op: add, path: /imageRepository}]",
        ),
        operations(
            "ClusterConfiguration",
            "[{op: copy, from: /clusterName, path: /apiServer/extraArgs/a}, {op: move, from: /apiServer/extraArgs/a, path: /apiServer/extraArgs/b}]",
        ),
        config(json!({"kubeadmConfigPatchesJSON6902": [{
            "version": "kubeadm.k8s.io/v1beta3",
            "kind": "ClusterConfiguration",
            "patch": "[{op: add, path: /apiServer/extraArgs/v, value: '3'}]",
        }]})),
        operations("Nothing", "[{op: bogus}]"),
        merge(kubelet_args("InitConfiguration", &json!({"max-pods": 33}))),
        merge(kubelet_args(
            "InitConfiguration",
            &json!([{"name": "v", "value": "1"}]),
        )),
        merge(json!({"kind": "KubeletConfiguration", "maxPods": "33"})),
        merge(json!({"kind": "KubeletConfiguration", "reservedSystemCPUs": 0})),
        merge(json!({"kind": "KubeletConfiguration", "syncFrequency": "10"})),
        merge(json!({"kind": "KubeletConfiguration", "syncFrequency": "1m0.5s"})),
        merge(json!({"Kind": "InitConfiguration", "nodeRegistration": {"name": "a_b"}})),
        merge(
            json!({"kind": "ClusterConfiguration", "apiServer": {"certSANs": ["https://a.test"]}}),
        ),
        merge(
            json!({"kind": "ClusterConfiguration", "apiServer": {"certSANs": ["*.a.test", "::1", "Dev.Example.com"]}}),
        ),
        merge(json!(["a"])),
        config(
            json!({"networking": {"ipFamily": "ipv6"}, "patches": [{"kind": "ClusterConfiguration", "controllerManager": {"extraArgs": {"node-cidr-mask-size": "80"}}}]}),
        ),
        merge(json!({"kind": "KubeletConfiguration", "providerID": "\u{7f}"})),
        merge(json!({"kind": "KubeletConfiguration", "providerID": "\u{9f}"})),
        merge(json!({"kind": "KubeletConfiguration", "providerID": "\u{ffff}"})),
    ]
}

#[test]
#[ignore = "needs kind and kubeadm: run tests/install-tools"]
fn check_gives_an_error_just_where_kind_or_kubeadm_fails() {
    let mut configs = patched_configs();
    let fields = [
        "name: A",
        "nodes: [{role: Worker}]",
        "nodes: [{role: worker}]",
        "nodes: [~, {role: ''}]",
        "nodes: [{extraPortMappings: [{containerPort: '80'}]}]",
        "nodes: [{extraPortMappings: [{containerPort: 0x50, hostPort: 80.0, protocol: udp}]}]",
        "nodes: [{extraPortMappings: [{containerPort: 1, hostPort: 1, listenAddress: 0.0.0.0}, {containerPort: 1, hostPort: 1, listenAddress: '::'}]}]",
        "nodes: [{extraMounts: [{hostPath: /, containerPath: /a, propagation: none}]}]",
        "featureGates: {AllBeta: 'true'}",
        "featureGates: {AllBeta: 'yes', AllAlpha: }",
        "x-anchor: 1",
        "networking: {dnsDomain: a.test}",
        "networking: {ipFamily: IPv6}",
        "networking: {ipFamily: dual, podSubnet: 10.1.0.0/16}",
        "networking: {serviceSubnet: 10.0.0.0/11}",
        "networking: {serviceSubnet: 10.0.0.0/28}",
        "networking: {serviceSubnet: 10.0.0.0/29}",
        "networking: {podSubnet: 10.0.0.0/25}",
        "networking: {podSubnet: 12.0.0.0/7}",
        "networking: {podSubnet: 10.96.0.0/16}",
        "containerdConfigPatches: ['[a']",
        "kubeadmConfigPatches: ['', '# nothing', \"kind: KubeletConfiguration\\nmaxPods: 1\\nmaxPods: 2\"]",
    ];
    configs.extend(fields.map(|fields| format!("{HEADER}{fields}\n")));

    let options: Options = releases("0.31.0", "1.34.3");
    for config in configs {
        let recording = record(&Sandbox::new(), &config, "0.31.0", "1.34.3");
        let verdict = recording.and_then(|recording| {
            recording
                .nodes
                .values()
                .try_for_each(|node| kubeadm_verdict(&node.kubeadm_config, "1.34.3"))?;
            recording.assert_agrees_with(&plan(&config, &options), &config);
            Ok(())
        });
        let report = kind_config::check(&[Source::new("kind.yaml", &config)], &options);
        assert_eq!(
            report.has_errors(),
            verdict.is_err(),
            "{}\n{report}\n{verdict:?}",
            yaml(&config)
        );
    }
}
