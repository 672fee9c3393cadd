//! What `up` and `run` share: their flags, and the start itself.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{ValueEnum, ValueHint};
use kind_config::{Error, Existing, KubeconfigServer, LogsWhen, Started, UpOptions};

use crate::output;
use crate::progress::ProgressDisplay;
use crate::shared::Format;

const LINES_OF_KIND: usize = 6;

#[derive(clap::Args)]
#[allow(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct StartFlags {
    /// The kubeconfig that gets the cluster's context [default: as kind chooses]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,

    /// How long each wait may take once kind is done, such as 90s
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: Duration,

    /// How long kind may take to create the cluster, on each attempt [default: no limit]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    create_timeout: Option<Duration>,

    /// Start again up to N times after a failure that the topology did not cause
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,

    /// Save `kind export logs` in this folder if the cluster fails
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    logs: Option<PathBuf>,

    /// When --logs saves them [default: failure]
    #[arg(long, value_name = "WHEN", requires = "logs")]
    logs_when: Option<When>,

    /// Show all that kind prints
    #[arg(long)]
    verbose: bool,

    /// Take an existing cluster that has the same settings, and correct what has changed in it
    #[arg(long)]
    reuse: bool,

    /// Like --reuse, but first return an existing cluster to its baseline
    #[arg(long)]
    reset: bool,

    /// Also run the `run` and `exec` steps that have already run
    #[arg(long)]
    rerun: bool,

    /// Replace an existing cluster; with --reuse or --reset, only if it cannot be reused
    #[arg(long)]
    recreate: bool,

    /// Keep the cluster after a failure or Ctrl-C
    #[arg(long)]
    retain: bool,

    /// With json, print the plan, the kubeconfig's path, the context and each step's time
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    pub output: Format,

    /// The API server's address in the kubeconfig: the host's port, or the container's address
    #[arg(long, value_name = "WHICH", default_value = "host")]
    kubeconfig_server: Server,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Server {
    Host,
    Container,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum When {
    Failure,
    Always,
}

impl From<Server> for KubeconfigServer {
    fn from(server: Server) -> Self {
        match server {
            Server::Host => Self::Host,
            Server::Container => Self::Container,
        }
    }
}

impl StartFlags {
    pub fn options(&self) -> Result<UpOptions> {
        let mut options = UpOptions::default();
        options.kubeconfig.clone_from(&self.kubeconfig);
        options.timeout = self.timeout;
        options.retain = self.retain;
        options.create_timeout = self.create_timeout;
        options.retries = self.retries;
        options.logs.clone_from(&self.logs);
        if self.logs_when == Some(When::Always) {
            options.logs_when = LogsWhen::Always;
        }
        options.interrupt = Some(crate::interrupt::flag()?);
        options.kubeconfig_server = self.kubeconfig_server.into();
        options.reset = self.reset;
        options.rerun = self.rerun;
        options.existing = match (self.reuse, self.recreate) {
            (true, true) => Existing::ReuseOrRecreate,
            (true, false) => Existing::Reuse,
            (false, true) => Existing::Recreate,
            (false, false) => Existing::Refuse,
        };
        Ok(options)
    }

    /// Returns the display for the progress of a start.
    pub fn display(&self, options: &UpOptions) -> ProgressDisplay {
        let mut arguments = options
            .kind_args
            .iter()
            .map(|argument| argument.to_string_lossy());
        let is_verbose = self.verbose
            || arguments
                .any(|argument| argument.starts_with("-v") || argument.starts_with("--verbosity"));
        ProgressDisplay::new(is_verbose)
    }
}

/// Returns what `up -o json` prints.
pub fn json(all: &[Started]) -> Result<serde_json::Value> {
    output::clusters_json(
        &all.iter()
            .map(|started| (started.cluster.clone(), started))
            .collect::<Vec<_>>(),
    )
}

pub fn announce(all: &[Started], took: f64) {
    for started in all {
        let (name, context) = (&started.plan.name, &started.plan.context);
        let how = match (started.was_reset, started.reused) {
            (true, _) => "reset, ",
            (false, true) => "reused, ",
            (false, false) => "",
        };
        let file = started.kubeconfig.display();
        output::note_of(
            started.cluster.as_deref(),
            &format!("Cluster \"{name}\" is up: {how}context {context} in {file} ({took:.1} s)"),
        );
    }
}

/// Leaves out what a step has already printed, and cuts what `kind create cluster` printed down to its error.
pub fn without_the_dump(mut error: Error) -> Error {
    if let Error::Setup {
        output,
        shown_lines,
        ..
    } = &mut error
    {
        let rest: Vec<&str> = output.lines().skip(std::mem::take(shown_lines)).collect();
        *output = rest.join("\n");
    }
    if let Error::Program {
        output,
        was_shown: true,
        ..
    } = &mut error
    {
        let lines: Vec<&str> = output
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect();
        let start = lines
            .iter()
            .position(|line| line.starts_with("ERROR"))
            .unwrap_or(lines.len().saturating_sub(LINES_OF_KIND));
        *output = lines
            .into_iter()
            .skip(start)
            .take(LINES_OF_KIND)
            .collect::<Vec<_>>()
            .join("\n");
    }
    error
}

/// Parses a duration, in which a bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse()
        .map(Duration::from_secs)
        .or_else(|_| humantime::parse_duration(text))
}
