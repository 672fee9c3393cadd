//! Simulated pools, as far as they need no cluster.

use kind_config::{Pool, Topology};
use serde_json::json;

use crate::support::{Sandbox, compile, patches, yaml};

const FLEET: &str = "
allow: [needs-apply]
allNodes: {labels: {team: a}, ports: ['80'], kubelet: {args: {v: 2}}, sysctls: {net.ipv4.ip_forward: 1}}
pools:
  fleet:
    simulated: true
    count: 1000
    zones: [a, b]
    labels: {node-role.kubernetes.io/gpu: ''}
    resources: {cpu: 64, nvidia.com/gpu: 8}
  real: 1
  open: {simulated: yes, count: 2, nodeName: spot, schedulable: true, labels: {own: '${node.name}'}}
";

#[test]
fn a_large_pool_is_summed_up_with_what_was_derived() {
    insta::assert_snapshot!(Sandbox::with(FLEET).run(&["plan", "--strict"]).ok());
}

#[test]
fn they_are_in_the_plan_and_not_in_the_config() {
    let compiled = compile(FLEET);
    assert_eq!(
        yaml(compiled.config())["nodes"].as_array().unwrap().len(),
        2
    );
    let plan = json!(compiled.plan());
    assert_eq!(plan["nodes"][1]["name"], "kind-worker");
    assert_eq!(plan["simulated"][999]["name"], "fleet1000");
    assert_eq!(
        plan["simulated"][999]["resources"],
        json!({"cpu": "64", "memory": "256Gi", "nvidia.com/gpu": "8", "pods": "110"})
    );
    assert_eq!(plan["simulated"][1001]["labels"]["own"], "spot2");
    let toleration = json!({"key": "kwok.x-k8s.io/node", "operator": "Equal", "value": "fake", "effect": "NoSchedule"});
    assert_eq!(plan["pools"]["fleet"]["tolerations"], json!([toleration]));
    assert_eq!(
        plan["pools"]["open"],
        json!({"nodes": ["spot", "spot2"], "nodeSelector": {"kind-config/pool": "open"}, "tolerations": []})
    );
}

#[test]
fn what_is_stated_is_not_derived() {
    let compiled = compile(
        "networking: {podSubnet: 10.0.0.0/12}
fastStart: true
apiServer: {args: {enable-admission-plugins: 'NodeRestriction,TaintNodesByCondition'}}
controllerManager: {args: {kube-api-qps: 50}}
kubeadmConfigPatches: ['{kind: ClusterConfiguration, controllerManager: {extraArgs: {node-monitor-grace-period: 90s}}}']
pools: {fleet: {simulated: true, count: 2000}}",
    );
    let plan = compiled.plan();
    let derived = [
        "controllerManager.args.kube-api-burst",
        "controllerManager.args.node-monitor-period",
    ];
    assert_eq!(plan.derived.keys().collect::<Vec<_>>(), derived);
    let flags = [
        "kube-api-qps",
        "node-monitor-grace-period",
        "node-monitor-period",
    ];
    assert_eq!(
        flags.map(|flag| plan.component_args["controllerManager"][flag].as_str()),
        ["50", "90s", "4s"]
    );
    assert!(
        !json!(patches(&yaml(compiled.config())))
            .to_string()
            .contains("disable-admission")
    );
}

#[test]
fn the_pod_subnet_has_room_and_meets_no_other() {
    let subnet = |count: usize, more: &str, cluster: &str| {
        let topology = Topology::from_yaml(&format!("x-: 1\n{more}"))
            .pool(Pool::simulated("fleet", count))
            .cluster(cluster);
        yaml(topology.compile().unwrap().config())["networking"]["podSubnet"].clone()
    };
    assert_eq!(subnet(0, "", ""), "10.128.0.0/11");
    assert_eq!(subnet(8191, "", ""), "10.128.0.0/11");
    assert_eq!(subnet(8192, "", ""), "10.128.0.0/10");
    assert_eq!(
        subnet(1, "networking: {ipFamily: dual}", ""),
        "10.128.0.0/11,fd00:10:244::/50"
    );
    assert_eq!(
        subnet(1, "networking: {serviceSubnet: 10.130.0.0/16}", ""),
        "10.0.0.0/11"
    );
    assert_eq!(
        subnet(
            1,
            "controllerManager: {args: {node-cidr-mask-size-ipv4: 28}}",
            ""
        ),
        "10.128.0.0/15"
    );
    assert_eq!(
        ["a", "b"].map(|key| subnet(1, "clusters: {a: {}, b: {}}", key)),
        ["10.128.0.0/11", "10.0.0.0/11"]
    );
}

#[test]
fn large_clusters_get_pod_subnets_that_have_room_and_do_not_overlap() {
    let subnets = |counts: &[usize], more: &str| {
        let mut topology = yaml(&format!("{{allow: [needs-apply], {more}}}"));
        for (index, count) in counts.iter().enumerate() {
            topology["clusters"][format!("c{index}")] =
                json!({"pools": {"fleet": {"simulated": true, "count": count}}});
        }
        let mut found: Vec<ipnet::IpNet> = Vec::new();
        for (_, cluster) in Topology::from_yaml(&topology.to_string()).each_cluster() {
            let config = yaml(cluster.compile().unwrap().config());
            let own = config["networking"]["podSubnet"]
                .as_str()
                .unwrap()
                .parse()
                .unwrap();
            for other in &found {
                assert!(
                    !other.contains(&own) && !ipnet::IpNet::contains(&own, other),
                    "{own} {other}"
                );
            }
            found.push(own);
        }
        found.iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert_eq!(
        subnets(&[9000, 9000, 1], ""),
        ["10.128.0.0/10", "10.0.0.0/10", "100.64.0.0/11"]
    );
    assert_eq!(subnets(&[9000, 1, 1, 1], "")[0], "240.0.0.0/10");
    subnets(&[9000, 1], "networking: {serviceSubnet: 10.160.0.0/16}");
    subnets(&[1, 1, 1, 9000, 1, 1, 1, 1, 1, 300], "");
}
