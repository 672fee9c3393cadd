//! Lists the container engine's networks that a topology describes, for the rules to check.

use ipnet::IpNet;

use crate::base::diagnostic::Traced;
use crate::topology::provisioning::{EngineFields, NetworkFields};

/// The name of the network that kind uses by default.
pub(crate) const KIND_NETWORK: &str = "kind";

/// One of `engine.network` and `engine.extraNetworks`, with the places of its values.
#[derive(Clone)]
pub(crate) struct NetworkLayout {
    pub name: Traced<String>,
    pub subnets: Vec<Traced<IpNet>>,
    /// Whether it is `engine.network`, on which kind creates the nodes.
    pub is_primary: bool,
}

pub(super) fn all(engine: &EngineFields) -> Vec<NetworkLayout> {
    let mut networks = Vec::new();
    if let Some(fields) = &engine.network {
        let name = Traced::new(KIND_NETWORK.into(), fields.origin);
        networks.push(network(name, Some(fields), true));
    }
    for (key, fields) in &engine.extra_networks {
        let name = Traced::new(key.0.clone(), key.origin);
        networks.push(network(name, fields.as_ref(), false));
    }
    networks
}

fn network(
    default_name: Traced<String>,
    fields: Option<&NetworkFields>,
    is_primary: bool,
) -> NetworkLayout {
    let mut network = NetworkLayout {
        name: default_name,
        subnets: Vec::new(),
        is_primary,
    };
    let Some(fields) = fields else {
        return network;
    };
    if let Some(name) = &fields.name {
        network.name = Traced::new(name.0.clone(), name.origin);
    }
    for subnet in &fields.subnets {
        if let Ok(parsed) = subnet.0.parse() {
            network.subnets.push(Traced::new(parsed, subnet.origin));
        }
    }
    network
}
