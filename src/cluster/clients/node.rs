//! A Node, as the API server has it.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::pod_network::Route;
use crate::base::difference::Difference;
use crate::base::k8s::Taint;

/// A Node. It serializes with all that an update must hand back as it was.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct LiveNode {
    pub metadata: Metadata,
    pub spec: Spec,
    #[serde(skip_serializing)]
    pub status: Status,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub name: String,
    pub resource_version: String,
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// The server keeps these where an update has none.
    #[serde(skip_serializing)]
    managed_fields: serde::de::IgnoredAny,
    #[serde(flatten)]
    rest: serde_json::Map<String, Json>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Spec {
    #[serde(rename = "providerID", skip_serializing_if = "String::is_empty")]
    provider_id: String,
    #[serde(rename = "podCIDRs")]
    pub pod_cidrs: Vec<String>,
    pub unschedulable: bool,
    pub taints: Vec<LiveTaint>,
    #[serde(flatten)]
    rest: serde_json::Map<String, Json>,
}

/// A taint with the fields that we must hand back as they were, such as `timeAdded`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct LiveTaint {
    #[serde(flatten)]
    pub taint: Taint,
    #[serde(flatten)]
    pub rest: serde_json::Map<String, Json>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    conditions: Vec<Condition>,
    pub addresses: Vec<Address>,
    pub node_info: NodeInfo,
    pub capacity: BTreeMap<String, String>,
    pub allocatable: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    last_heartbeat_time: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Address {
    pub r#type: String,
    pub address: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeInfo {
    pub kubelet_version: String,
    pub architecture: String,
}

/// The taints that stay on a node for a moment after it has become Ready.
pub(crate) const UNREADY_TAINTS: [&str; 2] = [
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
];

impl LiveNode {
    /// Returns the Node's container, from `kind://PROVIDER/CLUSTER/CONTAINER`, which a rename does not change.
    pub fn container(&self) -> Option<&str> {
        self.spec
            .provider_id
            .strip_prefix("kind://")?
            .rsplit('/')
            .next()
    }

    pub fn taints(&self) -> impl Iterator<Item = &Taint> {
        self.spec.taints.iter().map(|live| &live.taint)
    }

    pub fn is_ready(&self) -> bool {
        self.status
            .conditions
            .iter()
            .any(|condition| condition.r#type == "Ready" && condition.status == "True")
            && self
                .taints()
                .all(|taint| !UNREADY_TAINTS.contains(&taint.key.as_str()))
    }

    /// Whether the node controller has noticed that its kubelet is silent.
    pub fn is_unreachable(&self) -> bool {
        let mut conditions = self.status.conditions.iter();
        conditions.any(|condition| condition.r#type == "Ready" && condition.status == "Unknown")
    }

    /// Whether its kubelet has reported in or after this second, which is written as the API writes it.
    pub fn has_reported_since(&self, time: &str) -> bool {
        self.status
            .conditions
            .iter()
            .any(|condition| condition.last_heartbeat_time.as_deref() >= Some(time))
    }

    /// Returns the Node as it is once these labels, annotations and taints are as expected.
    pub fn corrected(&self, differences: &[Difference]) -> Self {
        let mut node = self.clone();
        for difference in differences {
            match difference {
                Difference::Label {
                    key,
                    expected: Some(value),
                    ..
                } => {
                    node.metadata.labels.insert(key.clone(), value.clone());
                }
                Difference::Label { key, .. } => drop(node.metadata.labels.remove(key)),
                Difference::Annotation {
                    key,
                    expected: Some(value),
                    ..
                } => {
                    node.metadata.annotations.insert(key.clone(), value.clone());
                }
                Difference::Annotation { key, .. } => drop(node.metadata.annotations.remove(key)),
                Difference::Taint {
                    expected, found, ..
                } => {
                    node.spec
                        .taints
                        .retain(|live| Some(&live.taint) != found.as_ref());
                    node.spec
                        .taints
                        .extend(expected.clone().map(|taint| LiveTaint {
                            taint,
                            rest: serde_json::Map::new(),
                        }));
                }
                _ => {}
            }
        }
        node
    }

    pub fn internal_addresses(&self) -> impl Iterator<Item = &String> {
        self.status
            .addresses
            .iter()
            .filter(|each| each.r#type == "InternalIP")
            .map(|each| &each.address)
    }

    pub fn pod_subnets(&self) -> Vec<IpNet> {
        let subnets = self.spec.pod_cidrs.iter();
        subnets.filter_map(|subnet| subnet.parse().ok()).collect()
    }
}

/// Returns the routes that kindnet gives a node: one to each pod subnet of each other node.
pub(crate) fn routes_from(node: &LiveNode, all: &[&LiveNode]) -> Vec<Route> {
    let mut routes = Vec::new();
    for other in all {
        if other.metadata.name == node.metadata.name {
            continue;
        }
        for subnet in other.pod_subnets() {
            let gateway = other
                .internal_addresses()
                .filter_map(|address| address.parse::<IpAddr>().ok())
                .find(|address| address.is_ipv4() == subnet.addr().is_ipv4());
            routes.extend(gateway.map(|gateway| Route { subnet, gateway }));
        }
    }
    routes
}
