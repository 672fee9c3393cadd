use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueHint;
use kind_config::{DownOptions, Error};

use crate::output;
use crate::shared::{DEFAULT_FILE, Input};

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.default_value(None).help("The topology that names the cluster; not needed with --name or --prune [default: topology.yaml]")))]
pub struct Args {
    /// The kubeconfig that loses the cluster's context [default: as kind chooses]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,

    /// Save `kind export logs` in this folder first
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    logs: Option<PathBuf>,

    /// Then remove each registry and network that kind-config made and no cluster uses
    #[arg(long)]
    prune: bool,

    /// Delete only the clusters whose `run` or test process has ended; `list` shows them
    #[arg(long, conflicts_with_all = ["files", "name", "cluster", "kubeconfig"])]
    orphans: bool,

    #[command(flatten)]
    input: Input,
}

pub fn run(mut args: Args) -> Result<()> {
    let mut options = DownOptions::default();
    options.kubeconfig = args.kubeconfig;
    options.logs = args.logs;
    // `down e2e` must not delete the cluster that the variable names, so a file that is given is read.
    let has_default_file = Path::new(DEFAULT_FILE).exists();
    options.topology_is_optional = args.input.files.is_empty()
        || (args.input.files == [Path::new(DEFAULT_FILE)] && !has_default_file);
    if args.input.files.is_empty() {
        args.input.files.push(DEFAULT_FILE.into());
    }
    let names_nothing =
        options.topology_is_optional && !has_default_file && !args.input.flags.names_a_cluster();
    if args.orphans {
        if kind_config::down_orphans(&options, output::progress)?.is_empty() {
            output::note("No orphaned cluster was deleted.");
        }
    } else if !(args.prune && names_nothing)
        && let Err(error) =
            kind_config::down_all(&args.input.topology()?, &options, output::progress)
    {
        if matches!(error, Error::Invalid(_)) {
            output::note("To delete a cluster without its topology, pass --name and no file.");
        }
        return Err(error.into());
    }
    if args.prune {
        let all = kind_config::prune()?;
        if all.is_empty() {
            output::note("There is no unused registry or network to remove.");
        }
        for removed in all {
            output::note(format!("Removed {removed}."));
        }
    }
    Ok(())
}
