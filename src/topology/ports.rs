//! Parses the short form of a port mapping, `[ADDRESS:]HOST:NODE[/PROTOCOL]`, which may have
//! ranges.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};

use crate::base::common::{PortMapping, Protocol};
use crate::base::diagnostic::{Code, Problem, quoted};
use crate::base::yaml::ShortOrLong;

/// One item of `ports`: a first mapping, and how it repeats.
#[derive(Clone, Debug)]
pub(crate) struct PortRule {
    first: PortMapping,
    host_ports: u16,
    node_ports: u16,
}

impl PortRule {
    /// The number of mappings that each node gets.
    pub fn per_node(&self) -> usize {
        self.node_ports.into()
    }

    /// Returns how many nodes can share the rule, if it maps a range of host ports to one node port.
    pub fn shared_among(&self) -> Option<usize> {
        if self.host_ports > self.node_ports {
            Some(self.host_ports.into())
        } else {
            None
        }
    }

    /// Returns the mappings of a node. `index` counts the nodes that used this rule before it.
    pub fn mappings(&self, index: usize) -> impl Iterator<Item = PortMapping> {
        let turn = match self.shared_among() {
            Some(_) => i32::try_from(index).unwrap_or(0),
            None => 0,
        };
        (0..self.node_ports.into()).map(move |step: i32| PortMapping {
            container_port: self.first.container_port + step,
            host_port: if self.first.host_port > 0 {
                self.first.host_port + step + turn
            } else {
                self.first.host_port
            },
            ..self.first.clone()
        })
    }
}

impl FromStr for PortRule {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        parse(text).map_err(|reason| {
            let help = "write it like `8080:80`, `127.0.0.1:8443:443/tcp`, `[::1]:53:53/udp` or `5000-5009:5000-5009`";
            Problem::new(Code::InvalidPort, format!("{} is not a valid port mapping: {reason}", quoted(text)), help)
        })
    }
}

fn parse(text: &str) -> Result<PortRule, String> {
    let (ports, protocol) = text.rsplit_once('/').unwrap_or((text, "tcp"));
    let protocol = match protocol.to_ascii_lowercase().as_str() {
        "tcp" => Protocol::Tcp,
        "udp" => Protocol::Udp,
        "sctp" => Protocol::Sctp,
        _ => return Err("the protocol must be tcp, udp or sctp".into()),
    };
    let mut parts = ports.rsplitn(3, ':');
    let node = range(parts.next().unwrap_or_default())?;
    let host = match parts.next() {
        None | Some("" | "0") => 0..=0,
        Some(host) => range(host)?,
    };
    let listen_address = parts.next().map(address).transpose()?;

    let length = |range: &RangeInclusive<u16>| range.end() - range.start() + 1;
    let (host_ports, node_ports) = (length(&host), length(&node));
    if host_ports != node_ports && node_ports != 1 && *host.start() != 0 {
        return Err(format!(
            "the host's range has {host_ports} ports and the node's has {node_ports}"
        ));
    }
    let first = PortMapping {
        container_port: (*node.start()).into(),
        host_port: (*host.start()).into(),
        listen_address,
        protocol,
    };
    Ok(PortRule {
        first,
        host_ports,
        node_ports,
    })
}

fn range(text: &str) -> Result<RangeInclusive<u16>, String> {
    let port = |text: &str| {
        let port = text.parse().ok().filter(|port| *port > 0);
        port.ok_or_else(|| format!("{} is not a port from 1 to 65535", quoted(text)))
    };
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = port(first)?..=port(last)?;
    if range.is_empty() {
        Err(format!("the range {text} runs backwards"))
    } else {
        Ok(range)
    }
}

fn address(text: &str) -> Result<String, String> {
    let bracketed = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    match bracketed.unwrap_or(text).parse::<IpAddr>() {
        Ok(address) if address.is_ipv6() && bracketed.is_none() => {
            Err("an IPv6 address needs brackets".into())
        }
        Ok(_) => Ok(bracketed.unwrap_or(text).into()),
        Err(_) => Err(format!("{} is not an IP address", quoted(text))),
    }
}

impl<'de> Deserialize<'de> for PortRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match ShortOrLong::deserialize(deserializer)? {
            ShortOrLong::Short(rule) => rule,
            ShortOrLong::Long(first) => Self {
                first,
                host_ports: 1,
                node_ports: 1,
            },
        })
    }
}
