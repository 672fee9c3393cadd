//! A kind config: written by hand or compiled from a topology.

use std::{fmt, rc::Rc};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Edit, Networking, Patch};
use crate::{
    diagnostic::{Origin, Traced},
    k8s::Version,
    yaml,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Config {
    pub name: Traced<String>,
    /// The release of kind that will read the config, if it is known.
    pub kind_version: Option<Version>,
    /// If not, the oldest that can use the image which was chosen for the topology.
    pub needs_kind: Option<Version>,
    /// Whether a patch for kubeadm's v1beta3 or v1beta4 counts, whichever kind writes.
    pub any_current_api: bool,
    /// Never empty, and never without a control plane.
    pub nodes: Vec<Node>,
    pub networking: Networking,
    pub feature_gates: IndexMap<Traced<String>, bool>,
    pub runtime_config: IndexMap<Traced<String>, String>,
    /// In the order in which kind applies them, as are a node's.
    pub patches: Vec<Rc<Patch>>,
    pub containerd_patches: Vec<Traced<String>>,
    pub containerd_json_patches: Vec<Traced<String>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub origin: Origin,
    /// Its origin is unwritten if the role is kind's default.
    pub role: Traced<Role>,
    pub image: Option<Traced<String>>,
    /// The Kubernetes release in the image, if it is known.
    pub version: Option<Version>,
    pub labels: IndexMap<Traced<String>, Traced<String>>,
    pub mounts: Vec<Traced<Mount>>,
    pub ports: Vec<Traced<PortMapping>>,
    pub patches: Vec<Rc<Patch>>,
    /// What a file in the node's kubeadm patches directory changes in its `KubeletConfiguration`.
    pub kubelet_patch: Option<Rc<yaml::Node>>,
}

impl Config {
    /// The index of the node that runs `kubeadm init`.
    pub fn first_control_plane(&self) -> usize {
        self.nodes.iter().position(Node::is_control_plane).unwrap_or(0)
    }

    pub fn control_planes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.is_control_plane())
    }

    pub fn is_single_node(&self) -> bool {
        self.nodes.len() == 1
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.patches.iter().flat_map(|patch| &patch.edits)
    }

    /// Every edit that kind tries on a node's documents, in order.
    pub fn edits_for<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Edit> {
        self.edits().chain(node.edits())
    }
}

impl Node {
    pub fn is_control_plane(&self) -> bool {
        self.role.value == Role::ControlPlane
    }

    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.patches.iter().flat_map(|patch| &patch.edits)
    }
}

/// What a node is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// Runs the API server and etcd.
    #[default]
    ControlPlane,
    /// Runs only pods.
    Worker,
}

impl Role {
    /// The role as kind spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ControlPlane => "control-plane",
            Self::Worker => "worker",
        }
    }
}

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

/// A file or folder of the host, mounted in a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Mount {
    /// The path on the host.
    pub host_path: String,
    /// The absolute path in the node.
    pub container_path: String,
    /// Whether the node may only read it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
    /// Whether to relabel it for SELinux.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub selinux_relabel: bool,
    /// Which way mounts made later inside it are seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub propagation: Option<Propagation>,
}

impl Mount {
    pub(crate) fn read_only(host_path: String, container_path: String) -> Self {
        Self { host_path, container_path, read_only: true, ..Self::default() }
    }
}

/// The short form of a topology, such as `/data:/data:ro`, which has no room for the rarer options.
impl fmt::Display for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}{}", self.host_path, self.container_path, if self.read_only { ":ro" } else { "" })
    }
}

/// Which way mounts made inside a mount are seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Propagation {
    /// Neither way.
    None,
    /// The node sees the host's.
    HostToContainer,
    /// Both ways.
    Bidirectional,
}
