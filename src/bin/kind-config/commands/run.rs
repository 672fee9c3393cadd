use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};
use kind_config::{Started, UpOptions};

use crate::shared::{Format, Input};
use crate::start::StartFlags;
use crate::{child, output, start};

#[derive(clap::Args)]
#[command(
    mut_arg("kubeconfig", |flag| flag.help("The kubeconfig that gets the cluster's context [default: a temporary one]")),
    mut_arg("reset", |flag| flag.help("Reset an existing cluster, or else create one, and keep it for the next run")),
    mut_arg("logs", |flag| flag.help("Save `kind export logs` in this folder if the cluster or the command fails"))
)]
pub struct Args {
    #[command(flatten)]
    start: StartFlags,

    #[command(flatten)]
    input: Input,

    /// The program to run, and its arguments
    #[arg(last = true, required = true, help_heading = None)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let topology = args.input.topology()?;
    let mut options = args.start.options()?;
    let program = args.command.first().context("name a command after `--`")?;
    let may_be_made = || {
        let runs = |topology: kind_config::Topology| {
            topology.compile().is_ok_and(|compiled| {
                compiled
                    .plan()
                    .steps
                    .iter()
                    .any(|step| ["run", "sharedSetup"].contains(&step.kind))
            })
        };
        topology
            .each_cluster()
            .into_iter()
            .any(|(_, topology)| runs(topology))
    };
    if which::which(program).is_err() && !may_be_made() {
        child::require(program)?;
    }

    let mut folder = tempfile::Builder::new()
        .prefix("kind-config-")
        .tempdir()
        .context("cannot make a temporary folder")?;
    options
        .kubeconfig
        .get_or_insert_with(|| folder.path().join("kubeconfig"));
    let display = args.start.display(&options);
    let mut of_command = Ok(());
    let of_clusters = kind_config::run(
        &topology,
        &options,
        |key, progress| display.show(key, progress),
        |all| {
            start::announce(all, display.end());
            of_command = run_command(
                &args.command,
                all,
                &options,
                args.start.output,
                folder.path(),
            );
            of_command.is_ok()
        },
    );
    display.end();
    // The command's status says more than a failure to clean up, which has been told.
    let outcome =
        of_command.and(of_clusters.map_err(|error| start::without_the_dump(error).into()));
    if let Some(kubeconfig) = options.kubeconfig.filter(|path| {
        outcome.is_err() && options.retain && path.starts_with(&folder) && path.exists()
    }) {
        folder.disable_cleanup(true);
        output::note(format!("Its kubeconfig is {}", kubeconfig.display()));
    }
    outcome
}

fn run_command(
    words: &[OsString],
    all: &[Started],
    options: &UpOptions,
    format: Format,
    folder: &Path,
) -> Result<()> {
    let ([program, arguments @ ..], [first, ..]) = (words, all) else {
        return Ok(());
    };
    let (json, path) = (start::json(all)?, folder.join("cluster.json"));
    for (path, text) in [
        (&path, format!("{json:#}\n")),
        (&folder.join("arguments"), own_arguments()),
    ] {
        std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if format == Format::Json {
        output::print_json(&json)?;
    }
    let mut command = child::command(program);
    command
        .args(arguments)
        .env("KUBECONFIG", &first.kubeconfig)
        .env("KIND_CLUSTER_NAME", &first.plan.name)
        .env("KIND_CONFIG_CLUSTER", path);
    child::run(&mut command, &options.interrupt.clone().unwrap_or_default())
}

/// Returns the working folder and the arguments of `run`, with which the pytest plugin resets the cluster.
fn own_arguments() -> String {
    let mut words = vec![std::env::current_dir().unwrap_or_default().into_os_string()];
    words.extend(std::env::args_os().skip(2).take_while(|word| word != "--"));
    let mut text = String::new();
    for word in words {
        text.push_str(&word.to_string_lossy());
        text.push('\0');
    }
    text
}
