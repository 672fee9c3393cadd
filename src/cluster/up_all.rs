//! A topology's `clusters`, started at once.

use std::{
    panic::resume_unwind,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use super::{DownOptions, Progress, Started, UpOptions, down::down_one, kubeconfig, up::up_one};
use crate::{
    api::Topology,
    error::Error,
    host::{Executor, Machine, System},
};

const TICK: Duration = Duration::from_millis(50);

/// [`up`] for each of `clusters` in parallel, or for the one cluster of a topology that has none. Progress
/// comes with the cluster's key. If one fails, none that this made is left. The first has the current context.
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
    on_progress: &(dyn Fn(Option<&str>, Progress<'_>) + Sync),
) -> Result<Vec<Started>, Error> {
    let executor = Executor::new(system, options.interrupt.as_deref());
    let keys = topology.clusters();
    if keys.is_empty() {
        return Ok(vec![up_one(executor, topology, options, &mut |progress| on_progress(None, progress))?]);
    }
    let report = topology.for_up().check();
    if report.has_errors() {
        return Err(Error::Invalid(report));
    }

    let stop = Arc::new(AtomicBool::new(false));
    let start = |key: &String| {
        let logs = options.logs.as_ref().map(|folder| folder.join(key));
        let own = UpOptions { interrupt: Some(stop.clone()), logs, ..options.clone() };
        let outcome = up_one(
            Executor::new(system, if system.is_parallel() { Some(&stop) } else { executor.interrupt }),
            &topology.clone().cluster(key),
            &own,
            &mut |progress| on_progress(Some(key), progress),
        );
        stop.fetch_or(outcome.is_err(), Ordering::Relaxed);
        outcome.map(|started| Started { cluster: Some(key.clone()), ..started })
    };
    let outcomes: Vec<_> = thread::scope(|scope| {
        if !system.is_parallel() {
            return keys.iter().map(start).collect();
        }
        let threads: Vec<_> = keys.iter().map(|key| scope.spawn(|| start(key))).collect();
        while !threads.iter().all(thread::ScopedJoinHandle::is_finished) {
            stop.fetch_or(
                options.interrupt.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)),
                Ordering::Relaxed,
            );
            thread::sleep(TICK);
        }
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    });

    let (mut all, mut errors) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        match outcome {
            Ok(started) => all.push(started),
            Err(error) => errors.push(error),
        }
    }
    if let Some(first) = all.first().filter(|_| errors.is_empty()) {
        errors.extend(kubeconfig::edit(system, &first.kubeconfig, "use-context", &first.plan.context).run().err());
    }
    // The others were only stopped because of it.
    let Some(error) = errors.into_iter().min_by_key(|error| matches!(error, Error::Interrupted)) else {
        return Ok(all);
    };
    let down =
        DownOptions { kubeconfig: options.kubeconfig.clone(), ignores_interrupts: true, ..DownOptions::default() };
    for started in all.iter().filter(|started| !started.reused && !options.retains()) {
        let tell = |text: String| on_progress(started.cluster.as_deref(), Progress::Step(&text));
        tell(format!("Deleting cluster \"{}\", since another failed", started.plan.name));
        if let Err(error) = down_one(system, &started.plan.name, &down, &mut |_| {}) {
            tell(format!("It could not be deleted: {}", error.summary()));
        }
    }
    Err(error)
}
