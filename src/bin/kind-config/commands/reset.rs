use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueHint;
use kind_config::UpOptions;

use crate::progress::ProgressDisplay;
use crate::shared::{Format, Input};
use crate::{output, start};

#[derive(clap::Args)]
pub struct Args {
    /// Take the cluster's present state as its baseline, and change nothing in it
    #[arg(long, conflicts_with_all = ["kubeconfig", "kubeconfig_server", "output"])]
    save: bool,

    /// The kubeconfig that gets the cluster's context [default: as kind chooses]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,

    /// How long each wait may take, such as 90s
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = start::duration)]
    timeout: Duration,

    /// With json, print what `up` does
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,

    /// The API server's address in the kubeconfig: the host's port, or the container's address
    #[arg(long, value_name = "WHICH", default_value = "host")]
    kubeconfig_server: start::Server,

    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let topology = args.input.topology()?;
    let mut options = UpOptions::default();
    options.kubeconfig = args.kubeconfig;
    options.timeout = args.timeout;
    options.kubeconfig_server = args.kubeconfig_server.into();
    options.interrupt = Some(crate::interrupt::flag()?);
    let display = ProgressDisplay::new(false);
    if args.save {
        let outcome = kind_config::save_baseline(&topology, &options, |key, progress| {
            display.show(key, progress);
        });
        display.end();
        return Ok(outcome?);
    }
    let outcome = kind_config::reset(&topology, &options, |key, progress| {
        display.show(key, progress);
    });
    let took = display.end();
    let all = outcome.map_err(start::without_the_dump)?;
    if args.output == Format::Json {
        output::print_json(&start::json(&all)?)?;
    }
    start::announce(&all, took);
    Ok(())
}
