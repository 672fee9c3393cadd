//! Defines the registry, networks, images and setup steps of a cluster, with every path resolved.

mod jsonpath;
mod read;
mod selector;
mod wait;
mod wrappers;
mod written;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

pub(super) use self::read::{needs_apply, read};
use crate::base::diagnostic::Traced;
use crate::topology::placeholders;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Provisioning {
    pub registry: Option<Traced<LocalRegistry>>,
    pub network: Option<EngineNetwork>,
    pub extra_networks: Vec<EngineNetwork>,
    pub images: Vec<ImageLoad>,
    pub setup: Vec<SetupStep>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LocalRegistry {
    pub name: String,
    pub port: u16,
    pub image: String,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub(crate) struct EngineNetwork {
    pub name: String,
    pub subnets: Vec<String>,
    pub options: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ImageLoad {
    /// An image of the engine, or an archive's absolute path.
    pub source: String,
    pub is_archive: bool,
    /// The pools that get it, or `None` for all.
    pub pools: Option<Vec<String>>,
    pub is_optional: bool,
    /// The `FILE:LINE` of its item in the topology.
    pub place: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SetupStep {
    pub action: SetupAction,
    /// The text that shows the step. Its variables are not expanded, since their values may be secret.
    pub title: String,
    /// The folder of the file that has the step.
    pub folder: String,
    pub place: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SetupAction {
    /// A URL, or an absolute path.
    Apply(String),
    Wait(WaitSpec),
    Exec {
        command: Vec<String>,
        pools: Option<Vec<String>>,
    },
    Run(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct WaitSpec {
    pub resource: String,
    pub selector: Option<String>,
    pub namespace: Option<String>,
    pub condition: Option<String>,
    pub timeout: Option<Duration>,
}

impl LocalRegistry {
    pub const INNER_PORT: u16 = 5000;

    pub fn host(&self) -> String {
        format!("localhost:{}", self.port)
    }

    pub fn host_from_cluster(&self) -> String {
        format!("{}:{}", self.name, Self::INNER_PORT)
    }
}

pub(crate) fn is_url(manifest: &str) -> bool {
    manifest.starts_with("https://") || manifest.starts_with("http://")
}

/// Writes the action with its variables' values. Clusters keep a hash of this text, so a change to
/// it would run their steps again.
impl fmt::Display for SetupAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Apply(manifest) => write!(f, "apply {manifest}"),
            Self::Wait(awaited) => {
                write!(f, "wait {}", awaited.resource)?;
                let details = [
                    ("with", &awaited.selector),
                    ("in", &awaited.namespace),
                    ("for", &awaited.condition),
                ];
                for (word, value) in details {
                    if let Some(value) = value {
                        write!(f, " {word} {value}")?;
                    }
                }
                Ok(())
            }
            Self::Exec { command, pools } => {
                write!(f, "exec {}", command_line(command))?;
                if let Some(pools) = pools {
                    write!(f, " (in {})", pools.join(", "))?;
                }
                Ok(())
            }
            Self::Run(command) => write!(f, "run {}", command_line(command)),
        }
    }
}

/// Joins the words of a command, with quotes around those that need them.
fn command_line(command: &[String]) -> String {
    let mut words = Vec::new();
    for word in command {
        let word = placeholders::shown(word);
        if word.is_empty() || word.contains([' ', '"', '\'', '\n']) {
            words.push(format!("{word:?}"));
        } else {
            words.push(word);
        }
    }
    words.join(" ")
}
