use anyhow::Result;
use kind_config::{ApplyOptions, Progress};

use crate::output;
use crate::shared::Input;

#[derive(clap::Args)]
pub struct Args {
    /// Print the changes without making them
    #[arg(long)]
    dry_run: bool,

    /// Restore every stated taint too, which a controller may have removed on purpose
    #[arg(long)]
    taints: bool,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let clusters = args.input.compile_for_clusters()?;
    let mut options = ApplyOptions::default();
    options.dry_run = args.dry_run;
    options.taints = args.taints;
    options.interrupt = Some(crate::interrupt::flag()?);

    clusters
        .iter()
        .try_for_each(|(_, compiled)| apply(compiled, &options))
}

fn apply(compiled: &kind_config::Compiled, options: &ApplyOptions) -> Result<()> {
    let mut printed = Vec::new();
    kind_config::apply_with(compiled.plan(), options, |progress| match progress {
        Progress::Changed(change) => printed.push(output::print(format_args!("{change}\n"))),
        other => output::progress(other),
    })?;
    if printed.is_empty() {
        output::note(format!(
            "Nothing was changed in cluster \"{}\".",
            compiled.plan().name
        ));
    } else if options.dry_run {
        output::note("This was a dry run: nothing was written.");
    }
    printed.into_iter().collect()
}
