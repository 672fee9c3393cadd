use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueHint;
use kind_config::{DownOptions, Error};

use crate::output;
use crate::progress::ProgressDisplay;
use crate::shared::{DEFAULT_FILE, Input};

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.default_value(None).help("The topology that names the cluster; not needed with --name or --prune [default: topology.yaml]")))]
pub struct Args {
    /// The kubeconfig to remove the cluster's context from [default: as kind chooses]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,

    /// Save `kind export logs` in this folder first
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    logs: Option<PathBuf>,

    /// Also remove each registry, cache and network that kind-config made and no cluster uses
    #[arg(long)]
    prune: bool,

    /// Delete only the clusters whose `run` or test process has ended; `list` shows them
    #[arg(long, conflicts_with_all = ["files", "name", "cluster", "kubeconfig"])]
    orphans: bool,

    #[command(flatten)]
    input: Input,
}

pub fn run(mut args: Args) -> Result<()> {
    let has_default_file = Path::new(DEFAULT_FILE).exists();

    let mut options = DownOptions::default();
    options.kubeconfig = args.kubeconfig;
    options.logs = args.logs;
    options.topology_is_optional = args.input.default_to_topology_file();

    let has_topology = has_default_file || !options.topology_is_optional;
    let only_prunes = args.prune && !has_topology && !args.input.flags.names_a_cluster();
    if args.orphans {
        delete_orphans(&options)?;
    } else if !only_prunes {
        delete_clusters(args.input, &options)?;
    }
    if args.prune {
        prune()?;
    }
    Ok(())
}

fn delete_orphans(options: &DownOptions) -> Result<()> {
    if kind_config::down_orphans(options, output::progress)?.is_empty() {
        output::note("No orphaned cluster was deleted.");
    }
    Ok(())
}

fn delete_clusters(input: Input, options: &DownOptions) -> Result<()> {
    let display = ProgressDisplay::new(false);
    let result = kind_config::down_all(&input.topology()?, options, |progress| {
        display.show(None, progress);
    });
    display.end();
    if matches!(result, Err(Error::Invalid(_))) {
        output::note("To delete a cluster without its topology, pass --name and no file.");
    }
    result?;
    Ok(())
}

fn prune() -> Result<()> {
    let all = kind_config::prune()?;
    if all.is_empty() {
        output::note("There is no unused registry or network to remove.");
    }
    for removed in all {
        output::note(format!("Removed {removed}."));
    }
    Ok(())
}
