//! Which workloads and Services are not ready. It is pure.
//!
//! Pods are counted, since a status that has just been restored says what was true in the baseline.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::fields::{
    DaemonSetStatus, DeploymentStatus, EndpointSlice, JobSpec, ReplicaSetStatus, ReplicatedSpec,
    ServiceSpec, StatefulSetStatus,
};
use super::object::{Object, Objects};

#[derive(Clone, Copy, Default)]
struct Count {
    all: u32,
    ready: u32,
}

pub(super) struct Workloads<'o> {
    objects: &'o Objects,
    /// The pods of each workload, by its UID.
    pods: HashMap<&'o str, Count>,
    ready_pods: Vec<&'o Object>,
    /// The UIDs of the pods that each Service sends traffic to, by its own UID.
    endpoints: HashMap<&'o str, HashSet<String>>,
}

impl<'o> Workloads<'o> {
    pub fn new(objects: &'o Objects) -> Self {
        let mut all = Self {
            objects,
            pods: HashMap::new(),
            ready_pods: Vec::new(),
            endpoints: HashMap::new(),
        };
        for object in objects.values() {
            if object.is("Pod") && !object.is_terminating() && !object.has_finished() {
                all.add_pod(object);
            } else if object.is("EndpointSlice") {
                all.add_slice(object);
            }
        }
        all
    }

    fn add_pod(&mut self, pod: &'o Object) {
        let is_ready = pod.is_ready_pod();
        if is_ready {
            self.ready_pods.push(pod);
        }
        if let Some(controller) = pod.pod_controller() {
            let count = self.pods.entry(&controller.uid).or_default();
            count.all += 1;
            count.ready += u32::from(is_ready);
        }
    }

    fn add_slice(&mut self, slice: &'o Object) {
        let Some(service) = slice.owners().next() else {
            return;
        };
        let pods = self.endpoints.entry(service).or_default();
        for endpoint in slice.whole::<EndpointSlice>().endpoints {
            if endpoint.conditions.ready {
                pods.insert(endpoint.target_ref.uid);
            }
        }
    }

    /// Returns the keys of the objects that are not ready.
    pub fn unready(&self) -> BTreeSet<String> {
        let mut keys = BTreeSet::new();
        for (key, object) in self.objects {
            if !self.is_ready(key, object) {
                keys.insert(key.clone());
            }
        }
        keys
    }

    /// Returns how many pods a workload has, if its controller has yet to create some.
    pub fn too_few_pods(&self, workload: &Object) -> Option<u32> {
        let ((wanted, _), pods) = (replicas(workload)?, self.count(workload).all);
        if pods < wanted { Some(pods) } else { None }
    }

    fn count(&self, workload: &Object) -> Count {
        self.pods.get(workload.uid()).copied().unwrap_or_default()
    }

    fn is_ready(&self, key: &str, object: &Object) -> bool {
        match object.built_in_kind() {
            "Pod" => {
                object.pod_controller().is_some() || object.has_finished() || object.is_ready_pod()
            }
            "Job" => object.has_finished() || object.spec::<JobSpec>().suspend,
            "Service" => self.has_endpoints(key, object),
            "Deployment" => {
                let status: DeploymentStatus = object.status();
                let wanted = object.spec::<ReplicatedSpec>().replicas;
                [
                    status.replicas,
                    status.updated_replicas,
                    status.ready_replicas,
                ] == [wanted; 3]
            }
            "DaemonSet" if object.status::<DaemonSetStatus>().observed_generation == 0 => false,
            _ => replicas(object).is_none_or(|(wanted, reported)| {
                let count = self.count(object);
                [count.all, count.ready, reported] == [wanted; 3]
            }),
        }
    }

    /// Whether a Service sends traffic to the Ready pods that it selects, and to no others.
    fn has_endpoints(&self, key: &str, service: &Object) -> bool {
        let spec: ServiceSpec = service.spec();
        if !spec.selects_pods() {
            return true;
        }
        let mut selected = HashSet::new();
        for pod in &self.ready_pods {
            let labels = &pod.metadata.labels;
            if pod.metadata.namespace == service.metadata.namespace
                && spec
                    .selector
                    .iter()
                    .all(|(name, value)| labels.get(name) == Some(value))
            {
                selected.insert(pod.uid().to_owned());
            }
        }
        self.endpoints.get(service.uid()) == Some(&selected)
            && self
                .objects
                .contains_key(&key.replacen("/specs/", "/endpoints/", 1))
    }
}

/// Returns how many pods an object that owns them should have, and how many its status calls ready.
fn replicas(object: &Object) -> Option<(u32, u32)> {
    let wanted = || object.spec::<ReplicatedSpec>().replicas;
    match object.built_in_kind() {
        "ReplicaSet" | "ReplicationController" => {
            Some((wanted(), object.status::<ReplicaSetStatus>().ready_replicas))
        }
        "StatefulSet" => Some((
            wanted(),
            object.status::<StatefulSetStatus>().ready_replicas,
        )),
        "DaemonSet" => {
            let status: DaemonSetStatus = object.status();
            Some((status.desired_number_scheduled, status.number_ready))
        }
        _ => None,
    }
}
