use std::{ffi::OsString, path::PathBuf, time::Duration};

use anyhow::Result;
use clap::ValueHint;
use kind_config::{Error, Existing, UpOptions};

use crate::{
    output, shared,
    shared::{Format, Input},
};

#[derive(clap::Args)]
pub struct Args {
    /// The kubeconfig that gets the cluster's context [default: as kind chooses]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,

    /// How long each wait may take once kind is done, such as 90s
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: Duration,

    /// Take an existing cluster if `up` made it from the same settings, and mend it
    #[arg(long)]
    reuse: bool,

    /// Replace an existing cluster; with --reuse, only if it cannot be reused
    #[arg(long)]
    recreate: bool,

    /// Keep the cluster after a failure or Ctrl-C
    #[arg(long)]
    retain: bool,

    /// With json, print the plan, the kubeconfig's path and the context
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
    options.kind_args = args.kind_args;
    options.interrupt = Some(shared::interrupt_flag()?);
    options.existing = match (args.reuse, args.recreate) {
        (true, true) => Existing::ReuseOrRecreate,
        (true, false) => Existing::Reuse,
        (false, true) => Existing::Recreate,
        (false, false) => Existing::Refuse,
    };

    let started = kind_config::up(&topology, &options, output::progress).map_err(without_repetition)?;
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
        "Cluster \"{}\" is up: context {} in {}",
        plan.name,
        plan.context,
        started.kubeconfig.display()
    ));
    Ok(())
}

/// What `kind create cluster` said has been shown as it came.
fn without_repetition(mut error: Error) -> Error {
    if let Error::Program { output, was_shown: true, .. } = &mut error {
        *output =
            output.lines().find(|line| line.starts_with("ERROR")).or(output.lines().last()).unwrap_or_default().into();
    }
    error
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}
