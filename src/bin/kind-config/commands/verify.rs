use anyhow::{Result, bail};
use kind_config::Difference;

use crate::output;
use crate::output::Failure;
use crate::shared::{Format, Input};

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
    let mut all = Vec::new();
    let mut names = Vec::new();
    for (key, compiled) in args.input.compile_for_clusters()? {
        let inspection = kind_config::inspect(compiled.plan(), Some(&interrupt))?;
        for note in inspection.notes {
            output::note_of(key.as_deref(), &format!("note: {note}"));
        }
        output::note_of(
            key.as_deref(),
            &format!("Compared: {}.", inspection.compared.join(", ")),
        );
        if args.output == Format::Human {
            for difference in &inspection.differences {
                output::print(format_args!(
                    "{}{difference}\n",
                    output::prefix(key.as_deref())
                ))?;
            }
        }
        names.push(compiled.plan().name.clone());
        all.push((key, inspection.differences));
    }
    if args.output == Format::Json {
        output::print_json(&output::clusters_json(&all)?)?;
    }
    for (name, (key, differences)) in names.iter().zip(&all) {
        if differences.is_empty() {
            output::note_of(
                key.as_deref(),
                &format!("Cluster \"{name}\" agrees with the topology in all that was compared."),
            );
        } else {
            let advice = Difference::advice(differences);
            output::error(&format!(
                "the cluster {name} differs from the topology; {advice}"
            ));
        }
    }
    if all.iter().any(|(_, differences)| !differences.is_empty()) {
        bail!(Failure::Reported);
    }
    Ok(())
}
