use anyhow::{Result, ensure};

use crate::{
    output,
    output::Failure,
    shared::{Format, Input},
};

#[derive(clap::Args)]
pub struct Args {
    /// A table, or JSON with each pool's nodeSelector and tolerations
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let sources = kind_config::Source::layers(args.input.sources()?);
    let outcome = kind_config::plan(&sources, &args.input.flags.options());
    output::report(&outcome.report);
    match (&outcome.value, args.output) {
        (Some(plan), Format::Human) => output::print(plan)?,
        (Some(plan), Format::Json) => output::print_json(plan)?,
        (None, _) => {}
    }
    ensure!(!outcome.report.has_errors(), Failure::Reported);
    Ok(())
}
