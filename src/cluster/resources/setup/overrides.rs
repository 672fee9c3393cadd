//! What later steps have done to the work of earlier ones, as when a `run` step scales an applied Deployment.
//!
//! That is how the topology wants the cluster, so it is recorded once the last step is done, and is not drift.

use std::sync::Arc;

use super::drift::Objects;
use super::helm::Installed;
use super::inputs::arguments_hash;
use super::journal::{Finished, Journal};
use super::manifest::filled;
use super::steps::Steps;
use super::wait;
use crate::cluster::clients::error::{ClientResult, ErrorKind};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::{SetupAction, SetupStep};

pub(super) struct Overrides {
    pub steps: Arc<Steps>,
}

impl Overrides {
    /// Returns the keys of the steps after this one that can change anything.
    fn keys_after(&self, index: usize) -> Vec<String> {
        let mut keys = Vec::new();
        for (key, step) in self.steps.with_keys().skip(index + 1) {
            if !matches!(step.action, SetupAction::Wait(_)) {
                keys.push(key.clone());
            }
        }
        keys
    }
}

impl Resource for Overrides {
    type State = Journal;
    type Action = Journal;

    fn step(&self) -> Step {
        Step {
            is_users: true,
            ..Step::silent("setup")
        }
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Journal> {
        Ok(Journal::read(cluster, &self.steps)?)
    }

    fn diff(&self, _: &Plan, journal: Journal) -> Diff<Journal> {
        let mut diff = Diff::default();
        if journal.has_new_work && !self.steps.keys.is_empty() {
            diff.action = Some(journal);
        }
        diff
    }

    fn apply(
        &mut self,
        mut journal: Journal,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        let steps = &self.steps.list;
        // No step comes after the last one that changes anything.
        let last = steps
            .iter()
            .rposition(|step| !matches!(step.action, SetupAction::Wait(_)));
        let earlier: Vec<_> = self.steps.with_keys().take(last.unwrap_or(0)).collect();
        let updates = cluster.executor.each(&earlier, |(key, step)| {
            let finished = journal.steps.get(*key).cloned();
            // What is not seen now would make the later programs run again after a repair.
            finished.map(|finished| {
                updated(finished.clone(), step, cluster)
                    .or_else(|_| updated(finished, step, cluster))
            })
        });
        for (index, update) in updates.into_iter().enumerate() {
            match update {
                Some(Ok(mut finished)) => {
                    finished.later_steps.clear();
                    if finished.is_superseded || !finished.overrides.is_empty() {
                        finished.later_steps = self.keys_after(index);
                    }
                    journal
                        .steps
                        .insert(self.steps.keys[index].clone(), finished);
                }
                Some(Err(failure)) if failure.kind == ErrorKind::NotRun => {
                    return Err(failure.into());
                }
                // A step that cannot be observed now keeps what is known of it.
                Some(Err(_)) | None => {}
            }
        }
        journal.has_new_work = false;
        Ok(journal.save(cluster)?)
    }
}

fn updated(
    mut finished: Finished,
    step: &SetupStep,
    cluster: &ClusterHandle<'_>,
) -> ClientResult<Finished> {
    match &step.action {
        SetupAction::Apply(manifest) => {
            finished.overrides = Objects::observe(&filled(manifest, cluster)?, cluster)?.hashes();
            finished.may_be_overridden &= !finished.overrides.is_empty();
        }
        SetupAction::Helm(release) => {
            let (installed, before) = (
                Installed::observe(release, cluster)?,
                finished.release.clone(),
            );
            finished.is_superseded = installed.is_none();
            if let Some(installed) = installed {
                installed.accept(&mut finished);
            }
            finished.may_be_overridden &=
                !finished.overrides.is_empty() || finished.release != before;
        }
        SetupAction::Wait(spec) => {
            finished.is_superseded = !wait::look(spec, &cluster.kubectl)?.has_ended();
        }
        SetupAction::Exec { .. } | SetupAction::Run(_) => {
            // A later step may write to a file that this one names.
            if let Some(files) = &mut finished.files {
                files.arguments = arguments_hash(step, cluster.plan);
            }
        }
    }
    Ok(finished)
}
