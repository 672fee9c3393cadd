use anyhow::{Result, bail};
use kind_config::Difference;

use crate::{
    output,
    output::Failure,
    shared,
    shared::{Format, Input},
};

#[derive(clap::Args)]
pub struct Args {
    /// A line for each difference, or a JSON list of them
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let compiled = args.input.compile_for_cluster()?;
    let name = &compiled.plan().name;
    let differences = kind_config::verify(compiled.plan(), Some(&*shared::interrupt_flag()?))?;
    match args.output {
        Format::Human => differences.iter().try_for_each(|difference| output::print(format_args!("{difference}\n")))?,
        Format::Json => output::print_json(&differences)?,
    }
    if !differences.is_empty() {
        output::error(&format!("the cluster {name} differs from the topology; {}", Difference::advice(&differences)));
        bail!(Failure::Reported);
    }
    output::note(format!("Cluster \"{name}\" has all that the topology states."));
    Ok(())
}
