use anyhow::Result;
use kind_config::{ApplyOptions, Plan};

use crate::changes::ChangePrinter;
use crate::shared::{Input, for_each_cluster};
use crate::{output, start};

#[derive(clap::Args)]
pub struct Args {
    /// Print the changes without making them
    #[arg(long)]
    dry_run: bool,

    /// Restore the topology's taints too, which a controller may have removed on purpose
    #[arg(long)]
    taints: bool,

    /// Also run the `run` and `exec` steps that have already run
    #[arg(long)]
    rerun: bool,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let clusters = args.input.compile_for_clusters()?;
    let mut options = ApplyOptions::default();
    options.dry_run = args.dry_run;
    options.taints = args.taints;
    options.rerun = args.rerun;
    options.interrupt = Some(crate::interrupt::flag()?);

    for_each_cluster(&clusters, |key, plan| apply(key, plan, &options))?;
    let plans: Vec<&Plan> = clusters.iter().map(|(_, each)| each.plan()).collect();
    let mut printer = ChangePrinter::new(None);
    kind_config::apply_shared_setup(&plans, &options, |progress| printer.show(progress))
        .map_err(start::without_the_dump)?;
    printer.finish().map(drop)
}

fn apply(key: Option<&str>, plan: &Plan, options: &ApplyOptions) -> Result<()> {
    let mut printer = ChangePrinter::new(key);
    kind_config::apply_with(plan, options, |progress| printer.show(progress))
        .map_err(start::without_the_dump)?;
    if !printer.finish()? {
        output::note_of(
            key,
            &format!("Nothing was changed in cluster \"{}\".", plan.name),
        );
    } else if options.dry_run {
        output::note_of(key, "This was a dry run: nothing was written.");
    }
    Ok(())
}
