//! A new Node, with all that controllers would otherwise write to it one by one.

use std::collections::HashSet;
use std::time::SystemTime;

use ipnet::IpNet;
use serde_json::{Value as Json, json};

use super::given::Given;
use super::manager_flags::ManagerFlags;
use super::pod_ranges;
use crate::base::error::Error;
use crate::base::k8s::kwok;
use crate::cluster::clients::node::{LiveNode, NodeInfo};
use crate::compile::plan::SimulatedNode;

/// The TTL that Kubernetes gives the nodes of a cluster of up to each size, and of a larger one.
const TTLS: ([(usize, &str); 4], &str) =
    ([(100, "0"), (500, "15"), (1000, "30"), (2000, "60")], "300");
const CONDITIONS: [(&str, &str, &str); 4] = [
    ("MemoryPressure", "False", "KubeletHasSufficientMemory"),
    ("DiskPressure", "False", "KubeletHasNoDiskPressure"),
    ("PIDPressure", "False", "KubeletHasSufficientPID"),
    ("Ready", "True", "KubeletReady"),
];

pub(super) struct NodeMaker {
    /// What a real node reports of its machine.
    machine: NodeInfo,
    shares: Vec<Vec<IpNet>>,
    nodes_before: usize,
    now: String,
}

impl NodeMaker {
    pub fn new(
        count: usize,
        flags: &ManagerFlags,
        all: &[LiveNode],
        removed: &[&str],
    ) -> Result<Self, Error> {
        let removed: HashSet<&&str> = removed.iter().collect();
        let nodes: Vec<&LiveNode> = all
            .iter()
            .filter(|node| !removed.contains(&node.metadata.name.as_str()))
            .collect();
        let real = nodes
            .iter()
            .find(|node| node.container().is_some())
            .or(nodes.first());
        Ok(Self {
            machine: real
                .map(|node| node.status.node_info.clone())
                .unwrap_or_default(),
            shares: pod_ranges::free(count, flags, &nodes)?,
            nodes_before: nodes.len(),
            now: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        })
    }

    /// Builds the Node. It has no address, for which kindnet would add a route, and no phase, for which KWOK would rewrite its status.
    pub fn object(&self, index: usize, node: &SimulatedNode) -> Json {
        let mut labels = node.labels.clone();
        labels
            .entry("kubernetes.io/hostname".into())
            .or_insert(node.name.clone());
        let [system, architecture] = [
            ("kubernetes.io/os", "linux"),
            ("kubernetes.io/arch", &self.machine.architecture),
        ]
        .map(|(key, default)| {
            let value = labels.entry(key.into()).or_insert(default.into()).clone();
            labels.entry(format!("beta.{key}")).or_insert(value.clone());
            value
        });
        let ttl = TTLS
            .0
            .iter()
            .find(|(most, _)| self.nodes_before + index < *most)
            .map_or(TTLS.1, |(_, ttl)| ttl);
        let mut annotations = node.annotations.clone();
        annotations
            .entry("node.alpha.kubernetes.io/ttl".into())
            .or_insert(ttl.into());
        annotations.insert(kwok::MADE.into(), Given::annotation(node));
        let shares: Vec<String> = self
            .shares
            .iter()
            .filter_map(|shares| Some(shares.get(index)?.to_string()))
            .collect();
        let conditions = CONDITIONS.map(|(name, status, reason)| {
            json!({"type": name, "status": status, "reason": reason, "lastHeartbeatTime": self.now, "lastTransitionTime": self.now})
        });
        json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": node.name, "labels": labels, "annotations": annotations},
            "spec": {"taints": node.taints, "podCIDR": shares.first(), "podCIDRs": shares},
            "status": {
                "capacity": node.resources,
                "allocatable": node.resources,
                "conditions": conditions,
                "nodeInfo": {"kubeletVersion": self.machine.kubelet_version, "operatingSystem": system, "architecture": architecture},
            },
        })
    }
}
