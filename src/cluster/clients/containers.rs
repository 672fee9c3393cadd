//! The engine's containers, as typed data. Docker and podman describe them alike.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use serde_json::Value as Json;

use super::engine::{CLUSTER_LABEL, Engine, ROLE_LABEL};
use super::error::ClientResult;
use crate::base::common::{PortMapping, Protocol, Role};
use crate::base::error::Error;
use crate::cluster::retry::RetryPolicy;
use crate::kind::first_control_plane;

/// This many IDs fit on a command line of any system.
const IDS_AT_ONCE: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct Container {
    pub id: String,
    pub name: String,
    pub image: String,
    pub image_id: String,
    pub labels: BTreeMap<String, String>,
    pub created: Option<SystemTime>,
    /// A paused container is running too.
    pub is_running: bool,
    pub is_paused: bool,
    /// The network that it was created on, if the engine says.
    pub first_network: Option<String>,
    pub networks: BTreeMap<String, Endpoint>,
    /// The ports of the host that it holds now.
    pub ports: Vec<PortMapping>,
    /// The ports that it was created with, which it holds whenever it runs.
    pub port_bindings: Vec<PortMapping>,
    /// Its mounts. It is `None` if the engine does not say.
    pub binds: Option<Vec<Bind>>,
    /// Its environment, each variable as `NAME=VALUE`. It is `None` if the engine does not say.
    pub environment: Option<Vec<String>>,
    /// Whether it opts out of the engine's user namespace.
    pub has_hosts_users: bool,
    /// The paths of the host's devices that it was given.
    pub devices: Vec<String>,
}

/// A file, a folder or a volume of the host that is mounted in a container.
#[derive(Clone, Debug)]
pub(crate) struct Bind {
    pub source: String,
    /// It has no slash at its end.
    pub target: String,
    /// Such as `ro` and `rshared`.
    pub options: Vec<String>,
}

impl Bind {
    /// Reads `SOURCE:TARGET[:OPTIONS]`. A source on Windows has a colon of its own.
    fn parse(text: &str) -> Option<Self> {
        let (source, rest) = text.rsplit_once(":/")?;
        let (target, options) = rest.split_once(':').unwrap_or((rest, ""));
        Some(Self {
            source: source.into(),
            target: format!("/{target}").trim_end_matches('/').into(),
            options: options.split(',').map(String::from).collect(),
        })
    }
}

/// A container's place on one network.
#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub ipv4: Option<IpAddr>,
    pub ipv6: Option<IpAddr>,
    pub mac_address: Option<String>,
    /// The name that was asked for its interface.
    pub interface: Option<String>,
}

/// The API server's port in a container.
pub(crate) const API_PORT: i32 = 6443;
pub(super) const INTERFACE_OPTION: &str = "com.docker.network.endpoint.ifname";

impl Engine<'_> {
    /// Describes a cluster's containers, or else every container, running or not.
    pub fn containers(&self, cluster: Option<&str>) -> Result<Vec<Container>, Error> {
        // A container that is removed between the two calls fails the second.
        RetryPolicy::ENGINE.run(self.executor, || {
            let mut all = Vec::new();
            for ids in self.ids(cluster)?.chunks(IDS_AT_ONCE) {
                let text = self.command(&["container", "inspect"]).args(ids).call()?;
                let described: Vec<Json> =
                    serde_json::from_str(&text).map_err(|error| self.unreadable(&error))?;
                all.extend(described.iter().map(Container::read));
            }
            Ok(all)
        })
    }

    pub fn container(&self, name: &str) -> ClientResult<Option<Container>> {
        Ok(self
            .inspect("container", name)?
            .as_ref()
            .map(Container::read))
    }

    pub fn container_ids(&self, cluster: &str) -> Result<Vec<String>, Error> {
        RetryPolicy::ENGINE.run(self.executor, || Ok(self.ids(Some(cluster))?))
    }

    fn ids(&self, cluster: Option<&str>) -> ClientResult<Vec<String>> {
        let mut list = self
            .command(&["ps"])
            .args(["--all", "--quiet", "--no-trunc"]);
        if let Some(cluster) = cluster {
            list = list.flag("filter", format!("label={CLUSTER_LABEL}={cluster}"));
        }
        Ok(list.call()?.lines().map(String::from).collect())
    }

    /// Starts a stopped container, or unpauses a paused one.
    pub fn start(&self, container: &Container) -> ClientResult {
        let verb = if container.is_paused {
            "unpause"
        } else {
            "start"
        };
        self.command(&[verb]).arg(&container.name).execute()
    }

    /// Does `stop`, `kill` or `pause` to some containers at once.
    pub fn halt(&self, verb: &str, containers: &[&str]) -> ClientResult {
        if containers.is_empty() {
            return Ok(());
        }
        self.command(&[verb]).args(containers).execute()
    }

    /// Returns what a node printed as it booted.
    pub fn boot_log(&self, container: &str) -> String {
        self.command(&["logs"])
            .arg(container)
            .run()
            .unwrap_or_default()
    }
}

impl Container {
    fn read(container: &Json) -> Self {
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let (state, settings) = (&container["State"], &container["NetworkSettings"]);
        let is_paused = state["Paused"] == true;
        let is_running = state["Running"] == true || is_paused;
        let mut networks = BTreeMap::new();
        for (name, endpoint) in settings["Networks"].as_object().into_iter().flatten() {
            let endpoint = Endpoint {
                ipv4: text(&endpoint["IPAddress"]).parse().ok(),
                ipv6: text(&endpoint["GlobalIPv6Address"]).parse().ok(),
                mac_address: Some(text(&endpoint["MacAddress"])).filter(|text| !text.is_empty()),
                interface: endpoint["DriverOpts"][INTERFACE_OPTION]
                    .as_str()
                    .map(String::from),
            };
            networks.insert(name.clone(), endpoint);
        }
        let host = &container["HostConfig"];
        let devices = host["Devices"].as_array().into_iter().flatten();
        Self {
            id: text(&container["Id"]),
            name: text(&container["Name"]).trim_start_matches('/').into(),
            image: text(&container["Config"]["Image"]),
            image_id: text(&container["Image"]),
            has_hosts_users: host["UsernsMode"] == "host",
            devices: devices.map(|device| text(&device["PathOnHost"])).collect(),
            labels: serde_json::from_value(container["Config"]["Labels"].clone())
                .unwrap_or_default(),
            created: container["Created"].as_str().and_then(timestamp),
            is_running,
            is_paused,
            // podman says `bridge` for any network.
            first_network: Some(text(&host["NetworkMode"]))
                .filter(|name| networks.contains_key(name)),
            networks,
            // podman lists the ports of a stopped container too.
            ports: if is_running {
                ports(&settings["Ports"])
            } else {
                Vec::new()
            },
            port_bindings: ports(&host["PortBindings"]),
            binds: host["Binds"].as_array().map(|binds| {
                binds
                    .iter()
                    .filter_map(|bind| Bind::parse(bind.as_str()?))
                    .collect()
            }),
            environment: serde_json::from_value(container["Config"]["Env"].clone()).ok(),
        }
    }

    /// Returns the kind cluster that the container belongs to.
    pub fn cluster(&self) -> Option<&str> {
        self.labels.get(CLUSTER_LABEL).map(String::as_str)
    }

    pub fn is_control_plane(&self) -> bool {
        self.labels.get(ROLE_LABEL).map(String::as_str) == Some(Role::ControlPlane.as_str())
    }

    pub fn is_load_balancer(&self) -> bool {
        self.labels.get(ROLE_LABEL).map(String::as_str) == Some("external-load-balancer")
    }

    /// Returns its addresses on all networks. A stopped container has none.
    pub fn addresses(&self) -> Vec<IpAddr> {
        let mut all = Vec::new();
        for endpoint in self.networks.values().filter(|_| self.is_running) {
            all.extend(endpoint.ipv4.into_iter().chain(endpoint.ipv6));
        }
        all
    }

    /// Whether the container runs and is not paused.
    pub fn is_up(&self) -> bool {
        self.is_running && !self.is_paused
    }
}

/// Returns the container that publishes a cluster's API server. With several control planes it is their load balancer.
pub(crate) fn api_endpoint<'a>(
    containers: &'a [Container],
    cluster: &str,
) -> Option<&'a Container> {
    let named = |ending: &str| {
        let name = format!("{cluster}-{ending}");
        containers.iter().find(|container| container.name == name)
    };
    named("external-load-balancer").or(named("control-plane"))
}

/// Returns the first control plane that is up. If none is, it returns the first.
pub(crate) fn working_control_plane(containers: &[Container], cluster: &str) -> String {
    let working = containers
        .iter()
        .filter(|each| each.is_control_plane() && each.is_up());
    let first = working.map(|container| container.name.clone()).min();
    first.unwrap_or_else(|| first_control_plane(cluster))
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
