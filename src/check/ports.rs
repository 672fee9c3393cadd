//! Checks the host ports of all nodes and of the API server.

use std::collections::HashMap;
use std::net::IpAddr;

use super::Subject;
use crate::base::common::{PortMapping, Protocol};
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, quoted};
use crate::base::k8s::Milestone;
use crate::kind::Release;

const INGRESS_LABEL: &str = "ingress-ready";

#[derive(Clone, Copy)]
struct Listener<'a> {
    address: IpAddr,
    has_explicit_address: bool,
    /// The node's container, or `None` for the API server.
    node: Option<&'a str>,
    origin: Origin,
}

impl Listener<'_> {
    fn clashes_with(&self, other: &Self, release: Release) -> bool {
        let any_wildcard = self.address.is_unspecified() || other.address.is_unspecified();
        // Docker keeps the two families apart. Within a node, kind's own check does not.
        let kind_compares = self.node == other.node
            && ([self, other]
                .iter()
                .any(|each| each.has_explicit_address && each.address.is_unspecified())
                || (release.kind_is_known && release.kind.has(Milestone::KindComparesAllPorts)));
        self.address == other.address
            || (any_wildcard
                && (kind_compares || self.address.is_ipv4() == other.address.is_ipv4()))
    }
}

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    findings.extend(ingress_without_ports(subject));
    let networking = &subject.config().networking;
    let mut listeners: HashMap<(i32, Protocol), Vec<Listener<'_>>> = HashMap::new();
    if let Some(port) = networking.api_server_port {
        findings.extend(out_of_range("apiServerPort", *port, -1, port.origin));
        if let Ok(address) = networking.api_address().parse() {
            listeners.insert(
                (*port, Protocol::Tcp),
                vec![Listener {
                    address,
                    has_explicit_address: true,
                    node: None,
                    origin: port.origin,
                }],
            );
        }
    }
    for node in subject.nodes() {
        for port in &node.node.ports {
            findings.extend(
                out_of_range("containerPort", port.container_port, 1, port.origin)
                    .or(out_of_range("hostPort", port.host_port, -1, port.origin)),
            );
            let address = port
                .listen_address
                .as_deref()
                .unwrap_or(networking.wildcard_address());
            let Ok(address) = address.parse() else {
                let finding = Finding::error(
                    Code::InvalidPort,
                    port.origin,
                    format!(
                        "the listen address {} is not an IP address",
                        quoted(address)
                    ),
                );
                findings.push(
                    finding
                        .focus(address)
                        .help("write an address such as `127.0.0.1` or `::1`"),
                );
                continue;
            };
            if port.host_port <= 0 {
                continue;
            }
            let listener = Listener {
                address,
                has_explicit_address: port.listen_address.is_some(),
                node: Some(&node.container),
                origin: port.origin,
            };
            let others = listeners
                .entry((port.host_port, port.protocol))
                .or_default();
            match others
                .iter()
                .find(|other| other.clashes_with(&listener, node.release))
            {
                Some(other) => findings.push(conflict(port, &listener, other, subject)),
                None => others.push(listener),
            }
        }
    }
}

fn out_of_range(field: &str, port: i32, lowest: i32, origin: Origin) -> Option<Finding> {
    if (lowest..=65535).contains(&port) {
        return None;
    }
    let message = format!("the {field} {port} is not a port");
    Some(Finding::error(Code::InvalidPort, origin, message).help("write a number from 1 to 65535"))
}

fn conflict(
    port: &Traced<PortMapping>,
    listener: &Listener<'_>,
    other: &Listener<'_>,
    subject: &Subject<'_>,
) -> Finding {
    let (number, node) = (port.host_port, listener.node.unwrap_or_default());
    let message = match other.node {
        Some(same) if same == node => format!("{node} publishes host port {number} twice"),
        Some(first) => format!("host port {number} is published by both {first} and {node}"),
        None => format!("host port {number} is taken by both the API server and {node}"),
    };
    let help = if subject.is_topology() && other.origin.statement() == port.origin.statement() {
        format!(
            "give each node its own with a host range, such as `{number}-{}:{}`, or move the port to a pool of one node",
            number + 9,
            port.container_port
        )
    } else {
        "choose another host port, or 0 for any free one".into()
    };
    Finding::error(Code::PortConflict, port.origin, message)
        .related(other.origin, "first taken here")
        .help(help)
}

/// Warns when ports 80 and 443 lead to another node than the one labelled `ingress-ready`. The
/// label is a convention for the node that publishes them.
fn ingress_without_ports(subject: &Subject<'_>) -> Option<Finding> {
    let mut labelled = None;
    let mut published = None;
    for node in subject.nodes() {
        let has_label = node
            .labels
            .get(INGRESS_LABEL)
            .is_some_and(|value| value == "true");
        let web_port = node
            .node
            .ports
            .iter()
            .find(|port| [80, 443].contains(&port.container_port));
        match (has_label, web_port) {
            (true, Some(_)) => return None,
            (true, None) => labelled = labelled.or(Some(node)),
            (false, Some(port)) => published = published.or(Some((node, port))),
            (false, None) => {}
        }
    }
    let (labelled, (publisher, port)) = (labelled?, published?);
    let message = format!(
        "this port leads to {}, but an ingress controller that selects the label {INGRESS_LABEL} runs on {}",
        publisher.container, labelled.container
    );
    Some(
        Finding::warning(Code::IngressWithoutPorts, port.origin, message)
            .related(labelled.node.origin, "this node has the label")
            .help("put the label and the ports on one node, and check that the controller's `nodeSelector` has the label"),
    )
}
