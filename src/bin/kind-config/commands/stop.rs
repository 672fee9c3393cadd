use anyhow::Result;

use crate::existing::Existing;

#[derive(clap::Args)]
#[command(mut_arg("timeout", |flag| flag.hide(true)))]
pub struct Args {
    #[command(flatten)]
    existing: Existing,
}

pub fn run(args: Args) -> Result<()> {
    args.existing.for_each(|cluster, on_progress| {
        Ok(if cluster.stop(on_progress)? {
            "is stopped"
        } else {
            "was stopped already"
        })
    })
}
