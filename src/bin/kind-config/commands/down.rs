use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueHint;
use kind_config::{DownOptions, Error};

use crate::{
    output,
    shared::{DEFAULT_FILE, Input},
};

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.help("The topology that names the cluster; not needed with --name")))]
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

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let mut options = DownOptions::default();
    options.kubeconfig = args.kubeconfig;
    options.logs = args.logs;
    // `down e2e` must not delete the cluster that the variable names, so a file that is given is read.
    options.topology_is_optional = args.input.files == [Path::new(DEFAULT_FILE)];
    if let Err(error) = kind_config::down_all(&args.input.topology()?, &options, output::progress) {
        if matches!(error, Error::Invalid(_)) {
            output::note("To delete a cluster without its topology, pass --name.");
        }
        return Err(error.into());
    }
    if args.prune {
        for removed in kind_config::prune()? {
            output::note(format!("Removed {removed}."));
        }
    }
    Ok(())
}
