//! What the resources of all steps share: a step's place in `setup` and in the journal, and its error.

use std::sync::Arc;

use super::journal::{Finished, Journal};
use super::steps::Steps;
use crate::base::diagnostic::one_line;
use crate::base::error::Error;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::runner::Step;
use crate::topology::layout::provisioning::{SetupAction, SetupStep};

/// The number of lines of a failed step's output that its error shows.
pub(super) const LAST_LINES: usize = 10;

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
            let is_manifest = matches!(step.action, SetupAction::Apply(_));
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

    /// Builds the step's error from the last of these lines.
    pub fn error(&self, lines: &[String]) -> Error {
        let last = &lines[lines.len().saturating_sub(LAST_LINES)..];
        let indented: Vec<String> = last
            .iter()
            .map(|line| format!("  {}", one_line(line)))
            .collect();
        Error::Setup {
            place: self.step.place.clone(),
            step: self.title(),
            output: indented.join("\n"),
        }
    }

    /// Gives a program's failure the step's file and line.
    pub fn explain(&self, error: Error) -> Error {
        match error {
            Error::Program { output, .. } => {
                self.error(&output.lines().map(String::from).collect::<Vec<_>>())
            }
            Error::Timeout { nodes, timeout } => {
                let lines: Vec<String> = nodes
                    .iter()
                    .map(|what| format!("after {timeout:?}, still waiting for {what}"))
                    .collect();
                self.error(&lines)
            }
            other => other,
        }
    }
}
