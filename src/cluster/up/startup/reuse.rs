//! The part of `up` that takes over a cluster which was there, and resets it.

use super::{Obtained, Startup};
use crate::base::error::Error;
use crate::cluster::locks::ClusterLocks;
use crate::cluster::reconcile::reconcile;
use crate::cluster::reporter::Reporter;
use crate::cluster::reset::{ReadAhead, Reset};
use crate::cluster::resources;
use crate::cluster::runner::{Failure, Runner};
use crate::cluster::up::options::Existing;
use crate::cluster::up::{adopt, connect};

impl Startup<'_> {
    /// Starts the stopped nodes of a cluster that is to be reused, and checks that it is the topology's.
    pub(super) fn take_over(
        &mut self,
        early: ReadAhead,
        reporter: &mut Reporter<'_>,
    ) -> Result<(), Failure> {
        let restarted = connect::start_stopped(&mut self.runner(reporter))?;
        self.obtained = if restarted.is_empty() {
            Obtained::Adopted
        } else {
            Obtained::Restarted(restarted)
        };
        let mut runner = self.runner(reporter);
        if !self.target.options.reset {
            return self.adopt(&mut runner);
        }
        let reset = Reset::prepare(early, &mut runner)?;
        // A test may have broken anything that the API server would say, so the baseline's record is the judge.
        match reset.record() {
            Some(record) => adopt::check_record(self.target, Some(&record), &mut runner)?,
            None => self.adopt(&mut runner)?,
        }
        self.reset = Some(reset);
        Ok(())
    }

    fn adopt(&self, runner: &mut Runner<'_, '_>) -> Result<(), Failure> {
        let restarted = match &self.obtained {
            Obtained::Restarted(containers) => &containers[..],
            _ => &[],
        };
        connect::connect(self.target.options.kubeconfig_server, runner)?;
        adopt::adopt(self.target, restarted, runner)
    }

    /// Resets the cluster if that was asked for.
    pub(super) fn reset(&mut self, reporter: &mut Reporter<'_>) -> Result<(), Failure> {
        let Some(mut reset) = self.reset.take() else {
            return Ok(());
        };
        let mut runner = self.runner(reporter);
        // The pods that the reset makes anew should not start from an image that has since been mended.
        reconcile(&mut resources::images(self.cluster.plan), &mut runner)?;
        reset.undo(&mut runner)?;
        // Meanwhile the controllers react to what was written.
        self.adopt(&mut runner)?;
        let settled = reset.settle(&mut runner)?;
        (self.is_at_baseline, self.postponed) = (settled.is_at_baseline, settled.postponed);
        Ok(())
    }

    /// Turns `--reuse --recreate` to replacing the cluster if that would help, and otherwise returns the error.
    pub(super) fn give_up_reuse(
        &mut self,
        failure: Failure,
        locks: &ClusterLocks,
        reporter: &mut Reporter<'_>,
    ) -> Result<(), Error> {
        if self.existing != Existing::ReuseOrRecreate || !failure.needs_new_cluster {
            return Err(self.explain(failure.error, reporter));
        }
        reporter.say(&format!(
            "Cluster \"{}\" cannot be reused: {}",
            self.target.name(),
            failure.error.summary()
        ));
        self.start_over(Existing::Recreate, locks, reporter)
    }
}
