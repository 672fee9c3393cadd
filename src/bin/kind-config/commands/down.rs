use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueHint;
use kind_config::Source;

use crate::{
    output,
    output::Failure,
    shared,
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

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let name =
        name(args.input).inspect_err(|_| output::note("To delete a cluster without its topology, pass --name."))?;
    let mut options = kind_config::DownOptions::default();
    options.kubeconfig = args.kubeconfig;
    options.logs = args.logs;
    let existed = kind_config::down_with(&name, &options, output::progress)?;
    output::note(if existed {
        format!("Deleted cluster \"{name}\".")
    } else {
        format!("There is no cluster \"{name}\".")
    });
    Ok(())
}

fn name(input: Input) -> Result<String> {
    let flag = input.flags.name.clone();
    // `down e2e` must not delete the cluster that the variable names, so a file that is given is read.
    if input.files == [Path::new(DEFAULT_FILE)] {
        if let Some(name) = flag.clone().filter(|name| !name.is_empty()) {
            return Ok(name);
        }
        if let Some(name) = shared::ambient_name().filter(|_| !mentions_the_variable(DEFAULT_FILE)) {
            return Ok(name);
        }
    }
    let name = input.topology()?.cluster_name()?;
    if name == "kind" && flag.is_some_and(|flag| flag.is_empty()) {
        bail!(Failure::Refused(
            "--name is empty, so nothing is deleted; for the default cluster, pass --name kind".into()
        ));
    }
    Ok(name)
}

/// If so, the file's name may be built from it, or be meant to, and would win.
fn mentions_the_variable(file: &str) -> bool {
    Source::read(file).text().contains("KIND_CLUSTER")
}
