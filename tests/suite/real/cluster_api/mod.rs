//! Real kubeadm starts a cluster from the manifests, and its API server then judges other manifests.

mod machines;
mod schemas;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use self::machines::Machines;
use super::live::{KUBERNETES, eventually};
use crate::support::{Marks, assert_has, documents, items};

const TOPOLOGY: &str = "
networking: {podSubnet: 10.200.0.0/16, serviceSubnet: 10.100.0.0/16, dnsDomain: shop.test}
featureGates: {ImageVolume: true}
apiServer:
  args: {audit-log-path: '-'}
  files: {audit-policy-file: policy.yaml}
registries:
  registry.test: {mirrors: ['http://${cluster.name}-mirror:5000']}
allNodes:
  labels: {env: ci}
  kubelet: {config: {podPidsLimit: 777}}
pools:
  control-plane:
    count: 3
    labels: {tier: 010}
    taints: ['maintenance=soon:PreferNoSchedule']
    kubelet: {config: {maxPods: 31}}
  web:
    zones: [a]
    labels: {node-role.kubernetes.io/web: , autoscale: on}
    kubelet: {args: {max-pods: 32}}
  gpu:
    taints: ['nvidia.com/gpu=true:NoSchedule']
    sysctls: {net.core.somaxconn: 777}
";

/// The API server starts only if it can read this. The braces make it travel as base64.
const POLICY: &str =
    "# {{ not jinja }}\napiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n";

#[test]
#[ignore = "needs Docker, kubectl, and Cluster API's CRDs in KIND_CONFIG_CLUSTER_API_CRDS"]
fn kubeadm_starts_the_planned_nodes_and_their_api_server_accepts_all_manifests() {
    let crds = super::from_variable("KIND_CONFIG_CLUSTER_API_CRDS");
    let mut machines = Machines::new(KUBERNETES, TOPOLOGY);
    std::fs::write(machines.sandbox.path("policy.yaml"), POLICY).unwrap();
    let objects = documents(&machines.sh("kind-config generate --format cluster-api --strict"));
    let groups = machines.bootstrap(&objects);

    assert_labels_and_taints_are_as_planned(&machines, &groups);
    assert_settings_have_arrived(&machines, &groups);
    assert_pulls_go_to_the_mirror(&machines, groups.keys().last().unwrap());
    schemas::assert_all_are_accepted(&machines, &crds);
}

/// `groups` has each node's KubeadmControlPlane or MachineDeployment.
fn assert_labels_and_taints_are_as_planned(machines: &Machines, groups: &BTreeMap<String, String>) {
    let plan = machines
        .run("kind-config plan --format cluster-api -o json")
        .json();
    let mut planned = BTreeMap::new();
    for (node, name) in groups {
        let group = items(&plan["machines"])
            .iter()
            .find(|group| group["name"] == *name)
            .unwrap();
        let mut marks = Marks::new(&group["labels"], &group["taints"]);
        // These wait for a controller of Cluster API.
        marks
            .labels
            .retain(|key, _| group["syncedLabels"].get(key).is_none());
        planned.insert(node.clone(), marks);
    }
    let mut found = BTreeMap::new();
    for node in items(&machines.run("kubectl get nodes -o json").json()["items"]) {
        let mut marks = Marks::new(&node["metadata"]["labels"], &node["spec"]["taints"]);
        marks.labels.retain(|key, _| {
            !["hostname", "os", "arch"].contains(
                &key.trim_start_matches("beta.")
                    .trim_start_matches("kubernetes.io/"),
            )
        });
        // There is no CNI plugin.
        marks
            .taints
            .retain(|taint| !taint.starts_with("node.kubernetes.io/not-ready"));
        found.insert(node["metadata"]["name"].as_str().unwrap().to_owned(), marks);
    }
    assert_eq!(found.len(), 5);
    assert_eq!(found, planned);
    let has = |selector: &str| {
        machines
            .sh(&format!("kubectl get nodes -o name -l {selector}"))
            .lines()
            .count()
    };
    assert_eq!(
        [
            has("tier=010"),
            has("autoscale=on,topology.kubernetes.io/zone=a"),
            has("env=ci")
        ],
        [3, 1, 5]
    );
}

fn assert_settings_have_arrived(machines: &Machines, groups: &BTreeMap<String, String>) {
    for (node, group) in groups {
        let config = &machines
            .run(&format!(
                "kubectl get --raw /api/v1/nodes/{node}/proxy/configz"
            ))
            .json()["kubeletconfig"];
        let pool = group.trim_start_matches(&machines.name);
        let max_pods = match pool {
            "-control-plane" => 31,
            "-web-a" => 32,
            _ => 110,
        };
        let found = [
            "maxPods",
            "podPidsLimit",
            "featureGates",
            "clusterDomain",
            "clusterDNS",
        ]
        .map(|field| config[field].clone());
        assert_eq!(
            Value::from(found.to_vec()),
            json!([max_pods, 777, {"ImageVolume": true}, "shop.test", ["10.100.0.10"]]),
            "{node}"
        );
        let backlog = machines.sh(&format!(
            "docker exec {node} cat /proc/sys/net/core/somaxconn"
        ));
        assert_eq!(backlog == "777\n", pool == "-gpu", "{node}");
        if pool == "-control-plane" {
            let pod = machines.sh(&format!(
                "docker exec {node} cat /etc/kubernetes/manifests/kube-apiserver.yaml"
            ));
            assert_has(&pod, "--feature-gates=ImageVolume=true");
            let (_, path) = pod
                .lines()
                .find_map(|line| line.split_once("--audit-policy-file="))
                .unwrap();
            assert_eq!(
                machines.sh(&format!("docker exec {node} cat {path}")),
                POLICY
            );
        }
    }
    let ranges = machines.sh("kubectl get nodes -o jsonpath='{.items[*].spec.podCIDR}'");
    assert!(ranges.starts_with("10.200."), "{ranges}");
}

fn assert_pulls_go_to_the_mirror(machines: &Machines, node: &str) {
    machines
        .sh("docker run --detach --name $NAME-mirror --label $LABEL --network $NAME registry:3");
    let spec = json!({"spec": {"nodeName": node, "hostNetwork": true, "tolerations": [{"operator": "Exists"}]}});
    eventually("the default service account", || {
        machines
            .run(&format!(
                "kubectl run probe --image registry.test/probe:1 --overrides '{spec}'"
            ))
            .status
            == Some(0)
    });
    eventually("a request to the mirror", || {
        machines
            .sh("docker logs $NAME-mirror 2>&1")
            .contains("/v2/probe/manifests/1?ns=registry.test")
    });
}
