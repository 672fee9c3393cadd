use std::ffi::OsString;

use anyhow::Result;

use crate::{
    output,
    shared::{Format, Input},
    start,
    start::StartFlags,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    start: StartFlags,

    #[command(flatten)]
    input: Input,

    /// More arguments for `kind create cluster`
    #[arg(last = true, help_heading = None)]
    kind_args: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let topology = args.input.topology()?;
    let mut options = args.start.options()?;
    options.kind_args = args.kind_args;
    let steps = args.start.steps(&options);
    let outcome = kind_config::up_all(&topology, &options, |key, progress| steps.show(key, progress));
    let took = steps.end();
    let all = outcome.map_err(start::without_the_dump)?;
    if args.start.output == Format::Json
        && let Err(error) = start::json(&all).and_then(|json| output::print_json(&json))
    {
        // A caller who gets no answer does not know that there is a cluster to delete.
        for started in all.iter().filter(|started| !started.reused && !options.retains()) {
            output::note(format!("Deleting the unreported cluster \"{}\"", started.plan.name));
            kind_config::down(&started.plan.name, options.kubeconfig.as_deref())?;
        }
        return Err(error);
    }
    start::announce(&all, took);
    Ok(())
}
