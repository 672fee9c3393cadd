//! A real cluster, driven from a shell as a user would.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Marks, Ran, Sandbox, items};

pub const KUBERNETES: &str = "1.34.0";
pub const PIPE: &str = "kind-config generate topology.yaml | kind create cluster --config -";

/// Deletes its cluster when dropped.
pub struct Live {
    pub sandbox: Sandbox,
    pub name: String,
    /// `docker` or `podman`.
    pub engine: &'static str,
}

impl Live {
    /// Writes `topology.yaml`, with a name that no one's own cluster has. It starts nothing.
    pub fn new(name: &str, kubernetes: &str, topology: &str) -> Self {
        let name = format!("kind-config-test-{name}-{}", std::process::id());
        Self {
            sandbox: Sandbox::with(&format!(
                "name: {name}\nkubernetesVersion: {kubernetes}\n{topology}"
            )),
            name,
            engine: "docker",
        }
    }

    pub fn run(&self, script: &str) -> Ran {
        Ran::of(
            self.sandbox
                .shell(script)
                .env("NAME", &self.name)
                .env("KIND_EXPERIMENTAL_PROVIDER", self.engine),
        )
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run(script).ok()
    }

    pub fn nodes(&self) -> Vec<Value> {
        items(
            &self
                .run("kubectl --context kind-$NAME get nodes -o json")
                .json()["items"],
        )
        .to_vec()
    }

    pub fn exists(&self) -> bool {
        !self.containers().is_empty()
    }

    /// The IDs of its containers.
    pub fn containers(&self) -> String {
        self.sh(&format!(
            "{} ps --all --quiet --filter label=io.x-k8s.kind.cluster=$NAME | sort",
            self.engine
        ))
    }

    /// The name of each of its running containers, with its addresses.
    pub fn addresses(&self) -> String {
        self.sh(&format!(
            "{0} inspect --format '{{{{.Name}}}} {{{{range .NetworkSettings.Networks}}}}{{{{.IPAddress}}}} {{{{end}}}}' $({0} ps --quiet --filter label=io.x-k8s.kind.cluster=$NAME) | sort",
            self.engine
        ))
    }

    /// Fails unless `down --prune` can remove only what the test makes.
    pub fn require_nothing_to_prune(&self) {
        let found = self.sh(&format!(
            "{0} ps -aq -f label=kind-config.made; {0} network ls -q -f label=kind-config.made",
            self.engine
        ));
        assert_eq!(
            found, "",
            "this test would prune a registry or a network of yours; run `kind-config down --prune` first"
        );
    }

    /// Asserts that `kubectl get nodes` is `plan`, but for the labels that a kubelet takes from its machine.
    #[track_caller]
    pub fn assert_is_as_planned(&self) {
        let plan = self.run("kind-config plan -o json").json();
        let planned: BTreeMap<_, _> = items(&plan["nodes"])
            .iter()
            .map(|node| {
                (
                    node["name"].to_string(),
                    Marks::new(&node["labels"], &node["taints"]),
                )
            })
            .collect();
        let found = self.nodes().into_iter().map(|node| {
            let mut marks = Marks::new(&node["metadata"]["labels"], &node["spec"]["taints"]);
            marks.labels.retain(|key, _| {
                ![
                    "kubernetes.io/hostname",
                    "kubernetes.io/os",
                    "kubernetes.io/arch",
                ]
                .contains(&key.trim_start_matches("beta."))
            });
            (node["metadata"]["name"].to_string(), marks)
        });
        assert_eq!(found.collect::<BTreeMap<_, _>>(), planned);
    }

    pub fn wait_until_ready(&self) {
        self.sh("kubectl wait --for=condition=Ready nodes --all --timeout=180s");
        eventually("the not-ready taints to go", || {
            !self
                .sh("kubectl get nodes -o jsonpath='{.items[*].spec.taints}'")
                .contains("not-ready")
        });
    }

    /// Creates a pod with a pool's selector and tolerations, and gives the node that it is scheduled on.
    pub fn schedule(&self, pool: &str) -> String {
        let planned = self.run("kind-config plan -o json").json()["pools"][pool].take();
        // No registry has this image, and `.test` is reserved, so no pull leaves the machine.
        let spec = json!({"nodeSelector": planned["nodeSelector"], "tolerations": planned["tolerations"], "containers": [{"name": "c", "image": "registry.test:5000/probe:1"}]});
        std::fs::write(
            self.sandbox.path("pod.json"),
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": pool}, "spec": spec})
                .to_string(),
        )
        .unwrap();
        eventually("the default service account", || {
            self.run("kubectl create -f pod.json").status == Some(0)
        });
        self.sh(&format!("kubectl wait --for=condition=PodScheduled pod/{pool} --timeout=120s >&2; kubectl get pod {pool} -o jsonpath='{{.spec.nodeName}}'"))
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.run("kind delete cluster --name $NAME");
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// An image that has busybox, and the program's path in it.
pub fn busybox() -> (String, String) {
    let stated = std::env::var("KIND_CONFIG_BUSYBOX").unwrap_or("busybox:1.37 /bin/busybox".into());
    let (image, program) = stated
        .split_once(' ')
        .expect("write KIND_CONFIG_BUSYBOX as IMAGE PATH");
    (image.into(), program.into())
}

#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(300));
    }
}
