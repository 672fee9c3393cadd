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
const METRIC_OPTION: &str = "metric";
const PODMANS_METRIC: u32 = 100;

pub(crate) struct NetworkInfo {
    pub subnets: Vec<String>,
    /// The options of its driver. It is `None` on podman, which keeps them under other names.
    pub options: Option<BTreeMap<String, String>>,
}

/// What decides the default route of a node that has joined one more network.
pub(crate) enum DefaultRoute {
    /// The node keeps the route that it had.
    Kept,
    /// Docker before 28 gives it to the network whose name sorts first.
    ByName,
    /// podman gives it to the lowest metric, and no earlier network's is lower than the new one's.
    Contested,
}

impl Engine<'_> {
    /// Refuses an engine on which we can neither choose the nodes' network nor connect a container to another.
    pub fn check_network_support(&self, field: &str) -> Result<(), Error> {
        let name = self.name();
        if self.is_docker_or_podman() {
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
        Ok(Some(NetworkInfo { subnets, options }))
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

    /// Creates a network that nodes join beside their own. On podman it gets a metric that leaves their default route.
    pub fn create_extra_network(
        &self,
        name: &str,
        subnets: &[String],
        options: &BTreeMap<String, String>,
    ) -> ClientResult {
        if self.is_podman() && !options.contains_key(METRIC_OPTION) {
            let mut with_metric = options.clone();
            with_metric.insert(METRIC_OPTION.into(), (2 * PODMANS_METRIC).to_string());
            match self.create_network(name, subnets, &with_metric) {
                // An older podman does not know the option.
                Err(failure) if failure.kind == ErrorKind::Rejected => {}
                other => return other,
            }
        }
        self.create_network(name, subnets, options)
    }

    pub fn connect(&self, network: &str, container: &str) -> ClientResult {
        self.command(&["network", "connect"])
            .args([network, container])
            .execute()
    }

    /// Connects a node to one more network. Where the engine allows, the default route and `eth0` stay with its first.
    pub fn connect_as_secondary(
        &self,
        network: &str,
        node: &Container,
    ) -> ClientResult<DefaultRoute> {
        if self.is_podman() {
            self.connect(network, &node.name)?;
            return self.compare_metrics(network, node);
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
                other => return other.map(|()| DefaultRoute::Kept),
            }
        }
        self.connect(network, &node.name)
            .map(|()| DefaultRoute::ByName)
    }

    /// Compares a podman network's metric with those of the networks that a node had before.
    fn compare_metrics(&self, network: &str, node: &Container) -> ClientResult<DefaultRoute> {
        let Some(metric) = self
            .inspect("network", network)?
            .as_ref()
            .and_then(route_metric)
        else {
            return Ok(DefaultRoute::Kept);
        };
        for earlier in node.networks.keys() {
            let earlier = self
                .inspect("network", earlier)?
                .as_ref()
                .and_then(route_metric);
            if earlier.is_some_and(|earlier| earlier < metric) {
                return Ok(DefaultRoute::Kept);
            }
        }
        Ok(DefaultRoute::Contested)
    }

    pub fn disconnect(&self, network: &str, container: &str) -> ClientResult {
        self.command(&["network", "disconnect"])
            .args([network, container])
            .execute()
    }
}

/// Returns the metric of the default route that a podman network gives a container, if it gives one.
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
