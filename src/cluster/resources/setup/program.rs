//! A `run` or an `exec` step, which runs again only if its text or its files have changed.

use super::command::{StepCommand, Surroundings};
use super::entry::Entry;
use super::inputs::{Inputs, arguments_hash};
use super::journal::{FileHashes, Finished, Journal};
use crate::base::diagnostic::{listed, quoted};
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::cluster::up::Started;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::SetupAction;

pub(super) struct ProgramStep {
    entry: Entry,
    policy: Policy,
    /// The journal to save, once the program has run. Another attempt then only saves it.
    unsaved: Option<Journal>,
    /// The added containers that it has just run in, and that do not know it yet.
    unmarked: Vec<String>,
}

pub(super) struct Observed {
    journal: Journal,
    files: FileHashes,
    unmatched_inputs: Vec<String>,
    lacking_nodes: Vec<String>,
}

pub(super) enum Action {
    /// Runs the program, and has the later ones run again.
    Run(Journal, FileHashes, Vec<String>),
    /// Runs the program in these containers, which have joined since it ran.
    CatchUp(Vec<String>),
    /// Runs the program of an `always` step once more, which is no new work for the later ones to build on.
    Repeat,
    Record(Journal),
}

impl ProgramStep {
    pub fn new(entry: Entry, policy: Policy) -> Self {
        Self {
            entry,
            policy,
            unsaved: None,
            unmarked: Vec::new(),
        }
    }

    fn instance(&self) -> Option<&String> {
        Some(&self.entry.steps.clusters.as_ref()?.instance)
    }

    fn finished(&self, files: FileHashes) -> Finished {
        Finished {
            files: Some(files),
            clusters: self.instance().cloned(),
            ..Finished::new(&self.entry.step)
        }
    }

    fn run(
        &self,
        only: Option<&[String]>,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        let surroundings = |reporter: &Reporter<'_>| {
            if let Some(all) = &self.entry.steps.clusters {
                return Ok(all.surroundings.clone());
            }
            let kubeconfig = cluster.kubectl.credentials().unwrap_or_default();
            let path = cluster
                .kubectl
                .private_file("step-kubeconfig", &kubeconfig)?;
            let mut started = Started::observe(cluster, path, reporter.summary)?;
            started.reused = !self.policy.is_new_cluster;
            Ok(Surroundings::new(
                kubeconfig,
                &started,
                vec![cluster.plan.name.clone()],
            ))
        };
        StepCommand {
            step: &self.entry.step,
            cluster,
            timeout: None,
            needs_addresses: true,
            only,
        }
        .run(surroundings, reporter)
    }
}

impl Resource for ProgramStep {
    type State = Observed;
    type Action = Action;
    // Saving the journal counts as a write. An `always` step saves none, so a reset keeps its baseline.
    const WRITES_OBJECTS: bool = false;

    fn step(&self) -> Step {
        self.entry.as_step()
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Observed> {
        let inputs = Inputs::read(&self.entry.step);
        Ok(Observed {
            journal: self.entry.journal(cluster)?,
            files: FileHashes {
                inputs: inputs.hash,
                arguments: arguments_hash(&self.entry.step, cluster.plan),
            },
            unmatched_inputs: inputs.unmatched,
            lacking_nodes: self.entry.lacking_nodes(cluster)?,
        })
    }

    fn diff(&self, _: &Plan, observed: Observed) -> Diff<Action> {
        let Observed {
            mut journal,
            files,
            unmatched_inputs,
            lacking_nodes,
        } = observed;
        let (mut diff, title) = (Diff::comparing("the steps"), self.entry.title());
        if let Some(unsaved) = &self.unsaved {
            diff.action = Some(Action::Record(unsaved.clone()));
            return diff;
        }
        for pattern in unmatched_inputs {
            diff.warnings.push(format!(
                "{}: the input {} matches no file",
                self.entry.step.place,
                quoted(&pattern)
            ));
        }
        let still_counts = |finished: &&Finished| {
            !self.policy.reruns_programs
                && self
                    .instance()
                    .is_none_or(|now| finished.clusters.as_ref() == Some(now))
        };
        let finished = self.entry.finished(&journal).filter(still_counts);
        let task = match finished.map(|finished| &finished.files) {
            None => title,
            Some(Some(before)) if before.inputs != files.inputs => {
                format!("{title} (its inputs have changed)")
            }
            Some(Some(before))
                if before.arguments != files.arguments && !self.entry.step.always =>
            {
                format!("{title} (a file that it names has changed)")
            }
            Some(_) if self.entry.step.always => {
                diff.changes.push(Difference::Step { description: title });
                diff.action = Some(Action::Repeat);
                return diff;
            }
            Some(_) if !lacking_nodes.is_empty() => {
                diff.add_task(&format!("{title} (in {})", listed(&lacking_nodes)));
                diff.action = Some(Action::CatchUp(lacking_nodes));
                return diff;
            }
            Some(before) => {
                // An earlier release recorded no files.
                if before.is_none() {
                    self.entry.record(&mut journal, self.finished(files));
                    diff.action = Some(Action::Record(journal));
                }
                diff.already_ran = Some(title);
                return diff;
            }
        };
        diff.add_task(&task);
        diff.reruns_later_steps = true;
        diff.action = Some(Action::Run(journal, files, lacking_nodes));
        diff
    }

    fn apply(
        &mut self,
        action: Action,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        match action {
            Action::Repeat => return self.run(None, cluster, reporter),
            Action::Record(journal) => self.unsaved = Some(journal),
            Action::CatchUp(containers) => {
                if self.unmarked.is_empty() {
                    self.run(Some(&containers), cluster, reporter)?;
                }
                self.unmarked = containers;
            }
            Action::Run(mut journal, mut files, lacking_nodes) => {
                self.entry.start_anew(&mut journal, cluster)?;
                self.run(None, cluster, reporter)?;
                // An argument may name the program's own output.
                files.arguments = arguments_hash(&self.entry.step, cluster.plan);
                self.entry.record(&mut journal, self.finished(files));
                journal.has_new_work = true;
                (self.unsaved, self.unmarked) = (Some(journal), lacking_nodes);
            }
        }
        self.entry.record_in_nodes(&self.unmarked, cluster)?;
        if let Some(journal) = &self.unsaved {
            journal.save(cluster)?;
        }
        Ok(())
    }

    fn explain(&self, error: Error, _: &ClusterHandle<'_>) -> Error {
        match (error, &self.entry.step.action) {
            (Error::MissingProgram { cause, .. }, SetupAction::Run(_)) => {
                self.entry.error(&[cause.to_string()])
            }
            (
                Error::Program {
                    command, output, ..
                },
                _,
            ) if !command.starts_with("kubectl ") => self.entry.after_output(&output, Vec::new()),
            (other, _) => self.entry.explain(other),
        }
    }
}
