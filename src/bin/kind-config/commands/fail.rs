use std::ffi::OsString;
use std::sync::atomic::Ordering;

use anyhow::{Result, bail};
use clap::{ArgGroup, ValueEnum};
use kind_config::{FailureMode, NodeSelector};

use crate::existing::Existing;
use crate::output::Failure;
use crate::progress::ProgressDisplay;
use crate::shared::Format;
use crate::{child, output};

#[derive(clap::Args)]
#[command(group(ArgGroup::new("which").required(true).multiple(true)))]
pub struct Args {
    /// A node, by its name or its container's; repeat any of these four flags for several
    #[arg(long, value_name = "NAME", group = "which")]
    node: Vec<String>,

    /// The nodes of a pool
    #[arg(long, value_name = "NAME", group = "which")]
    pool: Vec<String>,

    /// The nodes of a zone
    #[arg(long, value_name = "NAME", group = "which")]
    zone: Vec<String>,

    /// The nodes that match a label selector, such as disk=ssd
    #[arg(short = 'l', long, value_name = "SELECTOR", group = "which")]
    selector: Vec<String>,

    /// How the nodes fail
    #[arg(long, default_value = "partition")]
    mode: Mode,

    /// With json, print the nodes that were made to fail
    #[arg(short, long, value_name = "FORMAT", default_value = "human")]
    output: Format,

    #[command(flatten)]
    existing: Existing,

    /// A program to run while the nodes are down; they are recovered when it ends
    #[arg(last = true, help_heading = None)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Cut them off from all other nodes, but not from each other
    Partition,
    /// Kill their containers
    Kill,
    /// Freeze their containers
    Pause,
    /// Stop their kubelets, and leave their pods running
    Kubelet,
}

impl Args {
    fn selector(&self) -> NodeSelector {
        let mut selector = NodeSelector::new();
        for name in &self.node {
            selector = selector.node(name);
        }
        for name in &self.pool {
            selector = selector.pool(name);
        }
        for name in &self.zone {
            selector = selector.zone(name);
        }
        for text in &self.selector {
            selector = selector.labels(text);
        }
        selector
    }
}

pub fn run(args: Args) -> Result<()> {
    let mode = match args.mode {
        Mode::Partition => FailureMode::Partition,
        Mode::Kill => FailureMode::Kill,
        Mode::Pause => FailureMode::Pause,
        Mode::Kubelet => FailureMode::Kubelet,
    };
    let (selector, interrupt) = (args.selector(), crate::interrupt::flag()?);
    if args.command.is_empty() && args.existing.names_a_program() {
        output::note("To run a program during the failure, put `--` before it.");
    }
    let [cluster] = &args.existing.clusters(&interrupt)?[..] else {
        bail!(Failure::Usage(
            "the topology has several clusters; choose one with --cluster".into()
        ));
    };
    if let Some(program) = args.command.first() {
        child::require(program)?;
    }

    let display = ProgressDisplay::new(false);
    let outage = cluster.fail(&selector, mode, |progress| display.show(None, progress));
    let (took, outage) = (display.end(), outage?);
    if args.output == Format::Json {
        output::print_json(&outage.nodes())?;
    }
    let [program, arguments @ ..] = &args.command[..] else {
        outage.keep();
        output::note(format!(
            "The nodes stay down until `kind-config recover` ({took:.1} s)"
        ));
        return Ok(());
    };

    let of_command = child::run(child::command(program).args(arguments), &interrupt);
    // That Ctrl-C was for the command. Another ends the wait for the nodes.
    interrupt.store(false, Ordering::Relaxed);
    if outage.nodes().is_empty() {
        return of_command;
    }
    let display = ProgressDisplay::new(false);
    let of_recovery = outage.recover(|progress| display.show(None, progress));
    let took = display.end();
    match (&of_command, of_recovery) {
        (_, Ok(())) => output::note(format!("The nodes have recovered ({took:.1} s)")),
        (Ok(()), Err(error)) => return Err(error.into()),
        // The command's status says more.
        (Err(_), Err(error)) => output::error(&error.to_string()),
    }
    of_command
}
