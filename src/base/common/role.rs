use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
