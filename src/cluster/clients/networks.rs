//! The engine's networks, as typed data.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::containers::{Container, INTERFACE_OPTION};
use super::engine::{Engine, MADE_LABEL};
use super::error::{ClientResult, ErrorKind};
use crate::base::error::Error;

pub(crate) const MTU_OPTION: &str = "com.docker.network.driver.mtu";
/// The first release of Docker in which an endpoint can have a gateway priority and an interface name.
const DOCKER_WITH_PRIORITIES: u32 = 28;
/// podman's option for the metric of a network's default route. Of several routes, the lowest wins.
pub(crate) const METRIC_OPTION: &str = "metric";
pub(crate) const PODMANS_METRIC: u32 = 100;

pub(crate) struct NetworkInfo {
    pub subnets: Vec<String>,
    /// The options of its driver. It is `None` on podman, which keeps them under other names.
    pub options: Option<BTreeMap<String, String>>,
    /// The metric of the default route that it gives a container, if it gives one. Only podman has metrics.
    pub route_metric: Option<u32>,
}

impl Engine<'_> {
    /// Refuses an engine on which we can neither choose the nodes' network nor connect a container to another.
    pub fn check_network_support(&self, field: &str) -> Result<(), Error> {
        let name = self.name();
        if name == "docker" || name == "podman" {
            return Ok(());
        }
        Err(Error::Unusable {
            place: format!("`{field}`"),
            what: format!(
                "{name} cannot connect a running container to a network; use Docker or podman, or remove this field"
            ),
        })
    }

    pub fn network(&self, name: &str) -> ClientResult<Option<NetworkInfo>> {
        let Some(network) = self.inspect("network", name)? else {
            return Ok(None);
        };
        let mut subnets = Vec::new();
        for (list, key) in [
            (&network["IPAM"]["Config"], "Subnet"),
            (&network["subnets"], "subnet"),
        ] {
            for entry in list.as_array().into_iter().flatten() {
                subnets.extend(entry[key].as_str().map(String::from));
            }
        }
        let options = serde_json::from_value(network["Options"].clone()).ok();
        Ok(Some(NetworkInfo {
            subnets,
            options,
            route_metric: route_metric(&network).filter(|_| self.is_podman()),
        }))
    }

    pub fn create_network(
        &self,
        name: &str,
        subnets: &[String],
        options: &BTreeMap<String, String>,
    ) -> ClientResult {
        let help = "check the network's `subnets` and `options`; `docker network ls` lists those that exist";
        let mut create = self
            .command(&["network", "create"])
            .help(help)
            .flag("driver", "bridge")
            .flag("label", MADE_LABEL);
        if subnets.iter().any(|subnet| subnet.contains(':')) {
            create = create.arg("--ipv6");
        }
        for subnet in subnets {
            create = create.flag("subnet", subnet);
        }
        for (key, value) in options {
            create = create.flag("opt", format!("{key}={value}"));
        }
        create.arg(name).execute()
    }

    pub fn connect(&self, network: &str, container: &str) -> ClientResult {
        self.command(&["network", "connect"])
            .args([network, container])
            .execute()
    }

    /// Connects a node to one more network, and leaves the default route and `eth0` to its first.
    ///
    /// Docker gives both to the network whose name sorts first. Returns false if it is too old to be told otherwise.
    /// podman takes no priority here, and goes by each network's metric.
    pub fn connect_as_secondary(&self, network: &str, node: &Container) -> ClientResult<bool> {
        if self.is_podman() {
            return self.connect(network, &node.name).map(|()| true);
        }
        if major_version(self.info()) >= Some(DOCKER_WITH_PRIORITIES) {
            let connect = self
                .command(&["network", "connect"])
                .flag("gw-priority", "-1")
                .flag(
                    "driver-opt",
                    format!("{INTERFACE_OPTION}={}", free_interface(node)),
                );
            match connect.args([network, &node.name]).execute() {
                // The command may be older than the daemon.
                Err(failure) if failure.kind == ErrorKind::Rejected => {}
                other => return other.map(|()| true),
            }
        }
        self.connect(network, &node.name).map(|()| false)
    }

    pub fn disconnect(&self, network: &str, container: &str) -> ClientResult {
        self.command(&["network", "disconnect"])
            .args([network, container])
            .execute()
    }
}

fn route_metric(network: &Json) -> Option<u32> {
    let options = &network["options"];
    if network["internal"] == true || options["no_default_route"] == "true" {
        return None;
    }
    match options[METRIC_OPTION].as_str() {
        Some(metric) => metric.parse().ok(),
        None => Some(PODMANS_METRIC),
    }
}

fn major_version(info: &Json) -> Option<u32> {
    info["ServerVersion"]
        .as_str()?
        .split('.')
        .next()?
        .parse()
        .ok()
}

/// Returns the first `ethN` that no endpoint has. Those that asked for no name have the lowest numbers.
fn free_interface(node: &Container) -> String {
    let named: Vec<&String> = node
        .networks
        .values()
        .filter_map(|endpoint| endpoint.interface.as_ref())
        .collect();
    let mut number = node.networks.len() - named.len();
    while named.contains(&&format!("eth{number}")) {
        number += 1;
    }
    format!("eth{number}")
}
