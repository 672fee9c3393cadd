//! How the objects in a cluster differ from a manifest.
//!
//! The API server is the judge: a dry run shows each object as an apply would leave it, with its defaults filled in
//! and the fields of other managers kept.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use crate::base::collect::CollectMap;
use crate::base::diagnostic::listed;
use crate::base::fingerprint::fingerprint;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::kubectl::object_name;
use crate::cluster::clients::status::{self, Status};
use crate::cluster::handle::ClusterHandle;
use crate::topology::layout::provisioning::Manifest;

/// The fields that change with any write, or that no apply sets.
const IGNORED: [&str; 4] = [
    "metadata.resourceVersion",
    "metadata.generation",
    "metadata.managedFields",
    "status",
];
/// How often the two reads are repeated if an object changes between them.
const MOST_READS: usize = 4;

#[derive(Debug, PartialEq)]
pub(super) enum Drift {
    Missing,
    /// It is a Job that is deleted some time after it has finished, and is gone or going.
    Expired,
    Terminating,
    /// The value that the object has at each path where the manifest has another.
    Changed(BTreeMap<String, String>),
}

#[derive(Default)]
pub(super) struct Objects {
    /// The ID of each of the manifest's objects.
    pub all: BTreeSet<String>,
    pub drifted: BTreeMap<String, Drift>,
    /// What its Deployments, StatefulSets and DaemonSets have yet to do.
    pub unready: Vec<String>,
    /// Whether an object was written to between the two reads, so that its differences may be only that write.
    is_torn: bool,
}

impl Objects {
    pub fn observe(manifest: &Manifest, cluster: &ClusterHandle<'_>) -> ClientResult<Self> {
        let kubectl = &cluster.kubectl;
        let mut objects = Self::default();
        for _ in 0..MOST_READS {
            let (wanted, live) = cluster.executor.both(
                || kubectl.dry_run(manifest),
                || kubectl.live_objects(manifest),
            );
            objects = Self::compare(&wanted?, &live?);
            if !objects.is_torn {
                break;
            }
        }
        Ok(objects)
    }

    /// Returns a hash of each object's drift, but for those that are gone by design.
    pub fn hashes(&self) -> BTreeMap<String, String> {
        let drifted = self
            .drifted
            .iter()
            .filter(|(_, drift)| **drift != Drift::Expired);
        drifted
            .map(|(id, drift)| (id.clone(), drift.hash()))
            .collect_map()
    }

    fn compare(wanted: &[Json], live: &[Json]) -> Self {
        let live: BTreeMap<String, &Json> =
            live.iter().map(|object| (id(object), object)).collect_map();
        // Of an object that a manifest has twice, the later counts.
        let wanted: BTreeMap<String, &Json> = wanted
            .iter()
            .map(|object| (id(object), object))
            .collect_map();
        let mut objects = Self::default();
        for (id, object) in &live {
            let is_workload = matches!(
                object["kind"].as_str(),
                Some("Deployment" | "StatefulSet" | "DaemonSet")
            );
            if is_workload && let Status::Pending(goal) = status::of(object) {
                objects.unready.push(format!("{id} {goal}"));
            }
        }
        for (id, wanted) in wanted {
            objects.all.insert(id.clone());
            let expires = !wanted["spec"]["ttlSecondsAfterFinished"].is_null();
            let drift = match live.get(&id) {
                None if expires => Drift::Expired,
                None => Drift::Missing,
                Some(live) if is_terminating(live) && expires => Drift::Expired,
                Some(live) if is_terminating(live) => Drift::Terminating,
                Some(live) => {
                    let mut fields = BTreeMap::new();
                    changed_fields("", wanted, live, &mut fields);
                    // A controller fills in the rules of such a role.
                    fields.retain(|path, _| {
                        wanted["aggregationRule"].is_null() || !path.starts_with("rules")
                    });
                    if fields.is_empty() {
                        continue;
                    }
                    objects.is_torn |= wanted["metadata"]["resourceVersion"]
                        != live["metadata"]["resourceVersion"];
                    Drift::Changed(fields)
                }
            };
            objects.drifted.insert(id, drift);
        }
        objects
    }
}

impl Drift {
    /// Returns a hash by which to know this drift again. It shows no value, since one may be a secret.
    pub fn hash(&self) -> String {
        match self {
            Self::Changed(fields) => fingerprint(
                fields
                    .iter()
                    .flat_map(|(path, value)| [path.as_str(), value]),
            ),
            _ => "deleted".into(),
        }
    }

    pub fn describe(&self, id: &str) -> String {
        match self {
            Self::Missing | Self::Expired => format!("{id} is missing"),
            Self::Terminating => format!("{id} is being deleted"),
            Self::Changed(fields) => format!("{id} differs in {}", listed(fields.keys())),
        }
    }
}

/// Names an object among those of a cluster, such as `deployment/web in shop`.
pub(super) fn id(object: &Json) -> String {
    match object["metadata"]["namespace"].as_str() {
        None | Some("default") => object_name(object),
        Some(namespace) => format!("{} in {namespace}", object_name(object)),
    }
}

fn is_terminating(object: &Json) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

fn changed_fields(path: &str, wanted: &Json, live: &Json, fields: &mut BTreeMap<String, String>) {
    if wanted == live || IGNORED.contains(&path) {
        return;
    }
    match (wanted, live) {
        (Json::Object(own), Json::Object(other)) => {
            let keys: BTreeSet<&String> = own.keys().chain(other.keys()).collect();
            for key in keys {
                let path = if path.is_empty() {
                    key.clone()
                } else {
                    format!("{path}.{key}")
                };
                changed_fields(&path, &wanted[key], &live[key], fields);
            }
        }
        (Json::Array(own), Json::Array(other)) if own.len() == other.len() => {
            for (index, (wanted, live)) in own.iter().zip(other).enumerate() {
                changed_fields(&format!("{path}[{index}]"), wanted, live, fields);
            }
        }
        _ => {
            fields.insert(path.into(), live.to_string());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Drift, Objects};

    #[test]
    fn a_job_that_is_being_deleted_has_expired_only_if_it_has_a_time_to_live() {
        for (spec, drift) in [
            (json!({"ttlSecondsAfterFinished": 0}), Drift::Expired),
            (json!({}), Drift::Terminating),
        ] {
            let wanted = json!({"kind": "Job", "metadata": {"name": "a"}, "spec": spec});
            let mut live = wanted.clone();
            live["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
            let objects = Objects::compare(&[wanted], &[live]);
            assert_eq!(objects.drifted["job/a"], drift);
        }
    }
}
