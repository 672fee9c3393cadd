//! The few fields of Kubernetes' objects that a reset reads.
//!
//! The API server stores built-in objects as protobuf and the rest as JSON, so each type can be read from both. The
//! tags are those of `generated.proto` in `k8s.io/api`, and never change.

use std::collections::BTreeMap;

use prost::Message;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub namespace: String,
    #[prost(string, tag = "5")]
    pub uid: String,
    #[prost(message, optional, tag = "9")]
    pub deletion_timestamp: Option<Time>,
    #[prost(btree_map = "string, string", tag = "11")]
    pub labels: BTreeMap<String, String>,
    #[prost(btree_map = "string, string", tag = "12")]
    pub annotations: BTreeMap<String, String>,
    #[prost(message, repeated, tag = "13")]
    pub owner_references: Vec<OwnerReference>,
    #[prost(string, repeated, tag = "14")]
    pub finalizers: Vec<String>,
}

/// A time, of which only the presence matters.
#[derive(Clone, PartialEq, Message, Deserialize)]
#[serde(from = "IgnoredAny")]
pub(super) struct Time {}

impl From<IgnoredAny> for Time {
    fn from(_: IgnoredAny) -> Self {
        Self {}
    }
}

#[derive(Clone, PartialEq, Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct OwnerReference {
    #[prost(string, tag = "1")]
    pub kind: String,
    #[prost(string, tag = "4")]
    pub uid: String,
    #[prost(string, tag = "5")]
    pub api_version: String,
    #[prost(bool, tag = "6")]
    pub controller: bool,
}

#[derive(Message, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Condition {
    #[prost(string, tag = "1")]
    pub r#type: String,
    #[prost(string, tag = "2")]
    pub status: String,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PodSpec {
    #[prost(string, tag = "10")]
    pub node_name: String,
}

#[derive(Message, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PodStatus {
    #[prost(string, tag = "1")]
    pub phase: String,
    #[prost(message, repeated, tag = "2")]
    pub conditions: Vec<Condition>,
    #[prost(string, tag = "9")]
    pub qos_class: String,
}

/// The spec of a Deployment, a ReplicaSet, a ReplicationController or a StatefulSet.
#[derive(Message, Deserialize)]
#[serde(default)]
pub(super) struct ReplicatedSpec {
    #[prost(uint32, tag = "1")]
    pub replicas: u32,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct DeploymentStatus {
    #[prost(uint32, tag = "2")]
    pub replicas: u32,
    #[prost(uint32, tag = "3")]
    pub updated_replicas: u32,
    #[prost(uint32, tag = "7")]
    pub ready_replicas: u32,
}

/// The status of a ReplicaSet or a ReplicationController.
#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ReplicaSetStatus {
    #[prost(uint32, tag = "4")]
    pub ready_replicas: u32,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct StatefulSetStatus {
    #[prost(uint32, tag = "3")]
    pub ready_replicas: u32,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct DaemonSetStatus {
    #[prost(uint32, tag = "3")]
    pub desired_number_scheduled: u32,
    #[prost(uint32, tag = "4")]
    pub number_ready: u32,
    #[prost(uint64, tag = "5")]
    pub observed_generation: u64,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct JobSpec {
    #[prost(uint32, optional, tag = "8")]
    pub ttl_seconds_after_finished: Option<u32>,
    #[prost(bool, tag = "10")]
    pub suspend: bool,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub(super) struct JobStatus {
    #[prost(message, repeated, tag = "1")]
    pub conditions: Vec<Condition>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub(super) struct ServiceSpec {
    #[prost(btree_map = "string, string", tag = "2")]
    pub selector: BTreeMap<String, String>,
    #[prost(string, tag = "4")]
    pub r#type: String,
}

impl ServiceSpec {
    /// Whether Kubernetes keeps the Service's endpoints.
    pub fn selects_pods(&self) -> bool {
        !self.selector.is_empty() && self.r#type != "ExternalName"
    }
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub(super) struct EndpointSlice {
    #[prost(message, repeated, tag = "2")]
    pub endpoints: Vec<Endpoint>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Endpoint {
    #[prost(message, required, tag = "2")]
    pub conditions: EndpointConditions,
    #[prost(message, required, tag = "4")]
    pub target_ref: ObjectReference,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub(super) struct EndpointConditions {
    #[prost(bool, tag = "1")]
    pub ready: bool,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub(super) struct ObjectReference {
    #[prost(string, tag = "4")]
    pub uid: String,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub(super) struct ConfigMap {
    #[prost(btree_map = "string, string", tag = "2")]
    pub data: BTreeMap<String, String>,
}

pub(super) fn has_condition(conditions: &[Condition], name: &str) -> bool {
    conditions
        .iter()
        .any(|condition| condition.r#type == name && condition.status == "True")
}
