//! Sizes and simulated pools, as the real scheduler sees them. KWOK's image must be in the engine or within reach.

use serde_json::{Value, json};

use super::live::{KUBERNETES, Live, eventually};
use crate::support::{assert_has, items};

const TOPOLOGY: &str = "
fastStart: true
allow: [needs-apply]
pools:
  small:
    resources: {cpu: 700m, memory: 1Gi, example.com/gpu: 2}
    kubelet: {config: {systemReserved: {cpu: 100m}, evictionHard: {memory.available: 7%}}}
  gpu:
    simulated: true
    count: 8
    zones: [a, b]
    spread: {rack: [one, two]}
    resources: {nvidia.com/gpu: 4}
  rest: {simulated: true, count: '${REST:-0}'}
";

impl Live {
    /// Pods that ask for `limits`, on a pool and with more labels to select by.
    fn create_pods(&self, name: &str, count: usize, pool: &str, labels: &Value, limits: &Value) {
        let mut spec = self.run("kind-config plan -o json").json()["pools"][pool].take();
        json_patch::merge(&mut spec, &json!({"nodes": null, "nodeSelector": labels}));
        // Every node has the sandbox's image, which sleeps.
        let image = self.sh(
            "docker exec $NAME-control-plane ctr -n k8s.io images ls -q | grep pause | head -n 1",
        );
        spec["containers"] = json!([{"name": "c", "image": image.trim(), "imagePullPolicy": "Never", "resources": {"limits": limits}}]);
        let pod = |index| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("{name}{index}"), "labels": {"set": name}}, "spec": spec});
        let list = json!({"apiVersion": "v1", "kind": "List", "items": (0..count).map(pod).collect::<Vec<_>>()});
        std::fs::write(self.sandbox.path("pods.json"), list.to_string()).unwrap();
        self.sh("kubectl create -f pods.json");
    }

    /// Once each pod runs or has been found unschedulable: the nodes of those that run.
    fn running(&self, name: &str) -> Vec<String> {
        let pods = || {
            items(
                &self
                    .run(&format!("kubectl get pods -l set={name} -o json"))
                    .json()["items"],
            )
            .to_vec()
        };
        let runs = |pod: &Value| pod["status"]["phase"] == "Running";
        eventually("the scheduler", || {
            pods()
                .iter()
                .all(|pod| runs(pod) || pod["status"]["conditions"][0]["reason"] == "Unschedulable")
        });
        pods()
            .iter()
            .filter(|pod| runs(pod))
            .map(|pod| pod["spec"]["nodeName"].as_str().unwrap().into())
            .collect()
    }

    fn allocatable(&self) -> Value {
        self.run("kubectl get node $NAME-worker -o json").json()["status"]["allocatable"].take()
    }

    fn count(&self, selector: &str) -> usize {
        self.sh(&format!("kubectl get nodes -l {selector} -o name"))
            .lines()
            .count()
    }
}

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn the_scheduler_keeps_to_sizes_and_pools() {
    let live = Live::new("scheduling", KUBERNETES, TOPOLOGY);
    std::fs::write(
        live.sandbox.path("huge.yaml"),
        "pools: {small: {resources: {cpu: 4000}}}",
    )
    .unwrap();
    assert_has(
        &live.run("kind-config up topology.yaml huge.yaml").fails(1),
        "huge.yaml:1:34",
    );
    assert!(!live.exists());
    live.sh("kind-config up && kind-config verify");
    a_sized_node_takes_what_fits(&live);
    simulated_nodes_take_as_many_pods_as_they_have_gpus(&live);
    a_pool_grows_and_shrinks(&live);

    live.sh("kubectl delete node gpu3 && kind-config reset && kind-config verify");
    assert_eq!(
        (live.count("rack"), live.count("kind-config/pool=rest")),
        (8, 0)
    );
    assert_eq!(live.sh("kubectl get pods -o name"), "");
    simulated_nodes_take_as_many_pods_as_they_have_gpus(&live);
}

fn a_sized_node_takes_what_fits(live: &Live) {
    let size = |all: Value| json!([all["cpu"], all["memory"], all["example.com/gpu"]]);
    assert_eq!(size(live.allocatable()), json!(["700m", "1Gi", "2"]));
    live.create_pods("large", 1, "small", &json!({}), &json!({"cpu": "701m"}));
    live.create_pods(
        "fits",
        3,
        "small",
        &json!({}),
        &json!({"cpu": "100m", "example.com/gpu": 1}),
    );
    assert_eq!(
        (live.running("large").len(), live.running("fits").len()),
        (0, 2)
    );
    // As a kubelet does that registers again.
    live.sh(r#"kubectl patch node $NAME-worker --subresource status -p '{"status": {"capacity": {"example.com/gpu": "0"}, "allocatable": {"example.com/gpu": "0"}}}'"#);
    assert_eq!(live.run("kind-config verify -o json").status, Some(1));
    live.sh("docker restart $NAME-worker && kind-config up --reuse");
    assert_eq!(size(live.allocatable()), json!(["700m", "1Gi", "2"]));
}

fn simulated_nodes_take_as_many_pods_as_they_have_gpus(live: &Live) {
    let place = json!({"topology.kubernetes.io/zone": "b", "rack": "one"});
    live.create_pods("training", 12, "gpu", &place, &json!({"nvidia.com/gpu": 1}));
    let mut nodes = live.running("training");
    nodes.sort();
    assert_eq!(nodes, [["gpu5"; 4], ["gpu6"; 4]].concat());
    // Only a simulated node is large enough.
    live.sh(r#"kubectl run ordinary -l set=ordinary --image registry.test/none --override-type strategic --overrides '{"spec": {"containers": [{"name": "ordinary", "resources": {"requests": {"cpu": "30"}}}]}}'"#);
    assert!(live.running("ordinary").is_empty());
    let of_the_system =
        live.sh("kubectl get pods -n kube-system -o jsonpath='{.items[*].spec.nodeName}'");
    assert!(
        of_the_system.contains("worker") && !of_the_system.contains("gpu"),
        "{of_the_system}"
    );
}

fn a_pool_grows_and_shrinks(live: &Live) {
    live.sh("REST=1000 kind-config apply && REST=1000 kind-config verify");
    assert_eq!(live.count("kind-config/pool=rest"), 1000);
    // Someone's copy of one of ours.
    live.sh("kubectl get node rest1000 -o yaml | sed 's/^  name: .*/  name: rest1001/; /podCIDR/d; /^  - 10\\./d; /resourceVersion/d' | kubectl create -f -");
    assert_has(
        &live.run("REST=1001 kind-config apply").fails(1),
        "did not make the Node rest1001",
    );
    assert_has(
        &live.sh("REST=10 kind-config apply"),
        "remove 990 simulated nodes",
    );
    assert_eq!(
        (
            live.count("kind-config/pool=rest"),
            live.count("kind-config/pool=gpu")
        ),
        (11, 8)
    );
    let edit = "pools: {gpu: {taints: ['new:NoSchedule'], spread: !reset {}, resources: {nvidia.com/gpu: 2}}}";
    std::fs::write(live.sandbox.path("edit.yaml"), edit).unwrap();
    live.sh("kind-config up --reuse topology.yaml edit.yaml && kind-config verify topology.yaml edit.yaml");
    let node = live.run("kubectl get node gpu8 -o json").json();
    assert_eq!(
        json!([
            node["status"]["allocatable"]["nvidia.com/gpu"],
            node["spec"]["taints"][1]["key"]
        ]),
        json!(["2", "new"])
    );
    assert_eq!(
        (live.count("rack"), live.count("kind-config/pool=rest")),
        (0, 1)
    );
}
