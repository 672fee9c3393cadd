//! The engine's containers, as typed data. Docker and podman describe them alike.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde_json::Value as Json;

use super::engine::{CLUSTER_LABEL, Engine};
use super::runner::{BRIEFLY, Patience};
use super::session::Setback;
use crate::base::common::{PortMapping, Protocol};
use crate::base::error::Error;

/// So many IDs fit on a command line of any system.
const IDS_AT_ONCE: usize = 200;

#[derive(Clone, Debug)]
pub(super) struct ContainerInfo {
    pub id: String,
    pub name: String,
    pub image: String,
    pub labels: BTreeMap<String, String>,
    pub created: Option<SystemTime>,
    /// A paused one is running too.
    pub is_running: bool,
    pub is_paused: bool,
    pub networks: Vec<String>,
    /// The ports of the host that it holds now.
    pub ports: Vec<PortMapping>,
}

impl Engine<'_> {
    /// Every container, running or not.
    pub fn containers(&self) -> Result<Vec<ContainerInfo>, Error> {
        // One that is removed between the two calls fails the second.
        self.with_retries(|| {
            let mut all = Vec::new();
            for ids in self.ids(None)?.chunks(IDS_AT_ONCE) {
                let described = self.command(&["container", "inspect"]).args(ids).run()?;
                let described: Vec<Json> =
                    serde_json::from_str(&described).map_err(|error| self.unreadable(&error))?;
                all.extend(described.iter().map(ContainerInfo::read));
            }
            Ok(all)
        })
    }

    /// The IDs of a cluster's containers.
    pub fn container_ids(&self, cluster: &str) -> Result<Vec<String>, Error> {
        self.with_retries(|| self.ids(Some(cluster)))
    }

    fn ids(&self, cluster: Option<&str>) -> Result<Vec<String>, Error> {
        let mut list = self
            .command(&["ps"])
            .args(["--all", "--quiet", "--no-trunc"]);
        if let Some(cluster) = cluster {
            list = list.flag("filter", format!("label={CLUSTER_LABEL}={cluster}"));
        }
        Ok(list.run()?.lines().map(String::from).collect())
    }

    fn with_retries<T>(&self, ask: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
        Patience {
            waiting: BRIEFLY,
            failing: Duration::ZERO,
        }
        .persist(self.executor, || ask().map_err(Setback::may_pass))
    }
}

impl ContainerInfo {
    fn read(container: &Json) -> Self {
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let (state, network) = (&container["State"], &container["NetworkSettings"]);
        let is_paused = state["Paused"] == true;
        let is_running = state["Running"] == true || is_paused;
        Self {
            id: text(&container["Id"]),
            name: text(&container["Name"]).trim_start_matches('/').into(),
            image: text(&container["Config"]["Image"]),
            labels: serde_json::from_value(container["Config"]["Labels"].clone())
                .unwrap_or_default(),
            created: container["Created"].as_str().and_then(timestamp),
            is_running,
            is_paused,
            networks: network["Networks"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, _)| name.clone())
                .collect(),
            // podman lists the ports of a stopped container too.
            ports: if is_running {
                ports(&network["Ports"])
            } else {
                Vec::new()
            },
        }
    }

    /// The kind cluster that it belongs to.
    pub fn cluster(&self) -> Option<&str> {
        self.labels.get(CLUSTER_LABEL).map(String::as_str)
    }
}

fn ports(by_own_port: &Json) -> Vec<PortMapping> {
    let mut all = Vec::new();
    for (own, bindings) in by_own_port.as_object().into_iter().flatten() {
        let (own_port, protocol) = match own.split_once('/') {
            Some((port, "udp")) => (port, Protocol::Udp),
            Some((port, "sctp")) => (port, Protocol::Sctp),
            Some((port, _)) => (port, Protocol::Tcp),
            None => continue,
        };
        for binding in bindings.as_array().into_iter().flatten() {
            all.push(PortMapping {
                container_port: own_port.parse().unwrap_or_default(),
                host_port: binding["HostPort"]
                    .as_str()
                    .and_then(|port| port.parse().ok())
                    .unwrap_or_default(),
                listen_address: binding["HostIp"]
                    .as_str()
                    .filter(|address| !address.is_empty())
                    .map(String::from),
                protocol,
            });
        }
    }
    all
}

/// Docker gives UTC, and podman the local time with its offset.
fn timestamp(text: &str) -> Option<SystemTime> {
    if text.ends_with('Z') {
        return humantime::parse_rfc3339(text).ok();
    }
    let (local, offset) = text.split_at_checked(text.rfind(['+', '-'])?)?;
    let local = humantime::parse_rfc3339_weak(local).ok()?;
    let (hours, minutes) = offset[1..].split_once(':')?;
    let shift = Duration::from_secs(
        60 * (u64::from(hours.parse::<u8>().ok()?) * 60 + u64::from(minutes.parse::<u8>().ok()?)),
    );
    if offset.starts_with('+') {
        local.checked_sub(shift)
    } else {
        local.checked_add(shift)
    }
}

#[test]
fn a_time_with_an_offset_is_the_same_moment() {
    let utc = timestamp("2026-03-01T10:00:00.5Z");
    assert!(utc.is_some());
    assert_eq!(
        [
            timestamp("2026-03-01T15:30:00.5+05:30"),
            timestamp("2026-03-01T02:00:00.5-08:00")
        ],
        [utc; 2]
    );
}
