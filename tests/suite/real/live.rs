//! A real cluster, driven from a shell as a user would.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::{Marks, Ran, Sandbox, items};

pub const KUBERNETES: &str = "1.34.0";

/// Deletes its cluster when dropped.
pub struct Live {
    pub sandbox: Sandbox,
    pub name: String,
}

impl Live {
    /// Writes `topology.yaml`, with a name that no one's own cluster has. It starts nothing.
    pub fn new(name: &str, kubernetes: &str, topology: &str) -> Self {
        let name = format!("kind-config-test-{name}-{}", std::process::id());
        Self { sandbox: Sandbox::with(&format!("name: {name}\nkubernetesVersion: {kubernetes}\n{topology}")), name }
    }

    pub fn run(&self, script: &str) -> Ran {
        Ran::of(self.sandbox.shell(script).env("NAME", &self.name))
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run(script).ok()
    }

    pub fn nodes(&self) -> Vec<Value> {
        items(&self.run("kubectl --context kind-$NAME get nodes -o json").json()["items"]).to_vec()
    }

    pub fn exists(&self) -> bool {
        !self.sh("docker ps --all --quiet --filter label=io.x-k8s.kind.cluster=$NAME").is_empty()
    }

    /// Asserts that `kubectl get nodes` is `plan`, but for the labels that a kubelet takes from its machine.
    #[track_caller]
    pub fn assert_is_as_planned(&self) {
        let plan = self.run("kind-config plan -o json").json();
        let planned: BTreeMap<_, _> = items(&plan["nodes"])
            .iter()
            .map(|node| (node["name"].to_string(), Marks::new(&node["labels"], &node["taints"])))
            .collect();
        let found = self.nodes().into_iter().map(|node| {
            let mut marks = Marks::new(&node["metadata"]["labels"], &node["spec"]["taints"]);
            marks.labels.retain(|key, _| {
                !["kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch"]
                    .contains(&key.trim_start_matches("beta."))
            });
            (node["metadata"]["name"].to_string(), marks)
        });
        assert_eq!(found.collect::<BTreeMap<_, _>>(), planned);
    }

    pub fn wait_until_ready(&self) {
        self.sh("kubectl wait --for=condition=Ready nodes --all --timeout=180s");
        eventually("the not-ready taints to go", || {
            !self.sh("kubectl get nodes -o jsonpath='{.items[*].spec.taints}'").contains("not-ready")
        });
    }

    /// Creates a pod with a pool's selector and tolerations, and gives the node that it is scheduled on.
    pub fn schedule(&self, pool: &str) -> String {
        let planned = self.run("kind-config plan -o json").json()["pools"][pool].take();
        // No registry has this image, and `.test` is reserved, so no pull leaves the machine.
        let spec = json!({"nodeSelector": planned["nodeSelector"], "tolerations": planned["tolerations"], "containers": [{"name": "c", "image": "registry.test:5000/probe:1"}]});
        std::fs::write(
            self.sandbox.path("pod.json"),
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": pool}, "spec": spec}).to_string(),
        )
        .unwrap();
        eventually("the default service account", || self.run("kubectl create -f pod.json").status == Some(0));
        self.sh(&format!("kubectl wait --for=condition=PodScheduled pod/{pool} --timeout=120s >&2; kubectl get pod {pool} -o jsonpath='{{.spec.nodeName}}'"))
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.run("kind delete cluster --name $NAME");
    }
}

#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(300));
    }
}
