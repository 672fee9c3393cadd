use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use crate::base::diagnostic::{Report, listed, one_line};
use crate::base::difference::Difference;
use crate::base::failure::StartFailure;

/// Why something could not be done. Each message says what to do next.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input cannot be read, or has errors.
    #[error("{0}")]
    Invalid(Report),

    /// A file or folder cannot be written.
    #[error("cannot write {}: {cause}; check its permissions and the free space, or choose another place", path.display())]
    #[non_exhaustive]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },

    /// `kind` or `kubectl` cannot be started.
    #[error("cannot run `{program}`: {cause}; install it and put it on your PATH")]
    #[non_exhaustive]
    MissingProgram {
        /// The program.
        program: &'static str,
        /// What the system said.
        cause: io::Error,
    },

    /// `kind` or `kubectl` failed, or gave no answer in time.
    #[error("`{command}` failed; {help}\n{output}")]
    #[non_exhaustive]
    Program {
        /// The program and its subcommand.
        command: String,
        /// What it said.
        output: String,
        /// What to try.
        help: &'static str,
        /// Whether [`Progress`](crate::Progress) has passed on what it said.
        was_shown: bool,
    },

    /// kind has no cluster of this name.
    #[error(
        "kind has no cluster named {0}; create it with `kind-config up`, or name another with --name"
    )]
    UnknownCluster(String),

    /// A cluster of this name exists, and was left alone.
    #[error(
        "a cluster named {0} already exists; take it with --reuse, replace it with --recreate, or choose another --name"
    )]
    ClusterExists(String),

    /// The cluster of this name was not made from this topology, and so was not reused.
    /// [`Progress::Outdated`](crate::Progress::Outdated) has named the fields that differ, if they are known.
    #[error(
        "the cluster {0} differs: it was made with other settings; replace it with `up --recreate`"
    )]
    ConfigDiffers(String),

    /// The cluster lacks something that the topology sets.
    #[error("the cluster differs from the topology: {}; {}", listed(.0.iter().map(ToString::to_string)), Difference::advice(.0))]
    Differs(Vec<Difference>),

    /// Some nodes were not ready in time.
    #[error(
        "{} not ready after {timeout:?}; allow longer with --timeout, or save the logs with --logs DIR",
        listed(nodes)
    )]
    #[non_exhaustive]
    Timeout {
        /// The nodes that were not ready.
        nodes: Vec<String>,
        /// How long was waited.
        timeout: Duration,
    },

    /// An argument for kind would make the cluster differ from its plan.
    #[error(
        "kind's {0} cannot be passed through, since the plan would not know of it; {instead}",
        instead = instead_of(_0)
    )]
    ReservedArgument(String),

    /// [`UpOptions::interrupt`](crate::UpOptions::interrupt) was set.
    #[error("interrupted")]
    Interrupted,

    /// No cluster can have this name, and kind might take it for another.
    #[error("{0:?} is not the name of a cluster; `kind get clusters` lists them")]
    InvalidName(String),

    /// The engine does not see this machine's files, so a generated file was mounted empty.
    #[error(
        "{path} did not reach {container}: the engine does not see this machine's files, as on another machine or with Docker in Docker; pass --files-dir with a folder that both have at one path"
    )]
    #[non_exhaustive]
    FilesNotShared {
        /// The node's container.
        container: String,
        /// Where the file should be in it.
        path: String,
    },

    /// This command, or a program under it, asked a question on the terminal.
    #[error(
        "`{0}` asked for something on the terminal, as sudo or ssh does, and cannot have it under kind-config; answer beforehand, with `sudo -v` or `ssh-add`, and run this again"
    )]
    Prompted(String),

    /// kind would not be able to add the cluster's context to this kubeconfig.
    #[error("cannot add a context to {}: {cause}, or choose another --kubeconfig", path.display())]
    #[non_exhaustive]
    Kubeconfig {
        /// The file.
        path: PathBuf,
        /// Why not, and what to do.
        cause: String,
    },

    /// The cluster did not start, for a known cause.
    #[error("{0}")]
    Start(Box<StartFailure>),

    /// A manifest, an image, an archive or a program is not there.
    #[error("{place}: {what}; correct its name, or make it first")]
    #[non_exhaustive]
    Missing {
        /// The file and line that name it.
        place: String,
        /// What is missing.
        what: String,
    },

    /// A step of `setup`, the build of an image, or the restart of a workload failed.
    #[error("{place}: the step `{step}` failed; {help}\n{output}")]
    #[non_exhaustive]
    Setup {
        /// Its file and line.
        place: String,
        /// What it does.
        step: String,
        /// Its last output, or what it was waiting for.
        output: String,
        /// How many lines at the start of `output` have already come as [`Progress::Output`](crate::Progress::Output).
        shown_lines: usize,
        /// What to do next.
        help: &'static str,
    },

    /// The engine has a container or a network that is in the way: it has a name that the topology needs. It was left alone.
    #[error("{0}; it is left alone: choose another name in the topology, or remove it yourself")]
    NameTaken(String),

    /// The running cluster cannot hold a size that the topology sets, or so many simulated nodes. The text says what to do.
    #[error("{0}")]
    NoRoom(String),

    /// A `run` is using the cluster of this name, so it was not replaced or reset.
    #[error(
        "a `kind-config run` is using the cluster {0}, so it is not replaced or reset; wait for that to end, or choose another --name"
    )]
    InUse(String),

    /// Something that the topology names is there, and cannot be used. Nothing was deleted.
    #[error("{place}: {what}")]
    #[non_exhaustive]
    Unusable {
        /// Where the topology names it.
        place: String,
        /// What is wrong, and what to do.
        what: String,
    },

    /// A name can mean more than one thing, so nothing was deleted. The text says what to do.
    #[error("{0}")]
    AmbiguousName(String),

    /// [`UpOptions::owner`](crate::UpOptions::owner) is no running process.
    #[error(
        "there is no process {0} to own the cluster; give --owner the ID of a running process, such as `$$` in a shell"
    )]
    NoSuchOwner(u32),

    /// The cluster has no baseline, or its objects cannot be read. None of them was changed.
    #[error("the cluster {cluster} cannot be reset: {cause}")]
    #[non_exhaustive]
    CannotReset {
        /// The cluster's name.
        cluster: String,
        /// Why not, and what to do.
        cause: String,
    },
}

impl From<StartFailure> for Error {
    fn from(failure: StartFailure) -> Self {
        Self::Start(Box::new(failure))
    }
}

impl Error {
    /// Builds the error of a step from lines that say why it failed.
    pub(crate) fn of_step(place: &str, step: &str, lines: &[String]) -> Self {
        let indented: Vec<String> = lines
            .iter()
            .map(|line| format!("  {}", one_line(line)))
            .collect();
        Self::Setup {
            place: place.into(),
            step: one_line(step),
            output: indented.join("\n"),
            shown_lines: 0,
            help: "once that is corrected, `up --reuse` or `apply` resumes at it",
        }
    }

    /// Builds the error of a step whose program's output was passed on, but for the last line, which is its exit status.
    pub(crate) fn after_output(
        place: &str,
        step: &str,
        output: &str,
        details: Vec<String>,
    ) -> Self {
        let printed = last_lines(output);
        let count = printed.len().saturating_sub(1);
        let mut error = Self::of_step(place, step, &[printed, details].concat());
        if let Self::Setup { shown_lines, .. } = &mut error {
            *shown_lines = count;
        }
        error
    }

    /// Gives the error of a step other advice.
    pub(crate) fn with_step_help(mut self, advice: &'static str) -> Self {
        if let Self::Setup { help, .. } = &mut self {
            *help = advice;
        }
        self
    }

    /// The cause on one line, without its help.
    pub(crate) fn summary(&self) -> String {
        match self {
            Self::Program {
                command, output, ..
            } => {
                format!(
                    "`{command}` says: {}",
                    one_line(output.lines().last().unwrap_or_default())
                )
            }
            Self::Start(failure) => failure.cause.to_string(),
            other => one_line(other.to_string().split("; ").next().unwrap_or_default()),
        }
    }
}

/// The message, so that a test which unwraps an error shows its cause and help.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Returns as much of a failed program's output as an error shows.
pub(crate) fn last_lines(output: &str) -> Vec<String> {
    let skipped = output.lines().count().saturating_sub(10);
    output.lines().skip(skipped).map(String::from).collect()
}

fn instead_of(argument: &str) -> &'static str {
    match argument {
        "--config" => {
            "name a topology before the `--`; `kind-config import` makes one of a kind config"
        }
        _ => "give it to kind-config, before the `--`",
    }
}
