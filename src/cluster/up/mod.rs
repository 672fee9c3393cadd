//! `up`: from a topology to clusters that take pods.

mod adopt;
mod connect;
mod create;
mod export;
mod find;
mod generated_files;
mod head_start;
mod logs;
mod options;
mod rollback;
mod started;
mod startup;
mod target;
mod together;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(super) use self::adopt::check_settings;
pub(super) use self::connect::await_kubelets;
pub(super) use self::create::Created;
pub(super) use self::logs::save_logs;
pub use self::options::{Existing, KubeconfigServer, LogsWhen, UpOptions};
pub use self::started::{RegistryHosts, Started};
use self::startup::Startup;
pub(super) use self::target::UpTarget;
use super::locks::{self, ClusterLocks};
use super::progress::{OnProgress, Progress};
use super::reporter::{Reporter, Summary};
use super::system::{Executor, Machine, System};
use crate::base::error::Error;
use crate::compile::{Topology, UpModel};

/// Starts a topology's one cluster, on the caller's thread.
pub(crate) fn up_one(
    system: &dyn System,
    topology: &Topology,
    options: &UpOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Started, Error> {
    let executor = Executor::new(system, options.interrupt.as_deref());
    let mut target = UpTarget::new(None, topology.clone(), options, executor)?;
    on_progress(Progress::Checked(&target.model.compiled.warnings));

    let locks = ClusterLocks::take([target.name()], executor, on_progress)?;
    target.read_inventory(executor)?;
    let _needed = locks::mark_needed(target.plan(), executor)?;
    let mut summary = Summary::default();
    let reporter = &mut Reporter::new(&mut summary, on_progress);
    let mut startup = Startup::new(&target, options.on_existing(), executor)?;
    startup.prepare(&locks, reporter)?;
    Startup::make_room(&mut [(&startup, reporter)], &locks)?;
    let mut started = startup.finish(&locks, reporter)?;
    together::run_shared_setup(&mut [(&startup, reporter)], &locks)?;
    started.notes.clone_from(&reporter.summary.warnings);
    save_logs(&target, false, executor, &mut |progress| {
        reporter.send(progress);
    });
    Ok(started)
}

/// Starts all of a topology's clusters at once.
pub(crate) fn up_all(
    system: &dyn System,
    topology: &Topology,
    options: &UpOptions,
    on_progress: &OnProgress<'_>,
) -> Result<Vec<Started>, Error> {
    let executor = Executor::new(system, options.interrupt.as_deref());
    let (targets, locks) = compile_and_lock(topology, options, executor, on_progress)?;
    let all = start(&targets, &locks, executor, on_progress)?;
    for target in &targets {
        save_logs(target, false, executor, &mut |progress| {
            on_progress(target.key.as_deref(), progress);
        });
    }
    Ok(all)
}

pub(super) fn compile_and_lock(
    topology: &Topology,
    options: &UpOptions,
    executor: Executor<'_>,
    on_progress: &OnProgress<'_>,
) -> Result<(Vec<UpTarget>, ClusterLocks), Error> {
    let (mut targets, builds) = (Vec::new(), Arc::default());
    for (key, one) in topology.split(&Machine) {
        let has_siblings = key.is_some();
        match UpTarget::new(key, one, options, executor) {
            Ok(target) => targets.push(UpTarget {
                builds: Arc::clone(&builds),
                ..target
            }),
            // The other clusters' errors are shown in the same run.
            Err(Error::Invalid(own)) if has_siblings => {
                let all = topology.check_for_up(&Machine);
                return Err(Error::Invalid(if all.has_errors() { all } else { own }));
            }
            Err(error) => return Err(error),
        }
    }
    UpModel::check_together(
        &targets
            .iter()
            .map(|target| &target.model)
            .collect::<Vec<_>>(),
    )?;
    for target in &targets {
        on_progress(
            target.key.as_deref(),
            Progress::Checked(&target.model.compiled.warnings),
        );
    }
    let names = targets.iter().map(UpTarget::name);
    let locks = ClusterLocks::take(names, executor, &mut |progress| on_progress(None, progress))?;
    for target in &mut targets {
        target.read_inventory(executor)?;
    }
    Ok((targets, locks))
}

pub(super) fn start(
    targets: &[UpTarget],
    locks: &ClusterLocks,
    executor: Executor<'_>,
    on_progress: &OnProgress<'_>,
) -> Result<Vec<Started>, Error> {
    let one_has_failed = AtomicBool::new(false);
    let (mut all, mut needed) = (Vec::new(), Vec::new());
    for target in targets {
        needed.push(locks::mark_needed(target.plan(), executor)?);
        all.push((
            Startup::new(
                target,
                target.options.on_existing(),
                executor.also_stopped_by(&one_has_failed),
            )?,
            Summary::default(),
        ));
    }
    let stages = Stages {
        executor,
        on_progress,
        one_has_failed: &one_has_failed,
    };

    first_cause(stages.in_parallel(&mut all, |startup, reporter| {
        startup.prepare(locks, reporter)
    }))?;
    stages.together(&mut all, |all| Startup::make_room(all, locks))?;
    let outcomes = stages.in_parallel(&mut all, |startup, reporter| {
        startup.finish(locks, reporter)
    });

    let is_whole: Vec<bool> = outcomes.iter().map(Result::is_ok).collect();
    let mut outcome = first_cause(outcomes);
    if let Ok(started) = &mut outcome {
        stages.together(&mut all, |all| together::run_shared_setup(all, locks))?;
        for (started, (_, summary)) in started.iter_mut().zip(&all) {
            started.notes.clone_from(&summary.warnings);
        }
        if let Err(error) = together::export_contexts(started, executor) {
            outcome = Err(error);
        }
    }
    if outcome.is_err() {
        stages.together(&mut all, |all| {
            for ((startup, reporter), is_whole) in all.iter_mut().zip(is_whole) {
                if is_whole && let Some(rollback) = startup.rollback(locks) {
                    rollback.after_sibling_failed(reporter);
                }
            }
        });
    }
    outcome
}

/// Runs a stage of `up` for several clusters.
struct Stages<'s> {
    executor: Executor<'s>,
    on_progress: &'s OnProgress<'s>,
    one_has_failed: &'s AtomicBool,
}

impl Stages<'_> {
    /// Runs a stage for each cluster in a thread of its own. The first failure stops the others.
    fn in_parallel<'a, T: Send>(
        &self,
        all: &mut [(Startup<'a>, Summary)],
        stage: impl Fn(&mut Startup<'a>, &mut Reporter<'_>) -> Result<T, Error> + Sync,
    ) -> Vec<Result<T, Error>> {
        self.executor.all_at_once(all, |(startup, summary)| {
            let target = startup.target;
            let mut reporter = target.reporter(summary, self.on_progress);
            let outcome = stage(startup, &mut reporter);
            if let Err(error) = &outcome {
                self.one_has_failed.store(true, Ordering::Relaxed);
                // The error itself does not say which cluster it is about.
                if target.key.is_some() && !matches!(error, Error::Interrupted) {
                    reporter.say(&format!("Cluster \"{}\" has failed", target.name()));
                }
            }
            outcome
        })
    }

    /// Runs a stage that needs all clusters in view.
    fn together<'a, T>(
        &self,
        all: &mut [(Startup<'a>, Summary)],
        stage: impl FnOnce(&mut [(&Startup<'a>, &mut Reporter<'_>)]) -> T,
    ) -> T {
        let mut reporters = Vec::new();
        for (startup, summary) in all {
            reporters.push((
                &*startup,
                startup.target.reporter(summary, self.on_progress),
            ));
        }
        stage(
            &mut reporters
                .iter_mut()
                .map(|(startup, reporter)| (*startup, reporter))
                .collect::<Vec<_>>(),
        )
    }
}

/// Returns all results, or an error. A cluster that was only stopped because another failed does not give the error.
fn first_cause<T>(mut outcomes: Vec<Result<T, Error>>) -> Result<Vec<T>, Error> {
    outcomes.sort_by_key(|outcome| matches!(outcome, Err(Error::Interrupted)));
    outcomes.into_iter().collect()
}
