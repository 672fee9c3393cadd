//! Notices that a workload of the baseline crashes on an image of `loadImages`.
//!
//! A rebuilt image may need what a step is still to apply, so the wait for such a workload comes after the steps.

use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::object::Object;
use crate::cluster::clients::image_reference::normalize;
use crate::cluster::clients::pods::{Pod, Workload};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::resources::image_names;

const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Crashes {
    next_look: Option<Instant>,
    /// The workloads that were not ready when a crash was seen, each with the place of the image in the topology.
    pub postponed: Vec<(Workload, String)>,
}

impl Crashes {
    /// Looks from time to time at the pods of the objects that the reset is waiting for.
    pub fn look(&mut self, awaited: &[&Object], cluster: &ClusterHandle<'_>) {
        let (loads, now) = (
            &cluster.plan.provisioning.images,
            cluster.executor.system.now(),
        );
        if loads.is_empty()
            || awaited.is_empty()
            || now < *self.next_look.get_or_insert(now + BETWEEN_LOOKS)
        {
            return;
        }
        self.next_look = Some(now + BETWEEN_LOOKS);
        let named = |object: &&Object| json!({"kind": object.kind, "metadata": {"name": object.metadata.name, "namespace": object.metadata.namespace}});
        let awaited: Vec<Json> = awaited.iter().map(named).collect();
        let mut pods = cluster.kubectl.pods(None).unwrap_or_default();
        pods.retain(|pod| awaited.iter().any(|object| pod.belongs_to(object)));

        let names = image_names(loads, &cluster.engine).unwrap_or_default();
        let crashing = pods.iter().filter(|pod| pod.is_crashing());
        let mut images = crashing
            .flat_map(Pod::containers)
            .map(|container| normalize(&container.image));
        if let Some(load) = images.find_map(|image| names.get(&image)) {
            self.postponed = pods
                .iter()
                .map(|pod| (pod.workload(), load.place.clone()))
                .collect();
        }
    }
}
