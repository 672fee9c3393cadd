use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A port of a node, published on the host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct PortMapping {
    /// The port on the node.
    #[schemars(range(min = 1, max = 65535))]
    pub container_port: i32,
    /// The port on the host. 0 and -1 mean any free port.
    #[serde(default)]
    #[schemars(range(min = -1, max = 65535))]
    pub host_port: i32,
    /// The host's address to listen on. Default: all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listen_address: Option<String>,
    /// The protocol. Default: TCP.
    #[serde(default)]
    pub protocol: Protocol,
}

impl PortMapping {
    /// Whether the two need the same port on an address of the host.
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        let is_any = |port: &Self| {
            matches!(
                port.listen_address.as_deref(),
                None | Some("0.0.0.0" | "::")
            )
        };
        (self.host_port, self.protocol) == (other.host_port, other.protocol)
            && (is_any(self) || is_any(other) || self.listen_address == other.listen_address)
    }
}

/// The short form of a topology, such as `127.0.0.1:8443:443/udp`.
impl fmt::Display for PortMapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.listen_address {
            Some(address) if address.contains(':') => write!(f, "[{address}]:")?,
            Some(address) => write!(f, "{address}:")?,
            None => {}
        }
        write!(f, "{}:{}", self.host_port, self.container_port)?;
        f.write_str(match self.protocol {
            Protocol::Tcp => "",
            Protocol::Udp => "/udp",
            Protocol::Sctp => "/sctp",
        })
    }
}

/// The protocol of a port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Protocol {
    /// TCP.
    #[default]
    Tcp,
    /// UDP.
    Udp,
    /// SCTP.
    Sctp,
}
