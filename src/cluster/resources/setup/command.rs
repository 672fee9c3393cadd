//! Runs the program of a `run` or an `exec` step. Neither has a shell, so each argument stays one.

use std::time::Duration;

use super::checks::find_program;
use crate::base::error::Error;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks::HELD_VARIABLE;
use crate::cluster::progress::Progress;
use crate::cluster::reporter::Reporter;
use crate::cluster::resources::free_range;
use crate::cluster::retry::StepResult;
use crate::cluster::system::Program;
use crate::topology::layout::provisioning::{SetupAction, SetupStep};
use crate::topology::placeholders;

/// The engine keeps a program's two streams apart, and so may change the order of their lines.
const MERGING_OUTPUT: [&str; 4] = ["sh", "-c", r#"exec "$@" 2>&1"#, "sh"];

/// What a `run` step is told of its clusters.
#[derive(Clone)]
pub(in crate::cluster) struct Surroundings {
    /// The text of a kubeconfig.
    kubeconfig: String,
    /// What `up -o json` prints.
    description: String,
    /// The names of the clusters whose locks we hold.
    locked: Vec<String>,
}

impl Surroundings {
    pub fn new(
        kubeconfig: String,
        description: &impl serde::Serialize,
        locked: Vec<String>,
    ) -> Self {
        let description = serde_json::to_string_pretty(description).unwrap_or_default();
        Self {
            kubeconfig,
            description,
            locked,
        }
    }
}

/// One call to a step's program.
pub(in crate::cluster) struct StepCommand<'c> {
    pub step: &'c SetupStep,
    pub cluster: &'c ClusterHandle<'c>,
    pub timeout: Option<Duration>,
    /// Whether an `exec` step fails if the API server does not give the nodes' addresses.
    pub needs_addresses: bool,
    /// The only containers that an `exec` step is to run in, if not in all of its pools'.
    pub only: Option<&'c [String]>,
}

impl StepCommand<'_> {
    /// Runs the program. Only a `run` step calls `surroundings`.
    pub fn run(
        &self,
        surroundings: impl FnOnce(&Reporter<'_>) -> StepResult<Surroundings>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        match &self.step.action {
            SetupAction::Exec { command, pools } => {
                self.in_nodes(&self.filled(command)?, pools.as_deref(), reporter)
            }
            SetupAction::Run(command) => {
                self.on_host(&self.filled(command)?, &surroundings(reporter)?, reporter)
            }
            _ => Ok(()),
        }
    }

    fn filled(&self, command: &[String]) -> StepResult<Vec<String>> {
        let mut words = Vec::new();
        for word in command {
            words.push(free_range::fill(word, self.cluster)?);
        }
        Ok(words)
    }

    fn limited<'p>(&self, program: Program<'p>) -> Program<'p> {
        match self.timeout {
            Some(timeout) => program.timeout(timeout),
            None => program.without_timeout(),
        }
    }

    fn on_host(
        &self,
        command: &[String],
        surroundings: &Surroundings,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        let (cluster, step) = (self.cluster, self.step);
        // The program gets a copy, since it may change it.
        let kubeconfig = cluster
            .kubectl
            .private_file("step-kubeconfig", &surroundings.kubeconfig)?;
        let description = cluster
            .kubectl
            .private_file("cluster.json", &surroundings.description)?;
        let fill = |word: &String| {
            placeholders::on_host(
                word,
                &kubeconfig.to_string_lossy(),
                &description.to_string_lossy(),
            )
        };
        let program = Program::of_user(
            cluster.executor,
            &find_program(command, step)?,
            step.folder.as_ref(),
        );
        self.limited(program)
            .args(command.iter().skip(1).map(fill))
            .env("KUBECONFIG", &kubeconfig)
            .env("KIND_CLUSTER_NAME", &cluster.plan.name)
            .env("KIND_CONFIG_CLUSTER", &description)
            .env(HELD_VARIABLE, surroundings.locked.join(","))
            .run_with(&mut |line| {
                if let Some(line) = line {
                    reporter.send(Progress::Output(line));
                }
                Ok(())
            })?;
        Ok(())
    }

    fn in_nodes(
        &self,
        command: &[String],
        pools: Option<&[String]>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        let cluster = self.cluster;
        // Each node comes with its index in its pool.
        let mut nodes = Vec::new();
        for pool in cluster
            .plan
            .nodes
            .chunk_by(|one, next| one.pool == next.pool)
        {
            let name = pool[0].pool.clone().unwrap_or_default();
            if pools.is_none_or(|pools| pools.contains(&name)) {
                nodes.extend(pool.iter().enumerate());
            }
        }
        nodes.retain(|(_, node)| self.only.is_none_or(|only| only.contains(&node.container)));
        let addresses = match cluster.addresses() {
            Err(failure) if self.needs_addresses => return Err(failure.into()),
            other => other.unwrap_or_default(),
        };
        let outcomes =
            cluster.executor.each(&nodes, |(index, node)| {
                let address = addresses
                    .get(&node.name)
                    .and_then(|all| all.first())
                    .map_or("", String::as_str);
                let pool = node.pool.as_deref().unwrap_or_default();
                let mut lines = Vec::new();
                let outcome =
                    self.limited(cluster.engine.command(&["exec"]))
                        .arg("--privileged")
                        .flag("env", format!("NODE_NAME={}", node.name))
                        .flag("env", format!("NODE_IP={address}"))
                        .arg(&node.container)
                        .args(MERGING_OUTPUT)
                        .args(command.iter().map(|word| {
                            placeholders::on_node(word, pool, &node.name, *index, address)
                        }))
                        .merging_output()
                        .run_with(&mut |line| {
                            lines.extend(line.map(|line| format!("{}: {line}", node.name)));
                            Ok(())
                        });
                (lines, outcome)
            });
        let mut first_failure = Ok(());
        for ((_, node), (lines, mut outcome)) in nodes.iter().zip(outcomes) {
            for line in &lines {
                reporter.send(Progress::Output(line));
            }
            if let Err(Error::Program { output, .. }) = &mut outcome {
                *output = format!("{output}, in {}", node.name);
            }
            first_failure = first_failure.and(outcome.map(drop));
        }
        Ok(first_failure?)
    }
}
