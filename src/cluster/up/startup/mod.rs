//! The stages of `up` for one cluster: it is obtained, and then reconciled.
//!
//! Every cluster of a topology ends one stage before any begins the next, so that nothing is deleted until all have
//! passed their checks.

mod reuse;

use std::path::PathBuf;
use std::time::Duration;

use super::create::{Created, Creation};
use super::logs::save_logs;
use super::options::Existing;
use super::rollback::Rollback;
use super::started::Started;
use super::target::UpTarget;
use super::{connect, export, find, generated_files};
use crate::base::error::Error;
use crate::cluster::clients::kubeconfig;
use crate::cluster::clients::pods::Workload;
use crate::cluster::deletion::ownership::Claim;
use crate::cluster::deletion::{Deletable, ExplicitName, delete};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks::ClusterLocks;
use crate::cluster::preflight::{self, Candidate};
use crate::cluster::reconcile::{Policy, reconcile, reconcile_existing};
use crate::cluster::reporter::Reporter;
use crate::cluster::reset::{self, ReadAhead, Reset};
use crate::cluster::resize::Resize;
use crate::cluster::retry::RetryPolicy;
use crate::cluster::runner::{Failure, Runner, Step};
use crate::cluster::system::{Executor, write_generated_folder};
use crate::cluster::{diagnosis, hooks, resize, resources};

/// How `up` has come by its cluster so far.
enum Obtained {
    /// There is no cluster of the name.
    Nothing,
    /// A cluster of the name is in the way, and is to be deleted.
    ToReplace,
    /// A running cluster was found, and matches the topology.
    Adopted,
    /// A cluster was found, and these containers of it, which were stopped or had been made to fail, are back.
    Restarted(Vec<String>),
    /// This run has begun to create the cluster. Only then is it ours to roll back.
    Created(Created),
}

pub(super) struct Startup<'a> {
    pub target: &'a UpTarget,
    pub cluster: ClusterHandle<'a>,
    /// The user's kubeconfig, which gets the context.
    kubeconfig: PathBuf,
    /// What to do with a cluster of the name. `--reuse --recreate` becomes `--recreate` once reuse has failed.
    existing: Existing,
    obtained: Obtained,
    /// The reset that a reused cluster is to get, once all clusters have passed their checks.
    reset: Option<Reset>,
    /// Whether the cluster is new, or has just been reset with nothing left over. Only then may it be saved as a baseline.
    pub is_at_baseline: bool,
    /// The workloads that a reset has left to be waited for after the steps.
    postponed: Vec<(Workload, String)>,
    claim: Option<Claim>,
}

impl<'a> Startup<'a> {
    pub fn new(
        target: &'a UpTarget,
        existing: Existing,
        executor: Executor<'a>,
    ) -> Result<Self, Error> {
        let named = target.options.kubeconfig.as_deref();
        let plan = if existing.may_reuse() {
            target.plan_for_reuse()
        } else {
            target.plan()
        };
        Ok(Self {
            target,
            cluster: ClusterHandle::new(plan, named, executor)?,
            kubeconfig: kubeconfig::path(executor.system, named),
            existing,
            obtained: Obtained::Nothing,
            reset: None,
            postponed: Vec::new(),
            is_at_baseline: false,
            claim: None,
        })
    }

    /// The first stage learns whether the cluster is to be created, reused or replaced. It deletes nothing.
    pub fn prepare(
        &mut self,
        locks: &ClusterLocks,
        reporter: &mut Reporter<'_>,
    ) -> Result<(), Error> {
        let (cluster, options) = (&self.cluster, &self.target.options);
        let read_ahead = || {
            if options.reset {
                ReadAhead::new(cluster)
            } else {
                ReadAhead::default()
            }
        };
        let (early, exists) = cluster
            .executor
            .both(read_ahead, || self.check_inputs(reporter));
        let exists = exists.map_err(|error| self.explain(error, reporter))?;
        if !exists {
            self.cluster.plan = self.target.plan();
            return Ok(());
        }
        if !self.existing.may_reuse() {
            self.obtained = Obtained::ToReplace;
            return Ok(());
        }
        if options.reset {
            ExplicitName::of(&self.target.topology)?;
            // `reset` itself is meant for a cluster that is in use.
            if !options.must_exist {
                preflight::check_unused(self.target.name(), locks, self.cluster.executor.system)?;
            }
        }
        match self.take_over(early, reporter) {
            Ok(()) => Ok(()),
            Err(failure) => self.give_up_reuse(failure, locks, reporter),
        }
    }

    /// The second stage checks that each new cluster can be created, and only then deletes those that are in the way.
    pub fn make_room(
        all: &mut [(&Self, &mut Reporter<'_>)],
        locks: &ClusterLocks,
    ) -> Result<(), Error> {
        let (mut candidates, mut names) = (Vec::new(), Vec::new());
        for (startup, _) in all.iter() {
            let replaces = matches!(startup.obtained, Obtained::ToReplace);
            if !startup.is_reused() {
                candidates.push(Candidate {
                    target: startup.target,
                    cluster: &startup.cluster,
                    replaces,
                });
            }
            names.push(if replaces {
                Some(ExplicitName::of(&startup.target.topology)?)
            } else {
                None
            });
        }
        let passed = preflight::for_up(&candidates, locks)?;
        for ((startup, reporter), name) in all.iter_mut().zip(names) {
            if let Some(name) = name {
                hooks::teardown(
                    startup.target.plan(),
                    startup.cluster.executor,
                    &mut |progress| reporter.send(progress),
                );
                reporter.say(&format!(
                    "Deleting the existing cluster \"{}\"",
                    name.as_str()
                ));
                let kind = startup.cluster.kind;
                delete(
                    Deletable::named(&name, &passed),
                    locks,
                    kind.kubeconfig,
                    kind.executor,
                )
                .map_err(diagnosis::of_host)?;
            }
        }
        Ok(())
    }

    /// The last stage creates the cluster unless it is reused, and reconciles it.
    ///
    /// Afterwards the cluster is whole, or gone, or one that was there before.
    pub fn finish(
        &mut self,
        locks: &ClusterLocks,
        reporter: &mut Reporter<'_>,
    ) -> Result<Started, Error> {
        if self.is_reused() {
            let outcome = self.reset(reporter).and_then(|()| self.resize(reporter));
            match outcome.and_then(|()| self.reconcile(reporter)) {
                Ok(started) => {
                    let owner = self.target.owner.as_ref();
                    let is_quiet = self.target.options.must_exist;
                    let claim = Claim::on_reused(owner, is_quiet, &self.cluster, reporter);
                    return Ok(Started { claim, ..started });
                }
                Err(failure) => {
                    if self.after_failed_step(&failure.error, reporter) {
                        save_logs(self.target, true, self.cluster.executor, &mut |progress| {
                            reporter.send(progress);
                        });
                    }
                    self.give_up_reuse(failure, locks, reporter)?;
                }
            }
            Self::make_room(&mut [(self, reporter)], locks)?;
        }
        let retries = self.target.options.retries;
        let mut attempt = 1;
        loop {
            let error = match self
                .create(reporter)
                .and_then(|()| self.reconcile(reporter))
            {
                Ok(started) => return Ok(started),
                Err(failure) => self.explain(failure.error, reporter),
            };
            if matches!(error, Error::Setup { .. })
                && self.created().is_some()
                && self.target.options.retains()
            {
                // If this fails, a later reset says that there is no baseline.
                let _ = reset::save_unfinished(&self.cluster);
            }
            self.after_failed_step(&error, reporter);
            let Some(rollback) = self.rollback(locks) else {
                return Err(error);
            };
            if attempt > retries || !diagnosis::may_pass(&error) {
                return Err(rollback.after_last_attempt(error, reporter));
            }
            reporter.say(&format!(
                "Attempt {attempt} of {} failed: {}",
                retries.saturating_add(1),
                error.summary()
            ));
            if !rollback.before_next_attempt(&error, attempt, reporter) {
                return Err(error);
            }
            attempt = attempt.saturating_add(1);
            // A cluster that has the name by now is someone else's.
            self.start_over(Existing::Refuse, locks, reporter)?;
            Self::make_room(&mut [(self, reporter)], locks)?;
        }
    }

    /// Returns the way to undo the cluster, if this run created it.
    pub fn rollback<'r>(&'r self, locks: &'r ClusterLocks) -> Option<Rollback<'r>> {
        Some(Rollback::new(
            self.created()?,
            self.target.plan(),
            self.cluster.kind,
            &self.target.options,
            locks,
        ))
    }

    /// Runs `onFailure` if an error is a step's, and returns whether it is.
    fn after_failed_step(&self, error: &Error, reporter: &mut Reporter<'_>) -> bool {
        let is_of_step = matches!(error, Error::Setup { .. });
        if is_of_step {
            hooks::on_failure(
                self.target.plan(),
                self.cluster.executor.for_cleanup(),
                &mut |progress| reporter.send(progress),
            );
        }
        is_of_step
    }

    pub fn policy(&self) -> Policy {
        Policy {
            restores_taints: false,
            is_resizing: false,
            is_whole_topology: true,
            is_new_cluster: !self.is_reused(),
            reruns_programs: self.target.options.rerun,
            timeout: self.target.options.timeout,
        }
    }

    fn created(&self) -> Option<&Created> {
        match &self.obtained {
            Obtained::Created(created) => Some(created),
            _ => None,
        }
    }

    fn is_reused(&self) -> bool {
        matches!(self.obtained, Obtained::Adopted | Obtained::Restarted(_))
    }

    pub fn runner<'r, 'p>(&'r self, reporter: &'r mut Reporter<'p>) -> Runner<'r, 'p> {
        let timeout = self.target.options.timeout;
        let is_starting = matches!(self.obtained, Obtained::Created(_) | Obtained::Restarted(_));
        // A cluster that would be deleted for failing also gets all the time there is.
        let retry = if is_starting || self.existing == Existing::ReuseOrRecreate {
            RetryPolicy::for_starting_cluster(timeout)
        } else {
            RetryPolicy::for_running_cluster(timeout)
        };
        // An older kubeadm ends without a look at the scheduler.
        Runner {
            watches_for_crashes: self.created().is_some(),
            ..Runner::new(&self.cluster, reporter, retry)
        }
    }

    /// Refuses what is missing, and makes what the nodes need before they start. Returns whether the cluster exists.
    fn check_inputs(&self, reporter: &mut Reporter<'_>) -> Result<bool, Error> {
        let (cluster, plan) = (&self.cluster, self.cluster.plan);
        let mut runner = self.runner(reporter);
        let exists = runner.run(&Step::titled("find", "Looking for the cluster"), |_| {
            find::find(cluster, self.existing, &self.kubeconfig)
        })?;
        if !exists && self.target.options.must_exist {
            return Err(Error::UnknownCluster(plan.name.clone()));
        }
        runner.run(&Step::silent("inputs"), |_| {
            resources::check_files(plan)?;
            // With no container to start, the images' own turn comes soon enough.
            if !(exists && self.existing.may_reuse()) {
                resources::check_charts(cluster)?;
                resources::check_sources(&plan.provisioning.images, &cluster.engine)?;
            }
            Ok(())
        })?;
        self.target
            .builds
            .run(&plan.provisioning.images, &mut runner)?;
        reconcile(&mut resources::on_engine(plan, true), &mut runner)?;
        // A cluster that is reused may have lost these, and needs them when a node starts again.
        for folder in &self.target.model.compiled.generated_folders {
            write_generated_folder(folder)?;
        }
        Ok(exists)
    }

    fn create(&mut self, reporter: &mut Reporter<'_>) -> Result<(), Failure> {
        let mut creation = Creation::new(self.target, &self.cluster, &self.kubeconfig);
        let outcome = self.runner(reporter).run(
            &Step::titled("create", "Creating the cluster"),
            |reporter| Ok(creation.run(reporter)?),
        );
        let Creation { created, claim, .. } = creation;
        self.obtained = created.map_or(Obtained::Nothing, Obtained::Created);
        self.claim = claim;
        outcome?;

        self.is_at_baseline = true;
        self.cluster.assume_new();
        let mut runner = self.runner(reporter);
        connect::connect(self.target.options.kubeconfig_server, &mut runner)?;
        connect::await_kubelets(&[], &mut runner)?;
        resize::take_inventory(&self.target.model, &mut runner)?;
        runner.run(&Step::silent("sideFiles"), |reporter| {
            Ok(generated_files::check(
                self.target,
                &self.cluster,
                reporter,
            )?)
        })
    }

    fn reconcile(&self, reporter: &mut Reporter<'_>) -> Result<Started, Failure> {
        let (cluster, target) = (&self.cluster, self.target);
        let model = if self.is_reused() {
            target.model_for_reuse()
        } else {
            &target.model
        };
        let mut all = resources::in_cluster(cluster.plan, self.policy(), Some(&model.record));
        let mut runner = self.runner(reporter);
        if self.is_reused() {
            if target.resize.as_ref().is_some_and(Resize::changes_nodes) {
                // A first look at everything would be outdated at once, and take the CPU from the new nodes.
                reconcile(&mut all, &mut runner)?;
            } else {
                reconcile_existing(&mut all, &mut runner)?;
            }
            reconcile(
                &mut resources::rollouts(self.postponed.clone()),
                &mut runner,
            )?;
            if let Some(resize) = &target.resize {
                resize.update_baseline(&mut runner)?;
            }
        } else {
            reconcile(&mut all, &mut runner)?;
            if !cluster.plan.spec.has_cni {
                runner
                    .reporter
                    .say("Not waiting for Ready: the default CNI is off");
            }
        }
        if !self.is_reused() {
            reset::save_new(&mut runner)?;
        } else if self.is_at_baseline && cluster.has_written() {
            // The topology asks for something that the baseline lacks.
            reset::save_changed(&mut runner)?;
        }

        let step = Step::titled("export", "Writing the kubeconfig");
        runner.run(&step, |_| {
            export::export(cluster, &self.kubeconfig, target.options.kubeconfig_server)
        })?;
        // `timings` has the same keys however the cluster was obtained.
        for name in [
            "create",
            "resume",
            "reset",
            "resize",
            "compare",
            "sideFiles",
            "baseline",
        ] {
            runner.reporter.add_time(name, Duration::ZERO);
        }
        let started = runner.run(&step, |reporter| {
            Ok(Started::observe(
                cluster,
                self.kubeconfig.clone(),
                reporter.summary,
            )?)
        })?;
        Ok(Started {
            reused: self.is_reused(),
            was_reset: self.is_reused() && target.options.reset,
            warnings: target.model.compiled.warnings.clone(),
            cluster: target.key.clone(),
            created: self.created().cloned(),
            claim: self.claim.clone(),
            ..started
        })
    }

    /// Forgets all that is known of the cluster, and prepares again.
    fn start_over(
        &mut self,
        existing: Existing,
        locks: &ClusterLocks,
        reporter: &mut Reporter<'_>,
    ) -> Result<(), Error> {
        *self = Self::new(self.target, existing, self.cluster.executor)?;
        self.prepare(locks, reporter)
    }

    /// Adds to an error its cause and its line in the topology, as far as they can be found.
    fn explain(&self, error: Error, reporter: &mut Reporter<'_>) -> Error {
        self.target.locate(match self.obtained {
            Obtained::Created(_) => diagnosis::of_new_cluster(error, &self.cluster, reporter),
            _ => diagnosis::of_host(error),
        })
    }
}
