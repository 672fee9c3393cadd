//! A `run` or an `exec` step. Neither has a shell, so each argument stays one.

use super::entry::Entry;
use super::inputs::find_program;
use super::journal::{Finished, Journal};
use crate::base::error::Error;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks::HELD_VARIABLE;
use crate::cluster::progress::Progress;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::cluster::system::Program;
use crate::cluster::up::Started;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::SetupAction;
use crate::topology::placeholders;

pub(super) struct ProgramStep {
    entry: Entry,
    policy: Policy,
    /// The journal to save, once the program has run. Another attempt then only saves it.
    unsaved: Option<Journal>,
}

impl ProgramStep {
    pub fn new(entry: Entry, policy: Policy) -> Self {
        Self {
            entry,
            policy,
            unsaved: None,
        }
    }

    fn run_on_host(
        &self,
        command: &[String],
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        let (kubectl, step) = (&cluster.kubectl, &self.entry.step);
        // The program gets a copy, since it may change it.
        let kubeconfig = kubectl.private_file(
            "step-kubeconfig",
            &kubectl.credentials().unwrap_or_default(),
        )?;
        let mut started = Started::observe(cluster, kubeconfig.clone(), reporter.summary)?;
        started.reused = !self.policy.is_new_cluster;
        let description = kubectl.private_file(
            "cluster.json",
            &serde_json::to_string_pretty(&started).unwrap_or_default(),
        )?;

        let fill = |word: &String| {
            placeholders::on_host(
                word,
                &kubeconfig.to_string_lossy(),
                &description.to_string_lossy(),
            )
        };
        Program::of_user(
            cluster.executor,
            &find_program(command, step)?,
            step.folder.as_ref(),
        )
        .args(command.iter().skip(1).map(fill))
        .env("KUBECONFIG", &kubeconfig)
        .env("KIND_CLUSTER_NAME", &cluster.plan.name)
        .env("KIND_CONFIG_CLUSTER", &description)
        .env(HELD_VARIABLE, &cluster.plan.name)
        .run_with(&mut |line| {
            if let Some(line) = line {
                reporter.send(Progress::Output(line));
            }
            Ok(())
        })?;
        Ok(())
    }
}

impl Resource for ProgramStep {
    type State = Journal;
    type Action = Journal;

    fn step(&self) -> Step {
        self.entry.as_step()
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Journal> {
        Ok(self.entry.journal(cluster)?)
    }

    fn diff(&self, _: &Plan, journal: Journal) -> Diff<Journal> {
        let mut diff = Diff::comparing("the steps");
        if self.unsaved.is_none() && self.entry.finished(&journal).is_some() {
            diff.already_ran = Some(self.entry.title());
        } else {
            diff.add_task(&self.entry.title());
            diff.reruns_later_steps = true;
            diff.action = Some(journal);
        }
        diff
    }

    fn apply(
        &mut self,
        mut journal: Journal,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        if let Some(journal) = &self.unsaved {
            return Ok(journal.save(cluster)?);
        }
        self.entry.start_anew(&mut journal, cluster)?;
        match &self.entry.step.action {
            SetupAction::Exec { command, pools } => {
                run_in_nodes(command, pools.as_deref(), cluster, reporter)?;
            }
            SetupAction::Run(command) => self.run_on_host(command, cluster, reporter)?,
            SetupAction::Apply(_) | SetupAction::Wait(_) => {}
        }
        self.entry
            .record(&mut journal, Finished::new(&self.entry.step));
        journal.has_new_work = true;
        Ok(self.unsaved.insert(journal).save(cluster)?)
    }

    fn explain(&self, error: Error, _: &ClusterHandle<'_>) -> Error {
        match (error, &self.entry.step.action) {
            (Error::MissingProgram { cause, .. }, SetupAction::Run(_)) => {
                self.entry.error(&[cause.to_string()])
            }
            (other, _) => self.entry.explain(other),
        }
    }
}

fn run_in_nodes(
    command: &[String],
    pools: Option<&[String]>,
    cluster: &ClusterHandle<'_>,
    reporter: &mut Reporter<'_>,
) -> StepResult {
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
    let live = cluster.nodes()?;
    let outcomes = cluster.executor.each(&nodes, |(index, node)| {
        let found = live.iter().find(|live| live.metadata.name == node.name);
        let address = found
            .and_then(|live| live.internal_addresses().next())
            .map_or("", String::as_str);
        let pool = node.pool.as_deref().unwrap_or_default();
        let mut lines = Vec::new();
        let outcome = cluster
            .engine
            .command(&["exec"])
            .arg("--privileged")
            .flag("env", format!("NODE_NAME={}", node.name))
            .flag("env", format!("NODE_IP={address}"))
            .arg(&node.container)
            .args(
                command
                    .iter()
                    .map(|word| placeholders::on_node(word, pool, &node.name, *index, address)),
            )
            .merging_output()
            .without_timeout()
            .run_with(&mut |line| {
                lines.extend(line.map(|line| format!("{}: {line}", node.name)));
                Ok(())
            });
        (lines, outcome)
    });
    for ((_, node), (lines, mut outcome)) in nodes.iter().zip(outcomes) {
        for line in &lines {
            reporter.send(Progress::Output(line));
        }
        if let Err(Error::Program { output, .. }) = &mut outcome {
            *output = format!("{output}, in {}", node.name);
        }
        outcome?;
    }
    Ok(())
}
