//! The steps that a cluster has had, and that its topology no longer has. What they did cannot be undone.

use super::journal::{Journal, Keys};
use crate::base::diagnostic::listed;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;

pub(super) struct RemovedSteps {
    pub keys: Keys,
    pub policy: Policy,
}

impl Resource for RemovedSteps {
    type State = Journal;
    type Action = Journal;

    fn step(&self) -> Step {
        Step::silent("setup")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Journal> {
        Ok(Journal::read(cluster, &self.keys)?)
    }

    fn diff(&self, _: &Plan, mut journal: Journal) -> Diff<Journal> {
        let mut diff = Diff::default();
        // With as many steps as before, one was only edited.
        if journal.steps.len() <= self.keys.len() {
            return diff;
        }
        let removed = journal
            .steps
            .iter()
            .filter(|(key, _)| !self.keys.contains(key));
        let titles = listed(removed.map(|(_, step)| format!("`{}`", step.title)));
        let text =
            format!("the topology no longer has {titles}, whose work stays until `up --recreate`");
        if self.policy.is_whole_topology {
            diff.warnings.push(text);
            journal.steps.retain(|key, _| self.keys.contains(key));
            diff.action = Some(journal);
        } else {
            diff.notes.push(text);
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
