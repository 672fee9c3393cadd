use anyhow::{Result, bail};
use kind_config::{Difference, Inspection};

use crate::output;
use crate::output::Failure;
use crate::shared::{Format, Input};

#[derive(clap::Args)]
pub struct Args {
    /// A line for each difference, or a JSON list of them
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let interrupt = crate::interrupt::flag()?;
    let mut all = Vec::new();
    let mut verdicts = Vec::new();
    for (key, compiled) in args.input.compile_for_clusters()? {
        let Inspection {
            differences,
            compared,
            notes,
            ..
        } = kind_config::inspect(compiled.plan(), Some(&interrupt))?;
        for note in notes {
            output::note(format!("note: {note}"));
        }
        output::note(format!("Compared: {}.", compared.join(", ")));
        if args.output == Format::Human {
            differences
                .iter()
                .try_for_each(|difference| output::print(format_args!("{difference}\n")))?;
        }
        verdicts.push((
            compiled.plan().name.clone(),
            (!differences.is_empty()).then(|| Difference::advice(&differences)),
        ));
        all.push((key, differences));
    }
    if args.output == Format::Json {
        output::print_json(&output::clusters_json(&all)?)?;
    }
    for (name, advice) in &verdicts {
        match advice {
            Some(advice) => output::error(&format!(
                "the cluster {name} differs from the topology; {advice}"
            )),
            None => output::note(format!(
                "Cluster \"{name}\" agrees with the topology in these."
            )),
        }
    }
    if verdicts.iter().any(|(_, advice)| advice.is_some()) {
        bail!(Failure::Reported);
    }
    Ok(())
}
