//! A topology's `clusters`, started at once.

use std::sync::atomic::{AtomicBool, Ordering};

use super::locks::ClusterLocks;
use super::session::Session;
use super::up_target::UpTarget;
use super::{Progress, Started, UpOptions, kubeconfig, locks, rollback, stages};
use crate::base::error::Error;
use crate::cluster::system::{Executor, Machine, System};
use crate::compile::Topology;

/// Gets the progress of several clusters, each with its key if it has one.
pub(super) type OnProgress<'a> = dyn Fn(Option<&str>, Progress<'_>) + Sync + 'a;

/// [`up`](crate::up) for each of `clusters` in parallel, or for the one cluster of a topology that has none. Progress
/// comes with the cluster's key. None is replaced until all have passed their checks, and if one fails, none that
/// this made is left. The first has the current context.
///
/// # Errors
///
/// That of the cluster that failed.
pub fn up_all(
    topology: &Topology,
    options: &UpOptions,
    on_progress: impl Fn(Option<&str>, Progress<'_>) + Sync,
) -> Result<Vec<Started>, Error> {
    up_on(&Machine, topology, options, &on_progress)
}

pub(crate) fn up_on(
    system: &dyn System,
    topology: &Topology,
    options: &UpOptions,
    on_progress: &OnProgress<'_>,
) -> Result<Vec<Started>, Error> {
    let executor = Executor::new(system, options.interrupt.as_deref());
    let (targets, locks) = compile_and_lock(topology, options, executor, on_progress)?;
    start(&targets, &locks, executor, on_progress)
}

pub(super) fn compile_and_lock(
    topology: &Topology,
    options: &UpOptions,
    executor: Executor<'_>,
    on_progress: &OnProgress<'_>,
) -> Result<(Vec<UpTarget>, ClusterLocks), Error> {
    let clusters = topology.each_cluster();
    if clusters.iter().any(|(key, _)| key.is_some()) {
        let report = topology.check_for_up(&Machine);
        if report.has_errors() {
            return Err(Error::Invalid(report));
        }
    }
    let mut targets: Vec<UpTarget> = Vec::new();
    for (key, topology) in clusters {
        let target = UpTarget::new(key, topology, options, executor)?;
        on_progress(
            target.key.as_deref(),
            Progress::Checked(target.compiled.warnings()),
        );
        targets.push(target);
    }
    crate::compile::UpModel::check_together(
        &targets
            .iter()
            .map(|target| &target.model)
            .collect::<Vec<_>>(),
    )?;
    let locks = ClusterLocks::take(
        targets.iter().map(UpTarget::name),
        executor,
        &mut |progress| on_progress(None, progress),
    )?;
    Ok((targets, locks))
}

pub(super) fn start(
    targets: &[UpTarget],
    locks: &ClusterLocks,
    executor: Executor<'_>,
    on_progress: &OnProgress<'_>,
) -> Result<Vec<Started>, Error> {
    let one_has_failed = AtomicBool::new(false);
    let (mut sessions, mut needed) = (Vec::new(), Vec::new());
    for target in targets {
        needed.push(locks::mark_needed(target.compiled.plan(), executor)?);
        let tell = move |progress: Progress<'_>| on_progress(target.key.as_deref(), progress);
        sessions.push(Session::for_up(
            executor.also_stopped_by(&one_has_failed),
            target,
            tell,
        )?);
    }
    let stop_on_failure = |outcome: Result<(), Error>| {
        outcome.inspect_err(|_| one_has_failed.store(true, Ordering::Relaxed))
    };

    first_cause(
        executor.all_at_once(targets.iter().zip(&mut sessions), |(target, session)| {
            stop_on_failure(stages::prepare(target, session))
        }),
    )?;
    stages::make_room(
        sessions
            .iter_mut()
            .map(|session| -> &mut Session<'_> { session }),
        locks,
    )?;
    let outcomes = executor.all_at_once(targets.iter().zip(&mut sessions), |(target, session)| {
        stop_on_failure(stages::finish(target, session, locks))
    });

    let mut whole: Vec<&mut Session<'_>> = Vec::new();
    for (session, outcome) in sessions.iter_mut().zip(&outcomes) {
        if outcome.is_ok() {
            whole.push(session);
        }
    }
    let mut outcome = first_cause(outcomes);
    if let (Ok(()), [first, _, ..]) = (&outcome, &whole[..]) {
        outcome = kubeconfig::edit(
            executor.system,
            &first.kubeconfig,
            "use-context",
            &first.plan.context,
        )
        .run()
        .map(drop);
    }
    if let Err(error) = outcome {
        for session in whole {
            rollback::for_a_sibling(session, locks);
        }
        return Err(error);
    }
    Ok(whole
        .into_iter()
        .map(|session| Started::of(session))
        .collect())
}

/// Clusters that were only stopped because another failed do not give the error.
fn first_cause(outcomes: Vec<Result<(), Error>>) -> Result<(), Error> {
    let errors = outcomes.into_iter().filter_map(Result::err);
    errors
        .min_by_key(|error| matches!(error, Error::Interrupted))
        .map_or(Ok(()), Err)
}
