use std::collections::BTreeSet;

use base64::Engine;
use kind_config::Topology;
use proptest::strategy::Strategy;
use serde_json::{Value, json};

use crate::support::random::{RandomTopology, seeded, topologies};
use crate::support::{EXCLUDED, Ran, Sandbox, assert_has, documents, items, root};

const GENERATE: [&str; 3] = ["generate", "--format", "cluster-api"];
const AWS: &str = "
kubernetesVersion: v1.34.0
clusterApi: {infrastructure: {kind: AWSCluster, name: prod}}
allNodes: {machineTemplate: {kind: AWSMachineTemplate, name: small}}
";

fn manifests(topology: &str) -> String {
    Sandbox::with(topology).run(&GENERATE).ok()
}

fn of_kind(manifests: &str, kind: &str) -> Vec<Value> {
    let mut objects = documents(manifests);
    objects.retain(|object| object["kind"] == kind);
    objects
}

fn names(manifests: &str, kind: &str) -> Vec<String> {
    let name = |object: Value| object["metadata"]["name"].as_str().unwrap().to_owned();
    of_kind(manifests, kind).into_iter().map(name).collect()
}

fn flag(registration: &Value, name: &str) -> Option<String> {
    let flags = items(&registration["nodeRegistration"]["kubeletExtraArgs"]);
    let flag = flags.iter().find(|flag| flag["name"] == name)?;
    Some(flag["value"].as_str().unwrap().into())
}

#[test]
fn the_example_and_its_plan() {
    let example = root().join("examples/cluster-api.yaml");
    let run = |command| {
        Sandbox::new()
            .run(&[
                command,
                "--format",
                "cluster-api",
                "--strict",
                example.to_str().unwrap(),
            ])
            .ok()
    };
    insta::assert_snapshot!("manifests", run("generate"));
    insta::assert_snapshot!("plan", run("plan"));
}

#[test]
fn nothing_of_kinds_reaches_a_real_machine() {
    let topology = format!(
        "{AWS}name: shop\nfastFailover: true\nfeatureGates: {{ImageVolume: true}}\npools: {{w: {{kubelet: {{config: {{maxPods: 9}}}}}}}}"
    );
    let text = manifests(&topology);
    for kinds in [
        "abcdef",
        "token",
        "unsafeSkipCAVerification",
        "evictionHard",
        "eviction-hard",
        "failSwapOn",
        "imageGC",
        "cgroupRoot",
        "kindest",
        "kind://",
        "172.18.",
        "localhost",
        "hostpath-provisioner",
        "preflight",
        "Dev",
    ] {
        assert!(!text.contains(kinds), "{kinds} in\n{text}");
    }
    let sandbox = Sandbox::with(&topology);
    assert_eq!(
        Ran::of(sandbox.command(&GENERATE).env("KIND_CLUSTER_NAME", "other")).ok(),
        text
    );
    assert_eq!(sandbox.list(""), ["topology.yaml"]);
}

#[test]
fn the_fields_of_cluster_api_change_nothing_for_kind() {
    let generate = |topology: &str| Sandbox::with(topology).run(&["generate", "--strict"]).ok();
    assert_eq!(generate(AWS), generate("kubernetesVersion: v1.34.0"));
}

#[test]
fn a_template_is_renamed_by_just_the_edits_that_change_it() {
    let templates = |a: &str| {
        let text = manifests(&format!("pools:\n  a: {{{a}}}\n  b: 1"));
        [
            names(&text, "KubeadmConfigTemplate"),
            names(&text, "DevMachineTemplate"),
            names(&text, "MachineDeployment"),
        ]
        .concat()
    };
    let base =
        "kubelet: {args: {v: 2, max-pods: 9}, config: {podPidsLimit: 9, cpuCFSQuota: false}}";
    let before = templates(base);
    let renamed = |pool: &str| -> Vec<usize> {
        let after = templates(pool);
        (0..before.len())
            .filter(|index| before[*index] != after[*index])
            .collect()
    };
    let reordered =
        "kubelet: {config: {cpuCFSQuota: false, podPidsLimit: 9}, args: {max-pods: 9, v: 2}}";
    assert_eq!(renamed(reordered), [0; 0]);
    assert_eq!(
        renamed(&format!(
            "{base}, count: 5, labels: {{node-role.kubernetes.io/a: }}"
        )),
        [0; 0]
    );
    for edit in [
        "labels: {a: b}",
        "taints: [a:NoSchedule]",
        "sysctls: {net.core.somaxconn: 9}",
    ] {
        assert_eq!(renamed(&format!("{base}, {edit}")), [0], "{edit}");
    }
    assert_eq!(renamed(&base.replace("Limit: 9", "Limit: 8")), [0]);
    assert_eq!(
        renamed(&format!("{base}, image: example.com/node:v1.34.0")),
        [3]
    );
}

#[test]
fn each_combination_has_a_deployment_with_a_valid_name_of_its_own() {
    let text = manifests(&format!(
        "pools:
          a: {{count: 5, zones: [x, y], spread: {{rack: [r1, r2]}}}}
          by-index: {{count: 2, labels: {{slot: '${{node.index}}'}}}}
          ported: {{count: 2, ports: ['808${{node.index}}:80']}}
          GPU_1: 1
          gpu.1: 1
          {0}a: 1
          {0}b: 1",
        "p".repeat(62)
    ));
    let all = names(&text, "MachineDeployment");
    let readable = [
        "a-x-r1",
        "a-x-r2",
        "a-y-r1",
        "a-y-r2",
        "by-index-0",
        "by-index-1",
        "ported",
    ];
    assert_eq!(all[..7], readable.map(|name| format!("kind-{name}")));
    assert_eq!(all.iter().collect::<BTreeSet<_>>().len(), 11);
    assert!(
        all.iter()
            .all(|name| name.len() <= 63 && *name == name.to_lowercase() && !name.contains('_')),
        "{all:?}"
    );

    let deployments = of_kind(&text, "MachineDeployment");
    let replicas: Vec<_> = deployments[..7]
        .iter()
        .map(|each| each["spec"]["replicas"].clone())
        .collect();
    assert_eq!(replicas, [2, 1, 1, 1, 1, 1, 2]);
    assert_eq!(
        deployments[2]["spec"]["template"]["spec"]["failureDomain"],
        "y"
    );
}

#[test]
fn a_new_count_leaves_no_deployment_behind() {
    let deployments = |pool: &str| {
        let all = of_kind(
            &manifests(&format!("pools: {{w: {{{pool}}}}}")),
            "MachineDeployment",
        );
        all.iter()
            .map(|each| {
                format!(
                    "{}={}",
                    each["metadata"]["name"].as_str().unwrap(),
                    each["spec"]["replicas"]
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(
        deployments("count: 1, zones: [a, b]"),
        ["kind-w-a=1", "kind-w-b=0"]
    );
    assert_eq!(
        deployments("count: 3, zones: [a, a, b]"),
        ["kind-w-a=2", "kind-w-b=1"]
    );
    assert_eq!(deployments("labels: {i: '${node.index}'}"), ["kind-w-0=1"]);
}

#[test]
fn the_order_of_taints_and_registries_renames_nothing() {
    let topology = |first: &str, second: &str| {
        manifests(&format!(
            "registries: {{{first}.test: {{skipVerify: true}}, {second}.test: {{skipVerify: true}}}}\npools: {{w: {{taints: ['{first}:NoExecute', '{second}:NoExecute']}}}}"
        ))
    };
    assert_eq!(topology("a", "b"), topology("b", "a"));
}

#[test]
fn control_planes_in_zones_become_failure_domains() {
    let text = manifests(
        "pools: {control-plane: {count: 3, zones: [a, b]}, w: {count: 2, zones: [b, c]}}",
    );
    let domains = json!([{"name": "a", "controlPlane": true}, {"name": "b", "controlPlane": true}, {"name": "c", "controlPlane": false}]);
    assert_eq!(
        of_kind(&text, "DevCluster")[0]["spec"]["backend"]["docker"]["failureDomains"],
        domains
    );
    assert!(
        !of_kind(&text, "KubeadmControlPlane")[0]
            .to_string()
            .contains("zone")
    );
}

#[test]
fn a_file_arrives_byte_for_byte_whatever_cloud_init_would_make_of_it() {
    let contents: [&[u8]; 8] = [
        b"plain\n\n---\n",
        b"",
        b"no end",
        b"  indented\n",
        b"a\r\n",
        b"{{ ds }}\n",
        b"\xef\xbb\xbfa\n",
        b"\xff\x00",
    ];
    for (index, content) in contents.into_iter().enumerate() {
        let sandbox = Sandbox::with("apiServer: {files: {audit-policy-file: my $(policy).yaml}}")
            .file("my $(policy).yaml", content);
        let objects = of_kind(&sandbox.run(&GENERATE).ok(), "KubeadmControlPlane");
        let file = &objects[0]["spec"]["kubeadmConfigSpec"]["files"][0];
        assert_eq!(
            file["path"],
            "/etc/kind-config/kube-apiserver/audit-policy-file/my___policy_.yaml"
        );
        let text = file["content"].as_str().unwrap_or_default();
        if index < 2 {
            assert_eq!(
                (text.as_bytes(), &file["encoding"]),
                (content, &Value::Null)
            );
        } else {
            assert_eq!(file["encoding"], "base64");
            assert_eq!(
                base64::engine::general_purpose::STANDARD
                    .decode(text)
                    .unwrap(),
                content
            );
        }
    }
}

#[test]
fn a_pools_own_gate_wins_over_the_clusters() {
    let text = manifests(
        "featureGates: {ImageVolume: true, KubeletPSI: true}
pools:
  a: {kubelet: {config: {featureGates: {ImageVolume: false}}}}
  b: {kubelet: {args: {feature-gates: ImageVolume=false}}}",
    );
    let gates = |template: Value| {
        flag(
            &template["spec"]["template"]["spec"]["joinConfiguration"],
            "feature-gates",
        )
        .unwrap()
    };
    let found: Vec<_> = of_kind(&text, "KubeadmConfigTemplate")
        .into_iter()
        .map(gates)
        .collect();
    assert_eq!(
        found,
        ["KubeletPSI=true", "ImageVolume=false,KubeletPSI=true"]
    );
}

#[test]
fn what_is_past_a_limit_of_the_schemas_is_refused_with_no_output() {
    let many = |count: usize, item: &dyn Fn(usize) -> String| {
        (0..count).map(item).collect::<Vec<_>>().join(", ")
    };
    let cases = [
        (
            format!(
                "pools: {{w: {{labels: {{{}}}}}}}",
                many(20, &|n| format!("k{n}: {}", "v".repeat(60)))
            ),
            "1024 characters in the labels",
        ),
        (
            format!(
                "pools: {{w: {{taints: [{}]}}}}",
                many(101, &|n| format!("t{n}:PreferNoSchedule"))
            ),
            "100 taints",
        ),
        (
            format!("etcd: {{args: {{{}}}}}", many(101, &|n| format!("f{n}: a"))),
            "100 flags",
        ),
        (
            format!("etcd: {{args: {{name: {}}}}}", "a".repeat(1025)),
            "1024 characters in the flag",
        ),
        (
            format!(
                "apiServer: {{certSANs: [{}]}}",
                many(98, &|n| format!("n{n}"))
            ),
            "100 names",
        ),
        (
            format!(
                "pools: {{w: {{count: 101, zones: [{}]}}}}",
                many(101, &|n| format!("z{n}"))
            ),
            "100 zones",
        ),
        (
            format!(
                "registries: {{{}}}",
                many(200, &|n| format!("r{n}.test: {{skipVerify: true}}"))
            ),
            "200 files",
        ),
        (
            "apiServer: {files: {audit-policy-file: big}}".into(),
            "10240 characters in a file",
        ),
    ];
    for (topology, limit) in cases {
        let error = Sandbox::with(&topology)
            .file("big", "a\n".repeat(5121))
            .run(&GENERATE)
            .fails(1);
        assert_has(
            &error,
            &format!("error[limit-exceeded]: Cluster API takes at most {limit}"),
        );
        assert_has(&error, "--> topology.yaml:1:");
    }
}

#[test]
fn several_clusters_are_written_together_or_not_at_all() {
    let sandbox = Sandbox::with(
        "name: m\nfastStart: true\nclusters: {a: {}, b: {pools: {control-plane: '${COUNT:-1}'}}}",
    );
    let ran = sandbox.run(&GENERATE);
    assert_eq!(ran.stderr.matches("warning[").count(), 1);
    assert_eq!(names(&ran.ok(), "Cluster"), ["m-a", "m-b"]);
    assert_eq!(
        names(
            &sandbox
                .run(&[&GENERATE[..], &["--cluster", "b"]].concat())
                .ok(),
            "Cluster"
        ),
        ["m-b"]
    );
    assert_has(
        &sandbox
            .run(&[&GENERATE[..], &["--var", "COUNT=2"]].concat())
            .fails(1),
        "even-control-planes",
    );
    let plan = sandbox
        .run(&["plan", "--format", "cluster-api", "-o", "json"])
        .json();
    assert_eq!(
        plan["clusters"]["b"]["machines"][0]["name"],
        "m-b-control-plane"
    );
}

#[test]
fn the_plan_has_the_nodes_that_kind_would_give_but_for_what_is_reported() {
    seeded(
        200,
        &topologies().prop_map(RandomTopology::for_cluster_api),
        |topology| {
            let manifests = Topology::from_yaml(&topology.text())
                .compile_for_cluster_api()
                .unwrap();
            let mut planned = Vec::new();
            for group in &manifests.plan().machines {
                let taints: BTreeSet<String> =
                    group.taints.iter().map(ToString::to_string).collect();
                planned.extend(vec![(group.labels.clone(), taints); group.replicas]);
            }
            let mut expected = Vec::new();
            for mut node in topology.expected(34, true).into_values() {
                node.labels.retain(|key, _| {
                    let is_lost =
                        ["k8s.io/d", "alpha.kubernetes.io/cpu-policy"].contains(&key.as_str());
                    assert!(
                        !is_lost
                            || manifests
                                .warnings()
                                .to_string()
                                .contains(&format!("the label `{key}` reaches only"))
                    );
                    !is_lost
                });
                if node.labels.contains_key(crate::support::CONTROL_PLANE) {
                    node.labels.insert(EXCLUDED.into(), String::new());
                }
                expected.push((node.labels, node.taints));
            }
            planned.sort();
            expected.sort();
            assert_eq!(planned, expected);

            let config =
                &of_kind(manifests.yaml(), "KubeadmControlPlane")[0]["spec"]["kubeadmConfigSpec"];
            assert!(flag(&config["initConfiguration"], "node-labels").is_some());
            assert_eq!(config["initConfiguration"], config["joinConfiguration"]);
        },
    );
}
