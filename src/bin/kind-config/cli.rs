//! The commands and their help.

use std::sync::LazyLock;

use anyhow::Result;
use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    apply, check, completions, down, explain, fail, generate, import, init, list, load, patches,
    plan, recover, reset, run, start, stop, up, verify,
};

static LONG_VERSION: LazyLock<String> = LazyLock::new(|| {
    let (kind, kubernetes) = kind_config::known_releases();
    format!(
        "{} (knows kind up to v{kind} and Kubernetes up to v{kubernetes})",
        env!("CARGO_PKG_VERSION")
    )
});

/// Turns a short description of a cluster into a correct kind config
#[derive(Parser)]
#[command(
    name = "kind-config",
    version = LONG_VERSION.as_str(),
    max_term_width = 100,
    after_help = "Example:\n  kind-config generate topology.yaml | kind create cluster --config -\n  \
        kind-config init && kind-config run -- make e2e    # a cluster for one command\n  \
        kind-config check --fix .                          # fix a repository's kind configs\n\n\
        Exit status: 0 done, 1 bad input or a cluster that differs, 2 wrong usage,\n\
        3 a missing program, a failure of kind or kubectl, or an unwritable file, 130 interrupted."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the kind config, or the Cluster API manifests, for a topology
    #[command(
        after_help = "Example:\n  kind-config generate topology.yaml | kind create cluster --config -\n  kind-config generate topology.yaml --format cluster-api | kubectl apply -f -"
    )]
    Generate(generate::Args),

    /// Show each node as it will be, for a topology or a kind config
    #[command(
        after_help = "Example:\n  kind-config plan topology.yaml -o json | jq .pools.gpu.nodeSelector"
    )]
    Plan(plan::Args),

    /// Print each node's kubeadm Init or Join patch
    #[command(
        after_help = "Example:\n  kind-config patches topology.yaml --kubeadm-api v1beta4 --node kind-worker"
    )]
    Patches(patches::Args),

    /// Report every problem in topologies or hand-written kind configs, and fix them
    #[command(
        after_help = "Example:\n  kind-config check --strict --kind-version 0.31.0 hack/kind-*.yaml\n  kind-config check --fix ."
    )]
    Check(check::Args),

    /// Turn a kind config into a topology with the same effect
    #[command(after_help = "Example:\n  kind-config import kind.yaml --repair --out topology.yaml")]
    Import(import::Args),

    /// Create a cluster, set it up, wait for its nodes and verify it
    #[command(
        after_help = "Example:\n  kind-config up topology.yaml --reuse --kubeconfig ./kubeconfig -- --verbosity 1"
    )]
    Up(up::Args),

    /// Start a cluster, run a command against it, and delete it
    #[command(
        after_help = "Example:\n  kind-config run -- go test ./e2e/...\n  kind-config run --reset -- make e2e"
    )]
    Run(run::Args),

    /// Undo all that has happened to a cluster's objects since `up`, in seconds
    #[command(
        after_help = "Example:\n  kind-config reset\n  helm install app ./chart --wait && kind-config reset --save"
    )]
    Reset(reset::Args),

    /// Load images into a running cluster's nodes, and restart the workloads that use them
    #[command(after_help = "Example:\n  kind-config load app:dev --pool workers")]
    Load(load::Args),

    /// Make nodes fail, by name, pool, zone or label
    #[command(
        after_help = "Example:\n  kind-config fail --zone a -- make test-outage\n  kind-config fail --pool db --mode kill"
    )]
    Fail(fail::Args),

    /// Undo every failure, and wait until the nodes are Ready
    #[command(after_help = "Example:\n  kind-config recover --name e2e")]
    Recover(recover::Args),

    /// Stop a cluster's containers, and keep them for `start`
    #[command(after_help = "Example:\n  kind-config stop --name e2e")]
    Stop(stop::Args),

    /// Bring a cluster back after `stop` or a restart of the engine
    #[command(after_help = "Example:\n  kind-config start --name e2e")]
    Start(start::Args),

    /// Delete a cluster, if it exists
    #[command(
        after_help = "Example:\n  kind-config down --name e2e\n  kind-config down --orphans --prune"
    )]
    Down(down::Args),

    /// Show every kind cluster, and which ones a killed test left behind
    #[command(after_help = "Example:\n  kind-config list -o json")]
    List(list::Args),

    /// Apply a topology's pools, labels, taints, images and setup steps to a running cluster
    #[command(after_help = "Example:\n  kind-config apply topology.yaml --dry-run")]
    Apply(apply::Args),

    /// Report how a running cluster differs from its topology
    #[command(after_help = "Example:\n  kind-config verify topology.yaml -o json")]
    Verify(verify::Args),

    /// Write a starter topology
    #[command(after_help = "Example:\n  kind-config init && kind-config up")]
    Init(init::Args),

    /// Explain the cause of a diagnostic and how to fix it, or list the codes
    #[command(after_help = "Example:\n  kind-config explain init-patch-on-joining-node")]
    Explain(explain::Args),

    /// Print the JSON Schema of a topology, for editors
    #[command(after_help = "Example:\n  kind-config schema > topology.schema.json")]
    Schema,

    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(kind-config completions bash)")]
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Generate(args) => generate::run(args),
            Self::Plan(args) => plan::run(args),
            Self::Patches(args) => patches::run(args),
            Self::Check(args) => check::run(&args),
            Self::Import(args) => import::run(args),
            Self::Up(args) => up::run(args),
            Self::Run(args) => run::run(args),
            Self::Reset(args) => reset::run(args),
            Self::Load(args) => load::run(args),
            Self::Fail(args) => fail::run(args),
            Self::Recover(args) => recover::run(args),
            Self::Stop(args) => stop::run(args),
            Self::Start(args) => start::run(args),
            Self::Down(args) => down::run(args),
            Self::List(args) => list::run(&args),
            Self::Apply(args) => apply::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Init(args) => init::run(&args),
            Self::Explain(args) => explain::run(&args),
            Self::Schema => crate::output::print(kind_config::schema()),
            Self::Completions(args) => completions::run(&args, Cli::command()),
        }
    }
}

/// Parses the command line, and exits on wrong usage. A word from kind or kubectl, such as
/// `create`, gets our own tip instead of clap's nearest spelling.
pub fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|mut error| {
        let typed = error
            .get(ContextKind::InvalidSubcommand)
            .or(error.get(ContextKind::InvalidArg));
        if let Some(tip) = typed.and_then(|typed| tip(&typed.to_string())) {
            for kind in [
                ContextKind::SuggestedSubcommand,
                ContextKind::SuggestedArg,
                ContextKind::Usage,
            ] {
                error.remove(kind);
            }
            error.insert(
                ContextKind::Suggested,
                ContextValue::StyledStrs(vec![StyledStr::from(tip)]),
            );
        }
        error.exit()
    })
}

fn tip(typed: &str) -> Option<&'static str> {
    Some(match typed {
        "create" => "`kind-config up` creates a cluster",
        "delete" | "destroy" | "rm" => "`kind-config down` deletes a cluster",
        "scale" | "resize" => "change a pool's `count`, and run `kind-config up --reuse`",
        "get" | "ls" | "ps" => "`kind-config list` shows the clusters",
        "validate" | "lint" => "`kind-config check` finds the problems of a file",
        "fix" => "`kind-config check --fix` fixes files",
        "--config" | "--file" | "-f" => {
            "name the file with no flag; `kind-config import` makes a topology of a kind config"
        }
        _ => return None,
    })
}
