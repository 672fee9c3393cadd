//! The trait that each resource implements, and one attempt to reconcile it.

use std::collections::HashSet;
use std::time::Duration;

use super::diff::Diff;
use crate::base::difference::{Change, Difference};
use crate::base::error::Error;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepError, StepResult, wait_for};
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;

/// The choices in which `up`, `apply` and `verify` differ.
#[derive(Clone, Copy, Debug, Default)]
#[allow(clippy::struct_excessive_bools, reason = "each is a choice of its own")]
pub(in crate::cluster) struct Policy {
    /// Whether to restore a taint that is gone, which a controller may have removed on purpose.
    pub restores_taints: bool,
    /// Whether the topology is known to be the cluster's whole one, so that a label which it lacks was dropped.
    pub is_whole_topology: bool,
    /// Whether the labels and taints follow a resize, which shows the topology to be the cluster's whole one.
    pub is_resizing: bool,
    /// Whether the cluster has just been created, and so has nothing of ours yet.
    pub is_new_cluster: bool,
    /// Whether the `run` and `exec` steps that have already run are to run again.
    pub reruns_programs: bool,
    /// How long a program that waits by itself, such as Helm, may do so.
    pub timeout: Duration,
}

/// One thing that a topology asks of a cluster, such as its labels, its images or a step of `setup`.
///
/// No method waits. One that needs time returns [`StepError::Pending`], and the resource is observed again.
pub(in crate::cluster) trait Resource: Sync {
    /// What [`Resource::observe`] finds.
    type State;
    /// What [`Resource::apply`] is to do.
    type Action;
    /// Whether [`Resource::apply`] may change the cluster's objects, and not only its nodes or the engine.
    const WRITES_OBJECTS: bool = true;

    fn step(&self) -> Step;

    /// Reads the real state, and changes nothing.
    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State>;

    /// Compares the state with the plan. It is a pure function.
    fn diff(&self, plan: &Plan, state: Self::State) -> Diff<Self::Action>;

    /// Does what the diff asks. A resource that can only be compared has no action, and leaves this out.
    fn apply(
        &mut self,
        _: Self::Action,
        _: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        Ok(())
    }

    /// Adds what the resource knows to the error with which it failed.
    fn explain(&self, error: Error, _: &ClusterHandle<'_>) -> Error {
        error
    }
}

/// A [`Resource`] without its own types, so that all fit in one list.
pub(in crate::cluster) trait AnyResource: Sync {
    fn step(&self) -> Step;
    /// Observes and diffs.
    fn preview(&self, cluster: &ClusterHandle<'_>) -> StepResult<Diff>;
    /// Observes, diffs and applies, once.
    fn attempt(
        &mut self,
        cluster: &ClusterHandle<'_>,
        changes: &mut Changes,
        reporter: &mut Reporter<'_>,
    ) -> StepResult;
    fn explain(&self, error: Error, cluster: &ClusterHandle<'_>) -> Error;
}

impl<R: Resource> AnyResource for R {
    fn step(&self) -> Step {
        Resource::step(self)
    }

    fn preview(&self, cluster: &ClusterHandle<'_>) -> StepResult<Diff> {
        Ok(self.diff(cluster.plan, self.observe(cluster)?).erased())
    }

    fn attempt(
        &mut self,
        cluster: &ClusterHandle<'_>,
        changes: &mut Changes,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        let mut diff = self.diff(cluster.plan, self.observe(cluster)?);
        diff.report_remarks(reporter);
        if let Some(error) = diff.refusal {
            return Err(error.into());
        }
        if !diff.changes.is_empty() {
            reporter.begin();
        }
        // A step of `setup` is one change, however a later attempt describes it.
        if changes.seen.is_empty() || !Resource::step(self).is_users {
            changes.expect(diff.changes);
        }
        let Some(action) = diff.action else {
            wait_for(diff.pending)?;
            changes.report(reporter);
            return Ok(());
        };
        if Self::WRITES_OBJECTS {
            cluster.note_write();
        }
        let outcome = self.apply(action, cluster, reporter);
        cluster.refresh();
        if matches!(outcome, Ok(()) | Err(StepError::Pending(_))) {
            changes.report(reporter);
        }
        outcome
    }

    fn explain(&self, error: Error, cluster: &ClusterHandle<'_>) -> Error {
        Resource::explain(self, error, cluster)
    }
}

/// The changes of one resource over all its attempts. Each is reported once, after it is made.
#[derive(Default)]
pub(in crate::cluster) struct Changes {
    seen: HashSet<String>,
    unreported: Vec<Difference>,
}

impl Changes {
    fn expect(&mut self, changes: Vec<Difference>) {
        for difference in changes {
            if self.seen.insert(
                Change {
                    difference: difference.clone(),
                }
                .to_string(),
            ) {
                self.unreported.push(difference);
            }
        }
    }

    fn report(&mut self, reporter: &mut Reporter<'_>) {
        for difference in self.unreported.drain(..) {
            reporter.changed(difference);
        }
    }

    /// After a failure, reports those of several changes that a new look shows to have been made all the same.
    pub(super) fn report_those_made(
        &mut self,
        resource: &dyn AnyResource,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) {
        if self.unreported.len() < 2 || resource.step().is_users {
            return;
        }
        if let Ok(now) = resource.preview(cluster)
            && now.refusal.is_none()
        {
            self.unreported
                .retain(|difference| !now.changes.contains(difference));
            self.report(reporter);
        }
    }
}
