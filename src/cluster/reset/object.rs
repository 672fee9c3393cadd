//! One object as etcd holds it.

use std::collections::BTreeMap;

use super::encoding::{self, Fields, Header};
use super::fields::{JobSpec, JobStatus, Metadata, OwnerReference, PodStatus, has_condition};
use crate::cluster::clients::etcd::Revisions;

/// Objects by their keys in etcd.
pub(super) type Objects = BTreeMap<String, Object>;

/// The built-in kinds whose status a controller or a kubelet keeps up to date.
const KINDS_WITH_STATUS: [&str; 24] = [
    "CertificateSigningRequest",
    "CronJob",
    "DaemonSet",
    "Deployment",
    "FlowSchema",
    "HorizontalPodAutoscaler",
    "Ingress",
    "Job",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "PodDisruptionBudget",
    "PriorityLevelConfiguration",
    "ReplicaSet",
    "ReplicationController",
    "ResourceClaim",
    "ResourceQuota",
    "Service",
    "ServiceCIDR",
    "StatefulSet",
    "ValidatingAdmissionPolicy",
    "VolumeAttachment",
];

/// The API versions and kinds whose controllers replace a pod that has gone.
const POD_CONTROLLERS: [(&str, &str); 5] = [
    ("apps/v1", "DaemonSet"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("batch/v1", "Job"),
    ("v1", "ReplicationController"),
];

#[derive(Clone, Debug)]
pub(super) struct Object {
    /// The kind. For a value that is encrypted it is the resource, such as `secrets`.
    pub kind: String,
    /// Whether a CRD may define the kind, which can then have the name of a built-in one.
    has_own_group: bool,
    pub metadata: Metadata,
    pub value: Vec<u8>,
    /// They are empty for an object of the baseline.
    pub revisions: Revisions,
}

impl Object {
    pub fn new(key: &str, value: Vec<u8>) -> Self {
        let Header {
            mut kind,
            mut metadata,
        } = encoding::header(&value);
        let resource = key.split('/').nth(2).unwrap_or_default();
        if kind.is_empty() {
            kind = resource.into();
            metadata.name = key.rsplit('/').next().unwrap_or_default().into();
        }
        Self {
            kind,
            has_own_group: resource.contains('.'),
            metadata,
            value,
            revisions: Revisions::default(),
        }
    }

    /// Returns the kind if it is one of Kubernetes' own, and else an empty text.
    pub fn built_in_kind(&self) -> &str {
        if self.has_own_group { "" } else { &self.kind }
    }

    pub fn is(&self, kind: &str) -> bool {
        self.built_in_kind() == kind
    }

    pub fn uid(&self) -> &str {
        &self.metadata.uid
    }

    /// Names it for the user, as in `Deployment kube-system/coredns`.
    pub fn title(&self) -> String {
        let (kind, name) = (&self.kind, &self.metadata.name);
        match self.metadata.namespace.as_str() {
            "" => format!("{kind} {name}"),
            namespace => format!("{kind} {namespace}/{name}"),
        }
    }

    pub fn whole<T: Fields>(&self) -> T {
        encoding::whole(&self.value)
    }

    pub fn spec<T: Fields>(&self) -> T {
        encoding::spec(&self.value)
    }

    pub fn status<T: Fields>(&self) -> T {
        encoding::status(&self.value)
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn owners(&self) -> impl Iterator<Item = &str> {
        let references = self.metadata.owner_references.iter();
        references.map(|owner| owner.uid.as_str())
    }

    /// Returns the workload that would replace this pod, if any would.
    pub fn pod_controller(&self) -> Option<&OwnerReference> {
        if !self.is("Pod") {
            return None;
        }
        self.metadata.owner_references.iter().find(|owner| {
            owner.controller && POD_CONTROLLERS.contains(&(&owner.api_version, &owner.kind))
        })
    }

    pub fn is_ready_pod(&self) -> bool {
        self.is("Pod") && has_condition(&self.status::<PodStatus>().conditions, "Ready")
    }

    /// Whether it is a pod or a Job that has run to its end.
    pub fn has_finished(&self) -> bool {
        match self.built_in_kind() {
            "Pod" => matches!(&*self.status::<PodStatus>().phase, "Succeeded" | "Failed"),
            "Job" => {
                let conditions = self.status::<JobStatus>().conditions;
                has_condition(&conditions, "Complete") || has_condition(&conditions, "Failed")
            }
            _ => false,
        }
    }

    /// Whether Kubernetes deletes it after some time, and would delete it again if it were put back.
    pub fn expires(&self) -> bool {
        match self.built_in_kind() {
            "CertificateSigningRequest" => true,
            "Job" => {
                self.has_finished() && self.spec::<JobSpec>().ttl_seconds_after_finished.is_some()
            }
            _ => self.is_bootstrap_token(),
        }
    }

    pub fn is_bootstrap_token(&self) -> bool {
        matches!(self.built_in_kind(), "Secret" | "secrets")
            && self.metadata.name.starts_with("bootstrap-token-")
    }

    pub fn has_same_spec(&self, other: &Self) -> bool {
        encoding::have_same_spec(&self.value, &other.value)
    }

    /// Whether two objects differ at most in their status, and in the metadata that the API server keeps.
    pub fn is_same_but_for_status(&self, other: &Self) -> bool {
        if self.value == other.value {
            return true;
        }
        let is_json = self.value.starts_with(b"{");
        (is_json || KINDS_WITH_STATUS.contains(&self.built_in_kind()))
            && self.metadata == other.metadata
            && self.has_same_spec(other)
    }
}
