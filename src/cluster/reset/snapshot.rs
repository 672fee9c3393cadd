//! The objects of a cluster at one moment, without those that a reset leaves alone.

use std::collections::{HashMap, HashSet};

use super::object::{Object, Objects};
use crate::base::error::Error;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;

/// The folder of etcd in which the API server keeps everything.
const REGISTRY: &str = "/registry";
pub(super) const EVENTS: &str = "/registry/events";

/// The API server writes its own addresses here, which a restart may change.
const API_SERVER_ENDPOINTS: [&str; 2] = [
    "/registry/endpointslices/default/kubernetes",
    "/registry/services/endpoints/default/kubernetes",
];
/// The annotation of a pod that only shows a static pod.
const MIRROR: &str = "kubernetes.io/config.mirror";

pub(super) fn read(cluster: &ClusterHandle<'_>) -> ClientResult<Objects> {
    let mut objects = Objects::new();
    for entry in cluster
        .engine
        .read_etcd(cluster.first_control_plane(), REGISTRY)?
    {
        let key = String::from_utf8_lossy(&entry.key).into_owned();
        let is_event = key
            .strip_prefix(EVENTS)
            .is_some_and(|rest| rest.starts_with('/'));
        if is_event || entry.lease.is_some() || API_SERVER_ENDPOINTS.contains(&key.as_str()) {
            continue;
        }
        let mut object = Object::new(&key, entry.value);
        object.revisions = entry.revisions;
        if !(object.is("Pod") && object.metadata.annotations.contains_key(MIRROR)) {
            objects.insert(key, object);
        }
    }
    let has_nodes = objects.values().any(|object| object.is("Node"));
    if !has_nodes || objects.values().any(|object| object.is("pods")) {
        let cause = "its Nodes and Pods cannot be read from etcd, as when they are encrypted or under another prefix";
        return Err(Error::CannotReset {
            cluster: cluster.plan.name.clone(),
            cause: format!("{cause}; replace it with `kind-config up --recreate`"),
        }
        .into());
    }
    Ok(objects)
}

pub(super) fn uids(objects: &Objects) -> HashSet<&str> {
    objects.values().map(Object::uid).collect()
}

pub(super) fn namespace_key(name: &str) -> String {
    format!("/registry/namespaces/{name}")
}

/// Removes the objects that `is_dropped` picks, and all that they own.
pub(super) fn drop_with_dependents(
    objects: &mut Objects,
    is_dropped: impl Fn(&str, &Object) -> bool,
) {
    let mut dropped = HashSet::new();
    loop {
        let before = objects.len();
        objects.retain(|key, object| {
            let goes = is_dropped(key, object) || object.owners().any(|uid| dropped.contains(uid));
            if goes {
                dropped.insert(object.uid().to_owned());
            }
            !goes
        });
        if objects.len() == before {
            return;
        }
    }
}

/// Tells how many owners are above each object.
pub(super) struct Depths<'o>(HashMap<&'o str, &'o Object>);

impl<'o> Depths<'o> {
    /// Owners may form a circle.
    const DEEPEST: usize = 16;

    pub fn new(objects: &'o Objects) -> Self {
        Self(objects.values().map(|each| (each.uid(), each)).collect())
    }

    pub fn of(&self, object: &Object) -> usize {
        let mut level = vec![object];
        for depth in 0..Self::DEEPEST {
            let owners: HashSet<&str> = level.iter().flat_map(|each| each.owners()).collect();
            level = owners
                .into_iter()
                .filter_map(|uid| self.0.get(uid).copied())
                .collect();
            if level.is_empty() {
                return depth;
            }
        }
        Self::DEEPEST
    }
}
