//! Where a running cluster is on the engine.

use std::net::{IpAddr, SocketAddr};

use serde::Serialize;
use serde_json::Value as Json;

use super::engine::Engine;
use crate::base::common::{IpFamily, Role};
use crate::compile::plan::Plan;

const API_PORT: u16 = 6443;

/// The engine's network that a cluster's nodes are on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Network {
    /// Its name.
    pub name: String,
    /// Its subnets; none if the engine did not say.
    pub subnets: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Site {
    pub network: Network,
    /// The first control plane's API server on that network.
    pub api_server: Option<SocketAddr>,
}

impl Site {
    pub fn of(plan: &Plan, engine: &Engine<'_>) -> Self {
        let inspect = |sort, name: &str| {
            engine
                .inspect(sort, name)
                .ok()
                .flatten()
                .unwrap_or_default()
        };
        let first = plan
            .nodes
            .iter()
            .find(|node| node.role == Role::ControlPlane);
        let node = first
            .map(|node| inspect("container", &node.container))
            .unwrap_or_default();
        let networks = &node["NetworkSettings"]["Networks"];
        // podman says `bridge` for any network.
        let own = node["HostConfig"]["NetworkMode"]
            .as_str()
            .filter(|name| networks.get(name).is_some());
        let name = own
            .or(plan
                .provisioning
                .network
                .as_ref()
                .map(|network| network.name.as_str()))
            .unwrap_or("kind");
        let field = if plan.spec.ip_family == IpFamily::Ipv6 {
            "GlobalIPv6Address"
        } else {
            "IPAddress"
        };
        let address = networks[name][field]
            .as_str()
            .and_then(|address| address.parse::<IpAddr>().ok());
        Self {
            network: Network {
                name: name.into(),
                subnets: subnets(&inspect("network", name)),
            },
            api_server: address.map(|address| SocketAddr::new(address, API_PORT)),
        }
    }
}

/// As Docker has them, or as podman does.
pub(super) fn subnets(network: &Json) -> Vec<String> {
    let of = |list: &Json, key: &str| -> Vec<String> {
        list.as_array()
            .into_iter()
            .flatten()
            .filter_map(|each| Some(each[key].as_str()?.into()))
            .collect()
    };
    [
        of(&network["IPAM"]["Config"], "Subnet"),
        of(&network["subnets"], "subnet"),
    ]
    .concat()
}
