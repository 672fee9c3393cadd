use anyhow::Result;

use crate::{output, shared::Input};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let compiled = args.input.topology()?.compile()?;
    output::report(compiled.warnings());
    compiled.write_side_files()?;
    output::print(compiled.config())
}
