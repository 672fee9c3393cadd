use std::ffi::OsString;

use anyhow::Result;
use kind_config::{DownOptions, Progress};

use crate::shared::{Format, Input};
use crate::start::StartFlags;
use crate::{output, start};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    start: StartFlags,

    /// Mark a new cluster as temporary: once this process has ended, `down --orphans` deletes the cluster
    #[arg(long, value_name = "PID")]
    owner: Option<u32>,

    /// Do what `reset` does. The pytest plugin adds this to the arguments that started a cluster.
    #[arg(long, hide = true)]
    only_reset: bool,

    /// Do what `down` does. The pytest plugin adds this too, so that `teardown` runs.
    #[arg(long, hide = true)]
    only_down: bool,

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
    options.owner = args.owner;
    let display = args.start.display(&options);
    let show = |key: Option<&str>, progress: Progress<'_>| display.show(key, progress);
    if args.only_down {
        let mut down = DownOptions::default();
        down.kubeconfig = options.kubeconfig;
        down.ignores_interrupts = true;
        return Ok(kind_config::down_all(&topology, &down, |progress| {
            show(None, progress);
        })?);
    }
    let outcome = if args.only_reset {
        kind_config::reset(&topology, &options, show)
    } else {
        kind_config::up_all(&topology, &options, show)
    };
    let took = display.end();
    let all = outcome.map_err(start::without_the_dump)?;
    if args.start.output == Format::Json
        && let Err(error) = start::json(&all).and_then(|json| output::print_json(&json))
    {
        // A caller who gets no answer does not know that there is a cluster to delete.
        for started in if options.retains() { &[] } else { &all[..] } {
            let name = &started.plan.name;
            match started.roll_back() {
                Ok(true) => output::note(format!("Deleted the unreported cluster \"{name}\".")),
                Ok(false) => {}
                Err(error) => output::warning(&format!("cluster \"{name}\" may be left: {error}")),
            }
        }
        return Err(error);
    }
    start::announce(&all, took);
    Ok(())
}
