//! Warns of addresses and subnets that are valid, but will not work as meant.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Subject;
use crate::base::common::IpFamily;
use crate::base::diagnostic::{Code, Finding, Findings, Origin};
use crate::base::k8s::form::go_integer;
use crate::base::k8s::{Component, subnet};
use crate::base::yaml::Value;
use crate::kind::EffectiveNode;
use crate::topology::layout::KIND_NETWORK;

/// The subnets of Docker's default bridge, and of its `kind` network on a new machine.
const DOCKER_SUBNETS: [&str; 3] = ["172.17.0.0/16", "172.18.0.0/16", "fc00:f853:ccd:e793::/64"];

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for field in ["podSubnet", "serviceSubnet"] {
        if let Some(value) = subject.effect.cluster.at(&["networking", field])
            && value.origin.is_stated()
        {
            findings.extend(overlaps_docker(value, subject));
        }
    }
    findings.extend(wildcard(subject));
    let networking = &subject.config().networking;
    if let Some(address) = &networking.api_server_address
        && networking
            .api_server_port
            .is_none_or(|port| port.value == 0)
    {
        findings.extend(free_port_elsewhere(
            address,
            address.origin,
            "`apiServerPort`",
        ));
    }
    for port in subject.nodes().iter().flat_map(|node| &node.node.ports) {
        if let Some(address) = &port.listen_address
            && port.host_port == 0
        {
            findings.extend(free_port_elsewhere(address, port.origin, "a host port"));
        }
    }
    for node in subject.nodes() {
        findings.extend(too_many_pods(node, subject));
    }
}

fn subnets(value: &Value) -> Vec<IpNet> {
    subnet::parse_all(value.as_str().unwrap_or_default())
}

/// Whether `engine.network` takes the nodes off Docker's usual subnets.
fn has_own_network(subject: &Subject<'_>) -> bool {
    let Some(layout) = subject.layout else {
        return false;
    };
    layout.networks.iter().any(|network| {
        let is_usual = [KIND_NETWORK, "bridge"].contains(&network.name.as_str());
        network.is_primary && (!is_usual || !network.subnets.is_empty())
    })
}

fn overlaps_docker(value: &Value, subject: &Subject<'_>) -> Option<Finding> {
    if has_own_network(subject) {
        return None;
    }
    let own = subnets(value);
    let overlapped = DOCKER_SUBNETS
        .into_iter()
        .flat_map(subnet::parse_all)
        .find(|docker| own.iter().any(|own| subnet::overlap(own, docker)))?;
    let message = format!(
        "this overlaps {overlapped}, where Docker usually puts containers, kind's nodes among them"
    );
    Some(
        Finding::warning(Code::SubnetOverlap, value.origin, message)
            .help("choose another range; `docker network inspect kind` shows the nodes'"),
    )
}

fn wildcard(subject: &Subject<'_>) -> Option<Finding> {
    let address = subject.config().networking.api_server_address.as_ref()?;
    let names = subject
        .effect
        .cluster
        .at(&["apiServer", "certSANs"])?
        .items();
    if !address.parse::<IpAddr>().ok()?.is_unspecified()
        || names.iter().any(|name| name.origin.is_stated())
    {
        return None;
    }
    let message = "the API server listens on every address, but its certificate names none that another machine can use";
    let place = if subject.is_topology() {
        ""
    } else {
        " in a ClusterConfiguration patch"
    };
    let help = format!(
        "add the name that clients use to `apiServer.certSANs`{place}, or allow this code if they are on this machine"
    );
    Some(Finding::warning(Code::WildcardAddress, address.origin, message).help(help))
}

/// Warns of a free port at an address that may be another machine's, such as a remote engine's.
fn free_port_elsewhere(address: &str, origin: Origin, port: &str) -> Option<Finding> {
    let parsed = address.parse::<IpAddr>().ok()?;
    let is_dockers = DOCKER_SUBNETS
        .into_iter()
        .flat_map(subnet::parse_all)
        .any(|docker| docker.contains(&parsed));
    if parsed.is_loopback() || parsed.is_unspecified() || is_dockers {
        return None;
    }
    let message = format!(
        "kind picks a free port by listening on {address}, which fails unless the machine that runs kind has that address"
    );
    let help = format!(
        "for a remote engine, set {port}, or -1 to let the engine pick; allow this code if the address is your own"
    );
    Some(
        Finding::warning(Code::RemoteAddress, origin, message)
            .focus(address)
            .help(help),
    )
}

fn too_many_pods(node: &EffectiveNode<'_>, subject: &Subject<'_>) -> Option<Finding> {
    let (effect, networking) = (subject.effect, &subject.config().networking);
    let own = node
        .node
        .kubelet_patch
        .as_ref()
        .and_then(|patch| patch.get("maxPods"));
    let value = node
        .kubelet_arg("max-pods")
        .or(own)
        .or(effect.kubelet.get("maxPods"))?;
    // Another CNI plugin may hand out addresses in its own way.
    if !networking.has_default_cni() || networking.family() == IpFamily::Ipv6 {
        return None;
    }
    let mask = subnet::node_mask(true, |flag| {
        effect
            .cluster
            .str_at(&Component::ControllerManager.arg_path(flag))
    });
    let (pods, addresses) = (
        go_integer(value.as_str()?)?,
        1_i64 << 32_u8.checked_sub(mask)?,
    );
    if pods <= addresses {
        return None;
    }
    let message = format!(
        "a node has a /{mask} for its pods, so only some {} of these {pods} get an address",
        (addresses - 3).max(0)
    );
    let wider = 31_u32.saturating_sub(pods.ilog2());
    Some(
        Finding::warning(Code::TooManyPods, value.origin, message).help(format!(
            "give the controller manager `node-cidr-mask-size: \"{wider}\"`"
        )),
    )
}
