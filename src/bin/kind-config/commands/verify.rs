use anyhow::{Result, bail};
use kind_config::{Difference, Inspection};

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
    let Inspection { differences, compared, notes, .. } =
        kind_config::inspect(compiled.plan(), Some(&*shared::interrupt_flag()?))?;
    for note in notes {
        output::note(format!("note: {note}"));
    }
    output::note(format!("Compared: {}.", compared.join(", ")));
    match args.output {
        Format::Human => differences.iter().try_for_each(|difference| output::print(format_args!("{difference}\n")))?,
        Format::Json => output::print_json(&differences)?,
    }
    if !differences.is_empty() {
        output::error(&format!("the cluster {name} differs from the topology; {}", Difference::advice(&differences)));
        bail!(Failure::Reported);
    }
    output::note(format!("Cluster \"{name}\" agrees with the topology in these."));
    Ok(())
}
