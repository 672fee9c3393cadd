//! The steps that a cluster has had, and that its topology no longer has. What they did cannot be undone.

use std::sync::Arc;

use super::journal::Journal;
use super::steps::Steps;
use crate::base::diagnostic::listed;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;

pub(super) struct RemovedSteps {
    pub steps: Arc<Steps>,
    pub policy: Policy,
}

impl Resource for RemovedSteps {
    type State = Journal;
    type Action = Journal;

    fn step(&self) -> Step {
        Step::silent("setup")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Journal> {
        Ok(Journal::read(cluster, &self.steps)?)
    }

    fn diff(&self, _: &Plan, mut journal: Journal) -> Diff<Journal> {
        let mut new_programs = 0;
        for (key, step) in self.steps.with_keys() {
            if step.action.is_program() && !journal.steps.contains_key(key) {
                new_programs += 1;
            }
        }
        let (mut titles, mut programs) = (Vec::new(), Vec::new());
        for (key, finished) in &journal.steps {
            if self.steps.keys.contains(key) || finished.is_wait {
                continue;
            }
            let title = format!("`{}`", finished.title);
            if finished.content.is_some() {
                titles.push(title);
            } else {
                programs.push(title);
            }
        }
        // A program that gives way to a new one was only edited.
        if programs.len() > new_programs {
            titles.append(&mut programs);
        }

        let mut diff = Diff::default();
        if titles.is_empty() {
            return diff;
        }
        titles.sort();
        diff.warnings.push(format!(
            "the topology no longer has {}, whose work may stay until `up --recreate`",
            listed(titles)
        ));
        if self.policy.is_whole_topology {
            journal.steps.retain(|key, _| self.steps.keys.contains(key));
            diff.action = Some(journal);
        }
        diff
    }

    fn apply(
        &mut self,
        journal: Journal,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        Ok(journal.save(cluster)?)
    }
}
