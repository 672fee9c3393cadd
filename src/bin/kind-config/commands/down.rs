use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueHint;
use kind_config::{Source, Topology};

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

    /// Then remove each registry and network that kind-config made and no cluster uses
    #[arg(long)]
    prune: bool,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let names =
        names(args.input).inspect_err(|_| output::note("To delete a cluster without its topology, pass --name."))?;
    let mut options = kind_config::DownOptions::default();
    options.kubeconfig = args.kubeconfig;
    for (key, name) in names {
        options.logs =
            args.logs.as_ref().map(|folder| key.as_ref().map_or_else(|| folder.clone(), |key| folder.join(key)));
        let existed = kind_config::down_with(&name, &options, output::progress)?;
        output::note(if existed {
            format!("Deleted cluster \"{name}\".")
        } else {
            format!("There is no cluster \"{name}\".")
        });
    }
    if args.prune {
        for removed in kind_config::prune()? {
            output::note(format!("Removed {removed}."));
        }
    }
    Ok(())
}

/// Each with its key, if the topology has `clusters`.
fn names(input: Input) -> Result<Vec<(Option<String>, String)>> {
    let flag = input.flags.name.clone();
    let has_clusters = || !Topology::from_file(DEFAULT_FILE).clusters().is_empty();
    // `down e2e` must not delete the cluster that the variable names, so a file that is given is read.
    if input.files == [Path::new(DEFAULT_FILE)] && input.flags.cluster.is_none() {
        let ambient = || shared::ambient_name().filter(|_| !mentions_the_variable(DEFAULT_FILE));
        if let Some(name) = flag.clone().filter(|name| !name.is_empty()).or_else(ambient) {
            // With `clusters`, it is the start of their names, unless it is one of them in whole.
            let is_whole = || {
                Topology::from_file(DEFAULT_FILE)
                    .clusters()
                    .iter()
                    .any(|key| name == *key || name.ends_with(&format!("-{key}")))
            };
            if !has_clusters() || is_whole() {
                return Ok(vec![(None, name)]);
            }
        }
    }
    let mut names = Vec::new();
    for (key, topology) in shared::each_cluster(input.topology()?) {
        let name = topology.cluster_name()?;
        if name == "kind" && flag.as_ref().is_some_and(String::is_empty) {
            bail!(Failure::Refused(
                "--name is empty, so nothing is deleted; for the default cluster, pass --name kind".into()
            ));
        }
        names.push((key, name));
    }
    Ok(names)
}

/// If so, the file's name may be built from it, or be meant to, and would win.
fn mentions_the_variable(file: &str) -> bool {
    Source::read(file).text().contains("KIND_CLUSTER")
}
