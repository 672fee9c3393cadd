//! A node that `fail` has made fail, and the ways to do that.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a node fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FailureMode {
    /// It is cut off from all other nodes, but not from those that fail with it. Its pods keep running.
    #[default]
    Partition,
    /// Its container is killed, as by a loss of power.
    Kill,
    /// All its processes are frozen.
    Pause,
    /// Its kubelet is stopped. Its pods keep running and can be reached.
    Kubelet,
}

/// The mode as `--mode` spells it.
impl fmt::Display for FailureMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Partition => "partition",
            Self::Kill => "kill",
            Self::Pause => "pause",
            Self::Kubelet => "kubelet",
        })
    }
}

/// A node that has been made to fail, and has not been recovered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FailedNode {
    /// The name of the Node object.
    pub node: String,
    /// The name of its container.
    pub container: String,
    /// How it fails.
    pub mode: FailureMode,
}
