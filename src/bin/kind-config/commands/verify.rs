use anyhow::{Result, bail};
use kind_config::{Difference, Inspection};

use crate::output;
use crate::output::Failure;
use crate::shared::{Format, Input, for_each_cluster};

#[derive(clap::Args)]
pub struct Args {
    /// Print a line for each difference, or a JSON list of them
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let interrupt = crate::interrupt::flag()?;
    let clusters = args.input.compile_for_clusters()?;
    let mut all = Vec::new();
    for_each_cluster(&clusters, |key, plan| {
        let inspection = kind_config::inspect(plan, Some(&interrupt))?;
        print(key, &plan.name, &inspection, args.output)?;
        all.push((key.map(String::from), inspection.differences));
        Ok(())
    })?;
    if args.output == Format::Json {
        output::print_json(&output::clusters_json(&all)?)?;
    }
    if all.iter().any(|(_, differences)| !differences.is_empty()) {
        bail!(Failure::Reported);
    }
    Ok(())
}

fn print(key: Option<&str>, name: &str, inspection: &Inspection, format: Format) -> Result<()> {
    for note in &inspection.notes {
        output::note_of(key, &format!("note: {note}"));
    }
    output::note_of(
        key,
        &format!("Compared: {}.", inspection.compared.join(", ")),
    );
    if format == Format::Human {
        for difference in &inspection.differences {
            output::print_of(key, difference)?;
        }
    }
    if inspection.differences.is_empty() {
        output::note_of(
            key,
            &format!("Cluster \"{name}\" agrees with the topology in all that was compared."),
        );
    } else {
        let advice = Difference::advice(&inspection.differences);
        output::error_of(
            key,
            &format!("the cluster {name} differs from the topology; {advice}"),
        );
    }
    Ok(())
}
