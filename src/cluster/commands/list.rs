//! Every kind cluster on the engine, whoever made it.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Serialize, Serializer};

use crate::base::error::Error;
use crate::base::failed_node::FailedNode;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::engine::Engine;
use crate::cluster::deletion::ownership::Ownership;
use crate::cluster::kept_files::read_failures;
use crate::cluster::system::{Executor, System};

/// A cluster that [`list`](crate::list) found. It serializes as an item of `list -o json`.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ListedCluster {
    /// Its name.
    pub name: String,
    /// Whether its containers run.
    pub state: ClusterState,
    /// The number of its nodes that have a container.
    pub nodes: usize,
    /// When its first container was made, if the engine says. It serializes in RFC 3339.
    #[serde(serialize_with = "rfc3339")]
    pub created: Option<SystemTime>,
    /// The ID of the `run` or test process that it is for, unless that is known to have ended.
    pub owner_pid: Option<u32>,
    /// Whether it was made for a `run` or a test process that has ended without deleting it.
    pub orphaned: bool,
    /// The nodes that have been made to fail, and have not been recovered.
    pub failures: Vec<FailedNode>,
}

/// The state of a cluster's containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
#[non_exhaustive]
pub enum ClusterState {
    /// All containers run.
    Running,
    /// Some containers run and some do not, or a node has been made to fail.
    Degraded,
    /// All containers are paused.
    Paused,
    /// No container runs.
    Stopped,
}

impl From<ClusterState> for &str {
    fn from(state: ClusterState) -> Self {
        match state {
            ClusterState::Running => "running",
            ClusterState::Degraded => "degraded",
            ClusterState::Paused => "paused",
            ClusterState::Stopped => "stopped",
        }
    }
}

pub(crate) fn list(system: &dyn System) -> Result<Vec<ListedCluster>, Error> {
    let engine = Engine::new(Executor::new(system, None));
    let containers = engine.containers(None)?;
    let mut by_cluster: BTreeMap<&str, Vec<&Container>> = BTreeMap::new();
    for container in &containers {
        if let Some(cluster) = container.cluster() {
            by_cluster.entry(cluster).or_default().push(container);
        }
    }
    let clusters = Vec::from_iter(by_cluster);
    Ok(engine.executor.each(&clusters, |(name, containers)| {
        describe(name, containers, &engine)
    }))
}

fn describe(name: &str, containers: &[&Container], engine: &Engine<'_>) -> ListedCluster {
    let system = engine.executor.system;
    // A cluster that is being made or deleted must not keep the others from being listed.
    let failures = read_failures(engine, name).unwrap_or_default();
    let running = containers
        .iter()
        .filter(|container| container.is_up())
        .count();
    let state = if running == containers.len() && failures.is_empty() {
        ClusterState::Running
    } else if running > 0 {
        ClusterState::Degraded
    } else if containers.iter().all(|container| container.is_paused) {
        ClusterState::Paused
    } else {
        ClusterState::Stopped
    };
    let ids: Vec<String> = containers
        .iter()
        .map(|container| container.id.clone())
        .collect();
    let ownership = Ownership::read(system, name).filter(|ownership| ownership.is_about(&ids));
    let owner_pid = ownership
        .as_ref()
        .and_then(|ownership| ownership.live_owner(system))
        .map(|owner| owner.pid);
    ListedCluster {
        name: name.into(),
        state,
        nodes: containers
            .iter()
            .filter(|container| !container.is_load_balancer())
            .count(),
        created: containers
            .iter()
            .filter_map(|container| container.created)
            .min(),
        owner_pid,
        orphaned: ownership.is_some() && owner_pid.is_none(),
        failures,
    }
}

#[expect(clippy::ref_option, reason = "serde passes the field so")]
fn rfc3339<S: Serializer>(time: &Option<SystemTime>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| humantime::format_rfc3339_seconds(time).to_string())
        .serialize(serializer)
}
