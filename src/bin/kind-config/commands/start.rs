use anyhow::Result;

use crate::existing::Existing;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    existing: Existing,
}

pub fn run(args: Args) -> Result<()> {
    args.existing.for_each(|cluster, on_progress| {
        cluster.start(on_progress)?;
        Ok("is up")
    })
}
