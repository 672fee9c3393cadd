use std::{ffi::OsString, path::PathBuf, time::Duration};

use anyhow::Result;
use clap::ValueHint;
use kind_config::{Error, Existing, UpOptions};

use crate::{
    output, shared,
    shared::{Format, Input},
};

const LINES_OF_KIND: usize = 6;

#[derive(clap::Args)]
#[allow(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    /// The kubeconfig that gets the cluster's context [default: as kind chooses]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,

    /// How long each wait may take once kind is done, such as 90s
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: Duration,

    /// How long kind may take to create the cluster, on each attempt [default: no limit]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    create_timeout: Option<Duration>,

    /// Start again up to N times after a failure that may pass
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,

    /// Save `kind export logs` in this folder if the cluster fails
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    logs: Option<PathBuf>,

    /// Show all that kind prints
    #[arg(long)]
    verbose: bool,

    /// Take an existing cluster if `up` made it from the same settings, and mend it
    #[arg(long)]
    reuse: bool,

    /// Replace an existing cluster; with --reuse, only if it cannot be reused
    #[arg(long)]
    recreate: bool,

    /// Keep the cluster after a failure or Ctrl-C
    #[arg(long)]
    retain: bool,

    /// With json, print the plan, the kubeconfig's path, the context and each step's time
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,

    #[command(flatten)]
    input: Input,

    /// More arguments for `kind create cluster`
    #[arg(last = true, help_heading = None)]
    kind_args: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let topology = args.input.topology()?;
    let mut options = UpOptions::default();
    options.kubeconfig = args.kubeconfig;
    options.timeout = args.timeout;
    options.retain = args.retain;
    options.create_timeout = args.create_timeout;
    options.retries = args.retries;
    options.logs = args.logs;
    let sets_verbosity =
        |argument: &OsString| ["-v", "--verbosity"].iter().any(|flag| argument.to_string_lossy().starts_with(flag));
    let is_verbose = args.verbose || args.kind_args.iter().any(sets_verbosity);
    options.kind_args = args.kind_args;
    options.interrupt = Some(shared::interrupt_flag()?);
    options.existing = match (args.reuse, args.recreate) {
        (true, true) => Existing::ReuseOrRecreate,
        (true, false) => Existing::Reuse,
        (false, true) => Existing::Recreate,
        (false, false) => Existing::Refuse,
    };

    let mut steps = crate::steps::Steps::new(is_verbose);
    let outcome = kind_config::up(&topology, &options, |progress| steps.show(progress));
    let took = steps.end();
    let started = outcome.map_err(without_the_dump)?;
    let plan = &started.plan;
    if args.output == Format::Json
        && let Err(error) = output::print_json(&started)
    {
        // A caller who gets no answer does not know that there is a cluster to delete.
        if !started.reused && !options.retains() {
            output::note(format!("Deleting the unreported cluster \"{}\"", plan.name));
            kind_config::down(&plan.name, options.kubeconfig.as_deref())?;
        }
        return Err(error);
    }
    output::note(format!(
        "Cluster \"{}\" is up: context {} in {} ({took:.1} s)",
        plan.name,
        plan.context,
        started.kubeconfig.display()
    ));
    Ok(())
}

/// Of all that `kind create cluster` said, its error and the first lines after it are enough.
fn without_the_dump(mut error: Error) -> Error {
    if let Error::Program { output, was_shown: true, .. } = &mut error {
        let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
        let start = lines
            .iter()
            .position(|line| line.starts_with("ERROR"))
            .unwrap_or(lines.len().saturating_sub(LINES_OF_KIND));
        *output = lines.into_iter().skip(start).take(LINES_OF_KIND).collect::<Vec<_>>().join("\n");
    }
    error
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}
