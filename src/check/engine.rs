//! Checks the networks and the local registry that a topology asks of the container engine.

use std::collections::HashSet;

use ipnet::IpNet;

use super::Subject;
use crate::base::common::{PortMapping, Protocol};
use crate::base::diagnostic::{Code, Finding, Findings, Traced, counted, quoted};
use crate::base::k8s::subnet;
use crate::base::limits;
use crate::kind::EffectiveConfig;
use crate::topology::layout::provisioning::LocalRegistry;
use crate::topology::layout::{Layout, NetworkLayout};

/// The networks, registry and host ports that one cluster needs of the container engine.
#[derive(Clone)]
pub(crate) struct EngineUse {
    networks: Vec<NetworkLayout>,
    registry: Option<Traced<LocalRegistry>>,
    nodes: usize,
    has_load_balancer: bool,
    host_ports: Vec<Traced<PortMapping>>,
    /// The address of a host port that names none.
    wildcard_address: &'static str,
}

impl EngineUse {
    pub fn of(layout: &Layout, effect: &EffectiveConfig<'_>) -> Self {
        Self {
            networks: layout.networks.clone(),
            registry: layout.provisioning.registry.clone(),
            nodes: effect.nodes.len(),
            has_load_balancer: effect.config.control_planes().count() > 1,
            host_ports: effect.config.host_ports(),
            wildcard_address: effect.config.networking.wildcard_address(),
        }
    }
}

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let Some(layout) = subject.layout else { return };
    if layout.networks.is_empty() && layout.provisioning.registry.is_none() {
        return;
    }
    check_shared_engine(&[EngineUse::of(layout, subject.effect)], findings);

    for (field, noun) in [("podSubnet", "pod"), ("serviceSubnet", "service")] {
        let Some(value) = subject.effect.cluster.at(&["networking", field]) else {
            continue;
        };
        let of_cluster = subnet::parse_all(value.as_str().unwrap_or_default());
        for own in layout.networks.iter().flat_map(|network| &network.subnets) {
            let Some(other) = of_cluster.iter().find(|other| subnet::overlap(own, other)) else {
                continue;
            };
            let message = format!(
                "the network's subnet {} overlaps the {noun} subnet {other}, so nodes and {noun}s would share addresses",
                own.value
            );
            findings.push(
                Finding::error(Code::SubnetOverlap, own.origin, message)
                    .related(value.origin, format!("the {noun} subnet"))
                    .help(format!(
                        "choose another range here, or for `networking.{field}`"
                    )),
            );
        }
    }
}

/// Checks that one engine can give the clusters all that they need at the same time.
pub(crate) fn check_shared_engine(clusters: &[EngineUse], findings: &mut Findings) {
    let mut subnets: Vec<(&NetworkLayout, &Traced<IpNet>)> = Vec::new();
    // Each network is compared with all the others.
    let networks = clusters.iter().flat_map(|cluster| &cluster.networks);
    for network in networks.take(limits::DIAGNOSTICS) {
        let containers = containers_on(&network.name, clusters);
        findings.extend(reserved_name(network, containers));
        findings.extend(too_small(network, containers));
        for own in network.subnets.iter().take(limits::DIAGNOSTICS) {
            // Two entries may describe the same network.
            let overlapping = subnets.iter().find(|(owner, other)| {
                subnet::overlap(own, other) && (owner.name != network.name || *other != own)
            });
            if let Some((owner, other)) = overlapping {
                let message = format!(
                    "the subnet {} overlaps {} of the network {}, which the engine refuses",
                    own.value,
                    other.value,
                    quoted(&owner.name)
                );
                findings.push(
                    Finding::error(Code::SubnetOverlap, own.origin, message)
                        .related(other.origin, "the other subnet")
                        .help("give each network a range of its own"),
                );
            }
            subnets.push((network, own));
        }
    }
    for registry in clusters
        .iter()
        .filter_map(|cluster| cluster.registry.as_ref())
    {
        for cluster in clusters {
            findings.extend(registry_port_conflict(registry, cluster));
        }
    }
}

/// Counts the containers that need an address on the network `name`.
fn containers_on(name: &str, clusters: &[EngineUse]) -> usize {
    let mut count = 0;
    let mut registries = HashSet::new();
    for cluster in clusters {
        let Some(network) = cluster
            .networks
            .iter()
            .find(|network| *network.name == name)
        else {
            continue;
        };
        count += cluster.nodes;
        if network.is_primary {
            count += usize::from(cluster.has_load_balancer);
            registries.extend(cluster.registry.as_ref().map(|registry| &registry.name));
        }
    }
    count + registries.len()
}

fn reserved_name(network: &NetworkLayout, containers: usize) -> Option<Finding> {
    let reason = match network.name.as_str() {
        "host" | "none" => "the engine gives a container no address on it",
        "default" => "the engine reserves that name",
        // A lone node needs to resolve only its own name.
        "bridge" if network.is_primary && containers > 1 => {
            "containers on the engine's default bridge cannot resolve each other's names"
        }
        _ => return None,
    };
    let message = format!(
        "the nodes cannot use the network {}: {reason}",
        quoted(&network.name)
    );
    Some(
        Finding::error(Code::InvalidName, network.name.origin, message)
            .help("choose another name, and kind-config creates that network"),
    )
}

fn too_small(network: &NetworkLayout, containers: usize) -> Option<Finding> {
    // The engine keeps the network's own address, the gateway's, and IPv4's broadcast address.
    for (is_ipv4, reserved) in [(true, 3), (false, 2)] {
        let mut first = None;
        let mut room = 0;
        for subnet in &network.subnets {
            if subnet.addr().is_ipv4() == is_ipv4 {
                let host_bits = subnet.max_prefix_len() - subnet.prefix_len();
                room += (1_u64 << host_bits.min(24)).saturating_sub(reserved);
                first.get_or_insert(subnet);
            }
        }
        let needed = containers as u64;
        if let Some(subnet) = first
            && room < needed
        {
            let message = format!(
                "the network {} needs addresses for {}, and {} has room for {room}",
                quoted(&network.name),
                counted(containers, "container"),
                subnet.value
            );
            let host_bits = (needed + reserved).next_power_of_two().ilog2();
            let prefix = u32::from(subnet.max_prefix_len()) - host_bits;
            return Some(
                Finding::error(Code::InvalidSubnet, subnet.origin, message)
                    .help(format!("use a /{prefix} or larger")),
            );
        }
    }
    None
}

/// Reports a port of `cluster` that `registry` takes too. A registry listens on 127.0.0.1.
fn registry_port_conflict(
    registry: &Traced<LocalRegistry>,
    cluster: &EngineUse,
) -> Option<Finding> {
    let number = registry.port;
    let conflicts = |port: &&Traced<PortMapping>| {
        let address = port
            .listen_address
            .as_deref()
            .unwrap_or(cluster.wildcard_address);
        port.host_port == i32::from(number)
            && port.protocol == Protocol::Tcp
            && ["0.0.0.0", "127.0.0.1"].contains(&address)
    };
    let origin = match &cluster.registry {
        Some(other) if other.port == number && other.name != registry.name => other.origin,
        _ => cluster.host_ports.iter().find(conflicts)?.origin,
    };
    let message = format!(
        "host port {number} is also the port of the local registry {}",
        quoted(&registry.name)
    );
    Some(
        Finding::error(Code::PortConflict, origin, message)
            .related(registry.origin, "the registry")
            .help("choose another host port, or set `localRegistry.port`"),
    )
}
