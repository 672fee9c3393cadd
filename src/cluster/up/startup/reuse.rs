//! The part of `up` that takes over a cluster which was there, and resets and resizes it.

use super::{Obtained, Startup};
use crate::base::error::Error;
use crate::cluster::locks::ClusterLocks;
use crate::cluster::reconcile::reconcile;
use crate::cluster::reporter::Reporter;
use crate::cluster::reset::{ReadAhead, Reset};
use crate::cluster::resize::{self, Resize};
use crate::cluster::runner::{Failure, Runner};
use crate::cluster::up::options::Existing;
use crate::cluster::up::{adopt, connect};
use crate::cluster::{resources, resume};

impl Startup<'_> {
    /// Starts the stopped nodes of a cluster that is to be reused, and checks that it is the topology's.
    pub(super) fn take_over(
        &mut self,
        mut early: ReadAhead,
        reporter: &mut Reporter<'_>,
    ) -> Result<(), Failure> {
        let resize = self.target.resize.as_ref();
        if let Some(resize) = resize {
            resize::discard_unfinished(&resize.stored.unfinished(), &mut self.runner(reporter))?;
        }
        let restarted = resume::resume(None, &mut self.runner(reporter))?;
        if !restarted.is_empty() || resize.is_some_and(Resize::is_baseline_behind) {
            early = ReadAhead::default();
        }
        self.obtained = if restarted.is_empty() {
            Obtained::Adopted
        } else {
            Obtained::Restarted(restarted)
        };
        let mut runner = self.runner(reporter);
        if !self.target.options.reset {
            return self.adopt(&mut runner);
        }
        if let Some(resize) = resize.filter(|resize| resize.is_baseline_behind()) {
            resize.update_baseline(&mut runner)?;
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
        let restarted = self.restarted();
        connect::connect(self.target.options.kubeconfig_server, runner)?;
        adopt::adopt(self.target, restarted, runner)?;
        resume::await_controllers(restarted, runner)
    }

    fn restarted(&self) -> &[String] {
        match &self.obtained {
            Obtained::Restarted(containers) => containers,
            _ => &[],
        }
    }

    /// Adds and removes workers. From here on the plan has all of the topology's nodes.
    pub(super) fn resize(&mut self, reporter: &mut Reporter<'_>) -> Result<(), Failure> {
        let model = self.target.model_for_reuse();
        let Some(resize) = &self.target.resize else {
            return resize::take_inventory(model, &mut self.runner(reporter));
        };
        self.cluster.plan = &resize.after;
        let logs = self.target.options.logs.as_deref();
        resize.apply(model, logs, &mut self.runner(reporter))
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
        // Until then the node controller would taint again each Node that the reset has restored.
        resume::await_ready(self.restarted(), &mut runner)?;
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
