//! Pods as typed data, with their logs and events.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::error::ClientResult;
use super::kubectl::{Kubectl, send_list};

const GRACE_SECONDS: &str = "2";
const LOG_LINES: usize = 10;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Pod {
    pub metadata: Metadata,
    pub spec: PodSpec,
    pub status: PodStatus,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub labels: BTreeMap<String, String>,
    pub creation_timestamp: String,
    pub deletion_timestamp: Option<String>,
    pub owner_references: Vec<OwnerReference>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct OwnerReference {
    pub kind: String,
    pub name: String,
    pub controller: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodSpec {
    pub node_name: String,
    pub init_containers: Vec<Container>,
    pub containers: Vec<Container>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Container {
    pub name: String,
    pub image: String,
    pub image_pull_policy: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodStatus {
    pub phase: String,
    pub conditions: Vec<Json>,
    pub init_container_statuses: Vec<ContainerStatus>,
    pub container_statuses: Vec<ContainerStatus>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ContainerStatus {
    pub name: String,
    pub ready: bool,
    pub restart_count: u32,
    #[serde(rename = "imageID")]
    pub image_id: String,
    pub state: ContainerState,
    pub last_state: ContainerState,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ContainerState {
    pub waiting: Option<StateDetails>,
    pub terminated: Option<StateDetails>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StateDetails {
    pub reason: String,
    pub message: String,
    pub exit_code: i32,
}

/// The object that a user knows a pod by: its Deployment, its other controller, or else the pod itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Workload {
    pub kind: String,
    pub name: String,
    pub namespace: String,
}

impl std::fmt::Display for Workload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.kind.to_lowercase(), self.name)?;
        if self.namespace != "default" {
            write!(f, " in {}", self.namespace)?;
        }
        Ok(())
    }
}

impl Pod {
    pub fn title(&self) -> String {
        self.named("Pod", &self.metadata.name).to_string()
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        self.metadata
            .owner_references
            .iter()
            .find(|owner| owner.controller)
    }

    pub fn workload(&self) -> Workload {
        let Some(owner) = self.controller() else {
            return self.named("Pod", &self.metadata.name);
        };
        // A Deployment names each ReplicaSet after itself and the hash of its template.
        let hash = self.metadata.labels.get("pod-template-hash");
        match hash.and_then(|hash| owner.name.strip_suffix(&format!("-{hash}"))) {
            Some(name) if owner.kind == "ReplicaSet" => self.named("Deployment", name),
            _ => self.named(&owner.kind, &owner.name),
        }
    }

    fn named(&self, kind: &str, name: &str) -> Workload {
        Workload {
            kind: kind.into(),
            name: name.into(),
            namespace: self.metadata.namespace.clone(),
        }
    }

    /// Whether it is this object, or one of its pods.
    pub fn belongs_to(&self, object: &Json) -> bool {
        let (kind, metadata) = (&object["kind"], &object["metadata"]);
        let is = |own_kind: &str, name: &str| *kind == own_kind && metadata["name"] == name;
        let workload = self.workload();
        metadata["namespace"] == self.metadata.namespace.as_str()
            && (is("Pod", &self.metadata.name)
                || is(&workload.kind, &workload.name)
                || self
                    .controller()
                    .is_some_and(|owner| is(&owner.kind, &owner.name)))
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finished(&self) -> bool {
        ["Succeeded", "Failed"].contains(&self.status.phase.as_str())
    }

    pub fn is_crashing(&self) -> bool {
        self.statuses().any(|status| status.last_exit().is_some())
    }

    /// Whether it crashes, or lacks an image.
    pub fn is_failing(&self) -> bool {
        self.is_crashing()
            || self
                .statuses()
                .any(|status| status.image_failure().is_some())
    }

    /// Whether it is Ready, or has succeeded.
    pub fn is_ready(&self) -> bool {
        let mut conditions = self.status.conditions.iter();
        self.status.phase == "Succeeded"
            || conditions.any(|each| each["type"] == "Ready" && each["status"] == "True")
    }

    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        self.spec
            .init_containers
            .iter()
            .chain(&self.spec.containers)
    }

    /// Returns the status of each container, with the init containers first.
    pub fn statuses(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status
            .init_container_statuses
            .iter()
            .chain(&self.status.container_statuses)
    }

    fn revision(&self) -> Option<&String> {
        let labels = &self.metadata.labels;
        labels
            .get("pod-template-hash")
            .or(labels.get("controller-revision-hash"))
    }
}

impl ContainerStatus {
    /// Returns the reason for which its image is not there, if that is what it waits for.
    pub fn image_failure(&self) -> Option<&StateDetails> {
        let reasons = [
            "ErrImageNeverPull",
            "ErrImagePull",
            "ImagePullBackOff",
            "InvalidImageName",
        ];
        self.state
            .waiting
            .as_ref()
            .filter(|waiting| reasons.contains(&waiting.reason.as_str()))
    }

    /// Returns how it last ended, unless it is doing well.
    pub fn last_exit(&self) -> Option<&StateDetails> {
        let exit = self
            .state
            .terminated
            .as_ref()
            .or(self.last_state.terminated.as_ref());
        exit.filter(|_| !self.ready)
    }
}

/// Leaves out the pods that are on their way out: those that are terminating, and those of a workload's older revisions.
pub(crate) fn current(mut pods: Vec<Pod>) -> Vec<Pod> {
    pods.retain(|pod| !pod.is_terminating());
    pods.sort_by_cached_key(|pod| pod.metadata.creation_timestamp.clone());
    let mut newest = BTreeMap::new();
    for pod in &pods {
        newest.insert(pod.workload(), pod.revision().cloned());
    }
    pods.retain(|pod| newest[&pod.workload()].as_ref() == pod.revision());
    pods
}

impl Kubectl<'_> {
    /// Lists the pods of a namespace, or else of the whole cluster.
    pub fn pods(&self, namespace: Option<&str>) -> ClientResult<Vec<Pod>> {
        match namespace {
            Some(namespace) => self.list(&format!("/api/v1/namespaces/{namespace}/pods")),
            None => self.list("/api/v1/pods"),
        }
    }

    /// Reads a workload that has a status of its pods, if it is one and exists.
    pub fn workload(&self, workload: &Workload) -> ClientResult<Option<Json>> {
        let Workload {
            kind,
            name,
            namespace,
        } = workload;
        if !["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"].contains(&kind.as_str()) {
            return Ok(None);
        }
        let list = format!(
            "/apis/apps/v1/namespaces/{namespace}/{}s",
            kind.to_lowercase()
        );
        let mut found = self.find(&list, name)?;
        // The items of a list do not say what kind they are.
        if let Some(object) = &mut found {
            object["kind"] = kind.as_str().into();
        }
        Ok(found)
    }

    /// Deletes pods, and does not wait. One that ignores SIGTERM would otherwise go on for 30 s.
    pub fn delete_pods(&self, pods: &[&Pod]) -> ClientResult {
        if pods.is_empty() {
            return Ok(());
        }
        let named = |pod: &&Pod| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": pod.metadata.name, "namespace": pod.metadata.namespace}});
        send_list(
            self.delete().flag("grace-period", GRACE_SECONDS),
            &pods.iter().map(named).collect::<Vec<_>>(),
        )
    }

    /// Deletes objects, and waits until they and their pods are gone.
    pub fn delete_with_pods(&self, objects: &[Json]) -> ClientResult {
        if objects.is_empty() {
            return Ok(());
        }
        let command = self
            .command(&["delete"])
            .args(["--ignore-not-found", "--cascade=foreground"]);
        send_list(command, objects)
    }

    /// Replaces a pod that has no controller by a new one like it.
    pub fn recreate_pod(&self, pod: &Pod) -> ClientResult {
        let Metadata {
            name, namespace, ..
        } = &pod.metadata;
        let mut object: Json = self.get(&format!("/api/v1/namespaces/{namespace}/pods/{name}"))?;
        for (part, field) in [
            ("metadata", "uid"),
            ("metadata", "resourceVersion"),
            ("spec", "ephemeralContainers"),
        ] {
            if let Some(fields) = object[part].as_object_mut() {
                fields.remove(field);
            }
        }
        let command =
            self.command(&["replace"])
                .args(["--force", "--grace-period=0", "--validate=false"]);
        send_list(command, &[object])
    }

    /// Returns the last lines of a container's log, or of its previous run's.
    pub fn last_log_lines(
        &self,
        pod: &Pod,
        container: &str,
        of_previous_run: bool,
    ) -> ClientResult<String> {
        let Metadata {
            name, namespace, ..
        } = &pod.metadata;
        let query =
            format!("container={container}&tailLines={LOG_LINES}&previous={of_previous_run}");
        self.command(&["get"])
            .flag(
                "raw",
                format!("/api/v1/namespaces/{namespace}/pods/{name}/log?{query}"),
            )
            .call()
    }

    /// Returns the warning events of one object, from the oldest.
    pub fn warning_events(&self, namespace: &str, uid: &str) -> ClientResult<Vec<Json>> {
        let selector = format!("type%3DWarning,involvedObject.uid%3D{uid}");
        let mut events: Vec<Json> = self.list(&format!(
            "/api/v1/namespaces/{namespace}/events?fieldSelector={selector}"
        ))?;
        events.sort_by_cached_key(|event| event["lastTimestamp"].as_str().map(String::from));
        Ok(events)
    }
}
