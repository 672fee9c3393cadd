//! Defines a step of `setup` and of the other lists of steps, with every path resolved.

use std::fmt;
use std::time::Duration;

use crate::topology::placeholders;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SetupStep {
    pub action: SetupAction,
    /// The text that shows the step. Its variables are not expanded, since their values may be secret.
    pub title: String,
    /// The folder of the file that has the step.
    pub folder: String,
    pub place: String,
    /// Patterns of the files whose change makes a `run` or `exec` step run again, as they were written.
    pub inputs: Vec<String>,
    pub always: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SetupAction {
    Apply(Manifest),
    Helm(HelmRelease),
    Wait(WaitSpec),
    Exec {
        command: Vec<String>,
        pools: Option<Vec<String>>,
    },
    Run(Vec<String>),
}

/// The objects of an `apply` or a `manifest` step.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Manifest {
    pub source: ManifestSource,
    /// The namespace of the objects that name none.
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ManifestSource {
    /// The absolute path of a file, a folder or a kustomization.
    Path(String),
    Url(String),
    Inline {
        /// Such as `configmap/a, secret/b`.
        names: String,
        text: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct HelmRelease {
    pub name: String,
    pub namespace: Option<String>,
    /// An absolute path if `is_local`, and otherwise a URL or a name in a repository.
    pub chart: String,
    pub is_local: bool,
    pub repo: Option<String>,
    pub version: Option<String>,
    /// Absolute paths, or URLs.
    pub values: Vec<String>,
    /// An argument for Helm for each entry of `set`.
    pub set: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct WaitSpec {
    pub resource: String,
    pub selector: Option<String>,
    pub namespace: Option<String>,
    pub condition: Option<String>,
    pub timeout: Option<Duration>,
}

/// A step whose `when` is false.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SkippedStep {
    /// How many steps that do run come before it.
    pub position: usize,
    pub title: String,
}

/// One of `setup`, `sharedSetup`, `onFailure` and `teardown`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct StepList {
    pub steps: Vec<SetupStep>,
    pub skipped: Vec<SkippedStep>,
}

impl std::ops::Deref for StepList {
    type Target = [SetupStep];

    fn deref(&self) -> &[SetupStep] {
        &self.steps
    }
}

impl SetupAction {
    /// Returns the field that makes a step one of this sort.
    pub fn field(&self) -> &'static str {
        match self {
            Self::Apply(manifest) => match manifest.source {
                ManifestSource::Inline { .. } => "manifest",
                _ => "apply",
            },
            Self::Helm(_) => "helm",
            Self::Wait(_) => "wait",
            Self::Exec { .. } => "exec",
            Self::Run(_) => "run",
        }
    }

    /// Whether it runs a program of the user's, whose effect cannot be observed.
    pub fn is_program(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Exec { .. })
    }

    /// Whether it has `${network.freeRange}`.
    pub fn has_free_range(&self) -> bool {
        match self {
            Self::Apply(Manifest {
                source: ManifestSource::Inline { text, .. },
                ..
            }) => placeholders::has_free_range(text),
            Self::Exec { command: words, .. }
            | Self::Run(words)
            | Self::Helm(HelmRelease { set: words, .. }) => {
                words.iter().any(|word| placeholders::has_free_range(word))
            }
            Self::Apply(_) | Self::Wait(_) => false,
        }
    }
}

impl HelmRelease {
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }
}

impl Manifest {
    pub fn path(&self) -> Option<&str> {
        match &self.source {
            ManifestSource::Path(path) => Some(path),
            _ => None,
        }
    }

    pub fn is_url(&self) -> bool {
        matches!(self.source, ManifestSource::Url(_))
    }
}

pub(crate) fn is_url(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

/// Writes the action with its variables' values. Clusters keep a hash of this text, so a change to
/// it would run their steps again.
impl fmt::Display for SetupAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.field())?;
        match self {
            Self::Apply(manifest) => {
                let (ManifestSource::Path(what)
                | ManifestSource::Url(what)
                | ManifestSource::Inline { names: what, .. }) = &manifest.source;
                f.write_str(what)?;
                write_details(f, [("in", &manifest.namespace)])
            }
            Self::Helm(release) => {
                f.write_str(&release.name)?;
                write_details(f, [("in", &release.namespace)])
            }
            Self::Wait(awaited) => {
                f.write_str(&awaited.resource)?;
                write_details(
                    f,
                    [
                        ("with", &awaited.selector),
                        ("in", &awaited.namespace),
                        ("for", &awaited.condition),
                    ],
                )
            }
            Self::Exec { command, pools } => {
                f.write_str(&command_line(command))?;
                if let Some(pools) = pools {
                    write!(f, " (in {})", pools.join(", "))?;
                }
                Ok(())
            }
            Self::Run(command) => f.write_str(&command_line(command)),
        }
    }
}

fn write_details<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    details: [(&str, &Option<String>); N],
) -> fmt::Result {
    for (word, value) in details {
        if let Some(value) = value {
            write!(f, " {word} {value}")?;
        }
    }
    Ok(())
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
