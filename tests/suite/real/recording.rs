//! What a real kind gives each node, recorded by `tests/stand-in/docker`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::random::{default_taints, role_labels};
use crate::support::{EXCLUDED, Marks, Ran, Sandbox, documents, items, root, taint_text};

/// A program that `tests/install-tools` installed.
pub fn tool(package: &str, release: &str, program: &str) -> PathBuf {
    let tools =
        std::env::var_os("KIND_CONFIG_TOOLS").map_or(root().join("target/tools"), PathBuf::from);
    let path = tools.join(format!("{package}-{release}/bin/{program}"));
    assert!(
        path.exists(),
        "there is no {}; run tests/install-tools",
        path.display()
    );
    path
}

#[derive(Debug, Default)]
pub struct Recording {
    pub minor: u16,
    /// By container.
    pub nodes: BTreeMap<String, RecordedNode>,
}

#[derive(Debug, Default)]
pub struct RecordedNode {
    pub is_control_plane: bool,
    /// The document that the node's kubeadm command reads.
    pub registration: Value,
    /// The documents that count for the cluster, by kind, on the node that runs `kubeadm init`.
    pub shared: BTreeMap<String, Value>,
    pub kubeadm_config: String,
    pub containerd_config: String,
    pub run_arguments: Vec<String>,
}

/// Runs kind in the sandbox, and gives its error if it fails.
pub fn record(
    sandbox: &Sandbox,
    config: &str,
    kind: &str,
    kubernetes: &str,
) -> Result<Recording, String> {
    let work = Sandbox::new().file("config.yaml", config);
    std::fs::create_dir(work.path("nodes")).unwrap();
    let mut command = Command::new(tool("kind", kind, "kind"));
    command
        .args(["create", "cluster", "--config"])
        .arg(work.path("config.yaml"))
        .current_dir(sandbox.path(""))
        .env_clear();
    command
        .env(
            "PATH",
            format!("{}:/usr/bin:/bin", root().join("tests/stand-in").display()),
        )
        .env("KUBECONFIG", work.path("kubeconfig"));
    let ran = Ran::of(
        command
            .env("STAND_IN_NODES", work.path("nodes"))
            .env("STAND_IN_KUBERNETES", format!("v{kubernetes}")),
    );
    if ran.status != Some(0) {
        return Err(ran.stderr);
    }
    let containers = work
        .list("nodes")
        .into_iter()
        .filter(|name| !name.ends_with("-external-load-balancer"));
    let nodes = containers.map(|container| {
        let read = |file: &str| {
            std::fs::read_to_string(work.path(&format!("nodes/{container}/{file}")))
                .unwrap_or_default()
        };
        let kubeadm_config = read("kubeadm.conf");
        let mut shared: BTreeMap<String, Value> = documents(&kubeadm_config)
            .into_iter()
            .map(|document| (document["kind"].as_str().unwrap().into(), document))
            .collect();
        let [init, join] =
            ["InitConfiguration", "JoinConfiguration"].map(|kind| shared.remove(kind).unwrap());
        let (registration, shared) = match read("kubeadm-command").as_str() {
            "init" => (init, shared),
            "join" => (join, BTreeMap::new()),
            other => panic!("{container} ran kubeadm {other:?}"),
        };
        let run_arguments: Vec<String> = read("run-arguments").lines().map(String::from).collect();
        let is_control_plane = run_arguments
            .iter()
            .any(|argument| argument == "io.x-k8s.kind.role=control-plane");
        let node = RecordedNode {
            is_control_plane,
            registration,
            shared,
            kubeadm_config,
            containerd_config: read("config.toml"),
            run_arguments,
        };
        (container.clone(), node)
    });
    Ok(Recording {
        minor: kubernetes.split('.').nth(1).unwrap().parse().unwrap(),
        nodes: nodes.collect(),
    })
}

/// Arguments of either shape.
pub fn arguments(extra_args: &Value) -> BTreeMap<String, String> {
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), String::from)
    };
    let listed = items(extra_args)
        .iter()
        .map(|item| (text(&item["name"]), text(&item["value"])));
    listed
        .chain(
            extra_args
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, value)| (name.clone(), text(value))),
        )
        .collect()
}

impl Recording {
    pub fn shared(&self, kind: &str) -> &Value {
        self.nodes
            .values()
            .find_map(|node| node.shared.get(kind))
            .unwrap_or(&Value::Null)
    }

    /// What kubeadm, the kubelet and kind then make of it, by Node name. The tests on real clusters confirm these steps.
    pub fn marks(&self) -> BTreeMap<String, Marks> {
        let nodes = self.nodes.iter().map(|(container, node)| {
            let name = node.registration["nodeRegistration"]["name"]
                .as_str()
                .unwrap_or(container);
            (
                name.to_owned(),
                node.marks(self.minor, self.nodes.len() == 1),
            )
        });
        nodes.collect()
    }

    /// Asserts that `plan` has the same nodes, labels, taints and arguments.
    #[track_caller]
    pub fn assert_agrees_with(&self, plan: &kind_config::Plan, context: &str) {
        assert_eq!(Marks::of_plan(plan), self.marks(), "{context}");
        for planned in &plan.nodes {
            let node = &self.nodes[&planned.container];
            assert_eq!(node.registration["kind"], planned.kubeadm, "{context}");
            assert_eq!(planned.kubelet_args, node.other_arguments(), "{context}");
        }
        let cluster = self.shared("ClusterConfiguration");
        for (component, planned) in &plan.component_args {
            let holder = if component == "etcd" {
                &cluster["etcd"]["local"]
            } else {
                &cluster[component]
            };
            assert_eq!(*planned, arguments(&holder["extraArgs"]), "{context}");
        }
    }
}

impl RecordedNode {
    pub fn kubelet_arguments(&self) -> BTreeMap<String, String> {
        arguments(&self.registration["nodeRegistration"]["kubeletExtraArgs"])
    }

    pub fn other_arguments(&self) -> BTreeMap<String, String> {
        let mut all = self.kubelet_arguments();
        all.retain(|name, _| {
            ![
                "node-ip",
                "provider-id",
                "node-labels",
                "register-with-taints",
            ]
            .contains(&name.as_str())
        });
        all
    }

    /// The values of `docker run`'s `--publish=` or `--volume=`.
    pub fn docker(&self, flag: &str) -> Vec<&str> {
        self.run_arguments
            .iter()
            .filter_map(|argument| argument.strip_prefix(flag))
            .collect()
    }

    fn marks(&self, minor: u16, is_lone: bool) -> Marks {
        let arguments = self.kubelet_arguments();
        let parts = |name: &str| {
            arguments
                .get(name)
                .into_iter()
                .flat_map(|list| list.split(','))
                .filter(|part| !part.is_empty())
        };
        let mut marks = Marks {
            labels: parts("node-labels")
                .map(|label| label.split_once('=').unwrap())
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
            taints: parts("register-with-taints")
                .map(|taint| taint.replace("=:", ":"))
                .collect(),
        };
        match self.registration["nodeRegistration"]["taints"].as_array() {
            Some(listed) if self.is_control_plane || marks.taints.is_empty() => {
                marks.taints.extend(listed.iter().map(taint_text));
            }
            None if self.is_control_plane => marks.taints.extend(default_taints(minor)),
            _ => {}
        }
        if self.is_control_plane {
            marks
                .labels
                .extend(role_labels(minor).chain([(EXCLUDED.into(), String::new())]));
        }
        if is_lone {
            marks.labels.remove(EXCLUDED);
            for taint in default_taints(minor) {
                assert!(
                    marks.taints.remove(&taint),
                    "kind would fail to remove {taint}"
                );
            }
        }
        marks
    }
}
