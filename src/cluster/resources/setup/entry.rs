//! What the resources of all steps share: a step's place in `setup` and in the journal, and its error.

use std::sync::Arc;

use super::jobs::Job;
use super::journal::{Finished, Journal};
use super::steps::Steps;
use crate::base::diagnostic::one_line;
use crate::base::error::{Error, last_lines};
use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::retry::still_waiting;
use crate::cluster::runner::Step;
use crate::topology::layout::provisioning::{SetupAction, SetupStep};

pub(super) struct Entry {
    pub index: usize,
    pub step: SetupStep,
    pub steps: Arc<Steps>,
}

impl Entry {
    pub fn title(&self) -> String {
        one_line(&self.step.title)
    }

    pub fn as_step(&self) -> Step {
        Step {
            is_users: true,
            needs_new_cluster: |_| false,
            ..Step::titled("setup", self.title())
        }
    }

    pub fn journal(&self, cluster: &ClusterHandle<'_>) -> ClientResult<Journal> {
        Journal::read(cluster, &self.steps)
    }

    pub fn finished<'j>(&self, journal: &'j Journal) -> Option<&'j Finished> {
        journal.steps.get(&self.steps.keys[self.index])
    }

    /// Returns the Jobs that this step has made, and whose image has changed since.
    pub fn outdated_jobs(
        &self,
        journal: &Journal,
        cluster: &ClusterHandle<'_>,
    ) -> ClientResult<Vec<Job>> {
        match self.finished(journal) {
            Some(finished) => Job::outdated(&finished.jobs, cluster),
            None => Ok(Vec::new()),
        }
    }

    pub fn record(&self, journal: &mut Journal, finished: Finished) {
        journal
            .steps
            .insert(self.steps.keys[self.index].clone(), finished);
    }

    /// Notes that this step is about to do new work, on which the later programs and waits may build.
    ///
    /// They are forgotten before the work begins, so that they still run if this command is killed.
    pub fn start_anew(&self, journal: &mut Journal, cluster: &ClusterHandle<'_>) -> ClientResult {
        let before = journal.clone();
        // A manifest that the topology has dropped stays on record, so that it can be named.
        journal
            .steps
            .retain(|key, finished| finished.content.is_some() && !self.steps.keys.contains(key));
        for (index, (key, step)) in self.steps.with_keys().enumerate() {
            let Some(mut finished) = before.steps.get(key).cloned() else {
                continue;
            };
            let is_manifest = matches!(step.action, SetupAction::Apply(_) | SetupAction::Helm(_));
            if index < self.index {
                finished.may_be_overridden |= is_manifest && self.step.action.is_program();
            } else if !is_manifest {
                continue;
            }
            journal.steps.insert(key.clone(), finished);
        }
        if *journal == before {
            Ok(())
        } else {
            journal.save(cluster)
        }
    }

    pub fn error(&self, lines: &[String]) -> Error {
        Error::of_step(&self.step.place, &self.step.title, lines)
    }

    /// Gives a program's failure the step's file and line.
    pub fn explain(&self, error: Error) -> Error {
        match error {
            Error::Program { output, .. } => self.error(&last_lines(&output)),
            Error::Timeout { nodes, timeout } => self.error(&still_waiting(&nodes, timeout)),
            other => other,
        }
    }

    pub fn after_output(&self, output: &str, details: Vec<String>) -> Error {
        Error::after_output(&self.step.place, &self.step.title, output, details)
    }
}
