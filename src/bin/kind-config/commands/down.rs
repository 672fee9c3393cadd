use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueHint;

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

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    // `down e2e` must not delete the cluster that KIND_CLUSTER_NAME names, so a file that is given is read.
    let is_default = args.input.files == [Path::new(DEFAULT_FILE)];
    let name = match args.input.flags.name.clone().filter(|name| is_default && !name.is_empty()) {
        Some(name) => name,
        None => args
            .input
            .topology()?
            .cluster_name()
            .inspect_err(|_| output::note("To delete a cluster without its topology, pass --name."))?,
    };
    let existed = kind_config::down(&name, args.kubeconfig.as_deref())?;
    output::note(if existed {
        format!("Deleted cluster \"{name}\".")
    } else {
        format!("There is no cluster \"{name}\".")
    });
    Ok(())
}
