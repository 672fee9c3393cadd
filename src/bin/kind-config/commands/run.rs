use std::{ffi::OsString, path::Path, process::Command, sync::atomic::Ordering};

use anyhow::{Context, Result, bail};
use kind_config::{DownOptions, Error, Existing, Started, UpOptions};

use crate::{
    child, output,
    output::Failure,
    shared::{Format, Input},
    start,
    start::StartFlags,
};

/// A shell's status for a command that it cannot find.
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
#[command(
    mut_arg("kubeconfig", |flag| flag.help("The kubeconfig that gets the cluster's context [default: a temporary one]")),
    mut_arg("logs", |flag| flag.help("Save `kind export logs` in this folder if the cluster or the command fails"))
)]
pub struct Args {
    #[command(flatten)]
    start: StartFlags,

    #[command(flatten)]
    input: Input,

    /// The program to run, and its arguments
    #[arg(last = true, required = true, help_heading = None)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let is_named = args.input.flags.name.as_ref().is_some_and(|name| !name.is_empty());
    let mut topology = args.input.topology()?;
    let mut options = args.start.options()?;
    // A cluster to reuse or to replace is one that has a known name.
    if !is_named && options.existing == Existing::Refuse {
        topology = topology.uniquely_named();
    }
    let program = args.command.first().context("name a command after `--`")?;
    let may_be_made = || {
        let runs = |topology: kind_config::Topology| {
            topology.compile().is_ok_and(|compiled| compiled.plan().steps.iter().any(|step| step.kind == "run"))
        };
        crate::shared::each_cluster(topology.clone()).into_iter().any(|(_, topology)| runs(topology))
    };
    if which::which(program).is_err() && !may_be_made() {
        output::error(&format!(
            "there is no program {} that can be run; check its name and your PATH",
            program.display()
        ));
        bail!(Failure::Exited(NOT_FOUND));
    }

    let mut folder =
        tempfile::Builder::new().prefix("kind-config-").tempdir().context("cannot make a temporary folder")?;
    options.kubeconfig.get_or_insert_with(|| folder.path().join("kubeconfig"));
    let outcome = args.start.start(&topology, &options).and_then(|(all, took)| {
        start::announce(&all, took);
        let outcome = run_command(&args.command, &all, &options, args.start.output, folder.path());
        let cleaned = clean_up(&all, &options, outcome.is_err());
        // The command's status says more than a failure to clean up, which has been told.
        outcome.and(cleaned)
    });
    if let Some(kubeconfig) = options
        .kubeconfig
        .filter(|path| outcome.is_err() && options.retain && path.starts_with(&folder) && path.exists())
    {
        folder.disable_cleanup(true);
        output::note(format!("Its kubeconfig is {}", kubeconfig.display()));
    }
    outcome
}

fn run_command(words: &[OsString], all: &[Started], options: &UpOptions, format: Format, folder: &Path) -> Result<()> {
    let ([program, arguments @ ..], [first, ..]) = (words, all) else { return Ok(()) };
    let (json, path) = (start::json(all)?, folder.join("cluster.json"));
    std::fs::write(&path, format!("{json:#}\n")).with_context(|| format!("cannot write {}", path.display()))?;
    if format == Format::Json {
        output::print_json(&json)?;
    }
    // Windows itself finds only an `.exe`, and not a script such as `npm.cmd`.
    let script = if cfg!(windows) { which::which(program).ok() } else { None };
    let mut command = Command::new(script.as_deref().unwrap_or(program.as_ref()));
    command
        .args(arguments)
        .env("KUBECONFIG", &first.kubeconfig)
        .env("KIND_CLUSTER_NAME", &first.plan.name)
        .env("KIND_CONFIG_CLUSTER", path);
    let signals = child::Signals::listen()?;
    if options.interrupt.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
        bail!(Error::Interrupted);
    }
    match signals.run(&mut command) {
        Ok(0) => Ok(()),
        Ok(status) => bail!(Failure::Exited(status)),
        Err(error) => {
            output::error(&format!("cannot run {}: {error}", program.display()));
            bail!(Failure::Exited(NOT_FOUND))
        }
    }
}

fn clean_up(all: &[Started], options: &UpOptions, has_failed: bool) -> Result<()> {
    let mut outcome = Ok(());
    for started in all {
        let name = &started.plan.name;
        let mut down = DownOptions::default();
        down.kubeconfig = Some(started.kubeconfig.clone());
        down.ignores_interrupts = true;
        if let Some(folder) = options.logs.as_ref().filter(|_| has_failed) {
            let folder = started.cluster.as_ref().map_or_else(|| folder.clone(), |key| folder.join(key));
            kind_config::save_logs(name, &folder, output::progress);
        }
        if started.reused || (has_failed && options.retain) {
            output::note(format!("Keeping cluster \"{name}\"; delete it with `kind-config down --name {name}`"));
        } else if let Err(error) = kind_config::down_with(name, &down, output::progress) {
            output::warning(&format!("cluster \"{name}\" may be left; try `kind-config down --name {name}`"));
            outcome = Err(error.into());
        } else {
            output::note(format!("Deleted cluster \"{name}\"."));
        }
    }
    outcome
}
