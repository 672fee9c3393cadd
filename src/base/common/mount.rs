use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
        Self {
            host_path,
            container_path,
            read_only: true,
            ..Self::default()
        }
    }
}

/// The short form of a topology, such as `/data:/data:ro`, which has no room for the rarer options.
impl fmt::Display for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}{}",
            self.host_path,
            self.container_path,
            if self.read_only { ":ro" } else { "" }
        )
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
