//! What a topology wants done around its cluster and in it, with every path resolved.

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
    /// `None` is all of them.
    pub pools: Option<Vec<String>>,
    pub is_optional: bool,
    /// Its file and line.
    pub place: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SetupStep {
    pub action: SetupAction,
    /// What is shown of it. Its variables are not expanded, since their values may be secret.
    pub title: String,
    /// That of the file which states it.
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

/// With its variables' values. Clusters keep a hash of this text, so a change to it would run their steps again.
impl fmt::Display for SetupAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = |command: &[String]| {
            let word = |text: String| {
                if text.is_empty() || text.contains([' ', '"', '\'', '\n']) {
                    format!("{text:?}")
                } else {
                    text
                }
            };
            command
                .iter()
                .map(|text| word(placeholders::shown(text)))
                .collect::<Vec<_>>()
                .join(" ")
        };
        match self {
            Self::Apply(manifest) => write!(f, "apply {manifest}"),
            Self::Wait(awaited) => {
                write!(f, "wait {}", awaited.resource)?;
                let details = [
                    ("with", &awaited.selector),
                    ("in", &awaited.namespace),
                    ("for", &awaited.condition),
                ];
                details.into_iter().try_for_each(|(word, value)| {
                    value
                        .iter()
                        .try_for_each(|value| write!(f, " {word} {value}"))
                })
            }
            Self::Exec {
                command,
                pools: None,
            } => write!(f, "exec {}", words(command)),
            Self::Exec {
                command,
                pools: Some(pools),
            } => {
                write!(f, "exec {} (in {})", words(command), pools.join(", "))
            }
            Self::Run(command) => write!(f, "run {}", words(command)),
        }
    }
}
