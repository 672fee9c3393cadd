use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueHint;
use kind_config::{LoadOptions, Plan};

use crate::changes::ChangePrinter;
use crate::shared::{DEFAULT_FILE, Flags, Input, for_each_cluster};
use crate::{output, start};

#[derive(clap::Args)]
pub struct Args {
    /// Images of the engine, or archives such as app.tar and app.tar.gz [default: those of `loadImages`]
    #[arg(value_name = "IMAGE")]
    images: Vec<String>,

    /// Load only into this pool's nodes
    #[arg(long)]
    pool: Option<String>,

    /// The topology, and again for each layer [default: topology.yaml, if there is one]
    #[arg(short, long = "file", value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    flags: Flags,
}

pub fn run(mut args: Args) -> Result<()> {
    // A named cluster needs no topology for named images.
    let needs_topology =
        args.images.is_empty() || args.pool.is_some() || !args.flags.names_a_cluster();
    if args.files.is_empty() && (needs_topology || Path::new(DEFAULT_FILE).exists()) {
        args.files.push(DEFAULT_FILE.into());
    }
    let mut options = LoadOptions::default();
    options.images = args.images;
    options.pool = args.pool;
    options.interrupt = Some(crate::interrupt::flag()?);
    let input = Input {
        files: args.files,
        flags: args.flags,
    };
    let clusters = input.compile_for_clusters()?;
    for_each_cluster(&clusters, |key, plan| load(key, plan, &options))
}

fn load(key: Option<&str>, plan: &Plan, options: &LoadOptions) -> Result<()> {
    let mut printer = ChangePrinter::new(key);
    kind_config::load_with(plan, options, |progress| printer.show(progress))
        .map_err(start::without_the_dump)?;
    if !printer.finish()? {
        output::note_of(
            key,
            &format!("There was nothing to load into cluster \"{}\".", plan.name),
        );
    }
    Ok(())
}
