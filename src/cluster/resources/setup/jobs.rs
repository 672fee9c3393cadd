//! The Jobs of a manifest or a chart. A Job cannot be restarted, so its step makes it anew when its image has changed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::image_reference::normalize;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::resources::image_sources::image_digests;

/// A Job, or a Pod that runs to an end, which uses images of `loadImages`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Job {
    kind: String,
    name: String,
    namespace: String,
    /// The digest that each of those images had when the step made it.
    images: BTreeMap<String, String>,
}

impl Job {
    /// Finds the Jobs among a step's objects. `namespace` is that of an object which names none.
    pub fn among(
        objects: &[Json],
        namespace: &str,
        cluster: &ClusterHandle<'_>,
    ) -> ClientResult<Vec<Self>> {
        let all_names = objects.iter().flat_map(job_images).collect();
        let digests = image_digests(&all_names, cluster)?;
        let mut jobs = Vec::new();
        for object in objects {
            let names = job_images(object);
            let mut images = digests.clone();
            images.retain(|name, _| names.contains(name));
            if images.is_empty() {
                continue;
            }
            let metadata = &object["metadata"];
            jobs.push(Self {
                kind: object["kind"].as_str().unwrap_or_default().into(),
                name: metadata["name"].as_str().unwrap_or_default().into(),
                namespace: metadata["namespace"].as_str().unwrap_or(namespace).into(),
                images,
            });
        }
        Ok(jobs)
    }

    /// Returns those of some Jobs that were made with an image which has changed since.
    pub fn outdated(jobs: &[Self], cluster: &ClusterHandle<'_>) -> ClientResult<Vec<Self>> {
        let names = jobs.iter().flat_map(|job| job.images.keys()).cloned();
        let now = image_digests(&names.collect(), cluster)?;
        let mut outdated = Vec::new();
        for job in jobs {
            let mut images = job.images.iter();
            if images.any(|(name, before)| now.get(name).is_some_and(|now| now != before)) {
                outdated.push(job.clone());
            }
        }
        Ok(outdated)
    }

    pub fn problem(&self) -> String {
        let kind = self.kind.to_lowercase();
        format!("the image of {kind}/{} has changed", self.name)
    }

    /// Deletes Jobs and waits for their pods to go, which a later `wait` would otherwise take for the new ones.
    pub fn delete(jobs: &[Self], cluster: &ClusterHandle<'_>) -> ClientResult {
        let mut objects = Vec::new();
        for job in jobs {
            let version = if job.kind == "Job" { "batch/v1" } else { "v1" };
            let metadata = json!({"name": job.name, "namespace": job.namespace});
            objects.push(json!({"apiVersion": version, "kind": job.kind, "metadata": metadata}));
        }
        cluster.kubectl.delete_with_pods(&objects)
    }
}

/// Returns the images of an object that runs to an end, and nothing for any other.
fn job_images(object: &Json) -> BTreeSet<String> {
    let pod = match (object["apiVersion"].as_str(), object["kind"].as_str()) {
        (Some("batch/v1"), Some("Job")) => &object["spec"]["template"]["spec"],
        (Some("v1"), Some("Pod")) => &object["spec"],
        _ => return BTreeSet::new(),
    };
    let mut names = BTreeSet::new();
    if matches!(pod["restartPolicy"].as_str(), Some("Never" | "OnFailure")) {
        for list in ["initContainers", "containers"] {
            for container in pod[list].as_array().into_iter().flatten() {
                names.extend(container["image"].as_str().map(normalize));
            }
        }
    }
    names
}
