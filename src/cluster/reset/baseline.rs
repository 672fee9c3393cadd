//! The baseline: the state to which a reset returns. It holds Secrets, so it is a file in the first control plane.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::fields::ConfigMap;
use super::object::{Object, Objects};
use super::snapshot::{drop_with_dependents, namespace_key};
use crate::base::error::Error;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;
use crate::compile::record::Record;

const VERSION: u32 = 1;
const PATH: &str = "/kind/kind-config-baseline.json";
const RECORD: &str = "/registry/configmaps/kube-system/kind-config";

/// The names of the volumes in each node, by its container.
pub(super) type Volumes = BTreeMap<String, BTreeSet<String>>;

pub(super) struct Baseline {
    pub objects: Objects,
    pub volumes: Volumes,
    /// The keys of the workloads that a reset has waited for in vain.
    pub never_ready: BTreeSet<String>,
    /// Whether it was saved at a step that failed. `never_ready` then has whatever was not ready at that moment.
    pub is_unfinished: bool,
}

/// The file's format. Fields are only ever added, each with a default.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    version: u32,
    never_ready: BTreeSet<String>,
    #[serde(default)]
    is_unfinished: bool,
    volumes: Volumes,
    /// Each key of etcd, with its value in base64.
    objects: BTreeMap<String, String>,
}

impl Baseline {
    /// Makes a baseline of a cluster's objects, without those that are being deleted.
    pub fn new(mut objects: Objects, volumes: Volumes, never_ready: BTreeSet<String>) -> Self {
        let mut terminating = BTreeSet::new();
        for (key, object) in &objects {
            if object.is_terminating() {
                terminating.insert(key.clone());
            }
        }
        drop_with_dependents(&mut objects, |key, object| {
            terminating.contains(key)
                || terminating.contains(&namespace_key(&object.metadata.namespace))
        });
        Self {
            objects,
            volumes,
            never_ready,
            is_unfinished: false,
        }
    }

    pub fn read(cluster: &ClusterHandle<'_>) -> ClientResult<Self> {
        let node = cluster.first_control_plane();
        let text = cluster.engine.read_file(node, PATH)?;
        if let Some(baseline) = Self::parse(&text) {
            return Ok(baseline);
        }
        let cause = if text.trim().is_empty() {
            "it has no baseline"
        } else {
            "this release cannot read its baseline"
        };
        Err(Error::CannotReset {
            cluster: cluster.plan.name.clone(),
            cause: format!(
                "{cause}; take its present state as the baseline with `kind-config reset --save`, or replace it with `kind-config up --recreate`"
            ),
        }
        .into())
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let stored: Stored = serde_json::from_str(text).ok()?;
        if stored.version != VERSION {
            return None;
        }
        let mut objects = Objects::new();
        for (key, value) in stored.objects {
            let object = Object::new(&key, STANDARD.decode(value).ok()?);
            objects.insert(key, object);
        }
        Some(Self {
            objects,
            volumes: stored.volumes,
            never_ready: stored.never_ready,
            is_unfinished: stored.is_unfinished,
        })
    }

    pub fn write(&self, cluster: &ClusterHandle<'_>) -> ClientResult {
        let mut objects = BTreeMap::new();
        for (key, object) in &self.objects {
            objects.insert(key.clone(), STANDARD.encode(&object.value));
        }
        let stored = Stored {
            version: VERSION,
            never_ready: self.never_ready.clone(),
            is_unfinished: self.is_unfinished,
            volumes: self.volumes.clone(),
            objects,
        };
        let text = serde_json::to_string(&stored).unwrap_or_default();
        cluster
            .engine
            .write_file(cluster.first_control_plane(), PATH, &text)
    }

    /// Returns what `up` made the cluster from. A test may have changed the cluster's own copy.
    pub fn record(&self) -> Option<Record> {
        let config_map: ConfigMap = self.objects.get(RECORD)?.whole();
        serde_json::from_str(config_map.data.get("record")?).ok()
    }
}
