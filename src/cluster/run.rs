//! Clusters that last as long as one command.

use super::kind::Kind;
use super::release::release;
use super::up_all::OnProgress;
use super::{Existing, Progress, Started, UpOptions, rollback, up_all};
use crate::base::error::Error;
use crate::cluster::system::{Executor, Machine, System};
use crate::compile::Topology;

/// Starts a topology's clusters, calls `command`, and deletes the clusters that it made. One that another `run` has
/// reused meanwhile is left for that to delete.
///
/// The name is unique, unless [`Options::name`](crate::Options::name) is set or [`UpOptions::existing`] takes an
/// existing cluster. `command` returns whether it succeeded. If it did not, [`UpOptions::logs`] and
/// [`UpOptions::retain`] apply.
///
/// # Errors
///
/// Those of [`up_all`](crate::up_all), and [`Error::Program`] if a cluster cannot be deleted.
pub fn run(
    topology: &Topology,
    options: &UpOptions,
    on_progress: impl Fn(Option<&str>, Progress<'_>) + Sync,
    command: impl FnOnce(&[Started]) -> bool,
) -> Result<(), Error> {
    run_on(&Machine, topology, options, &on_progress, command)
}

pub(crate) fn run_on(
    system: &dyn System,
    topology: &Topology,
    options: &UpOptions,
    on_progress: &OnProgress<'_>,
    command: impl FnOnce(&[Started]) -> bool,
) -> Result<(), Error> {
    let mut topology = topology.clone();
    if !topology.has_name_option() && options.existing == Existing::Refuse {
        topology = topology.uniquely_named();
    }
    let options = UpOptions {
        owner: Some(system.own_pid()),
        ..options.clone()
    };
    let executor = Executor::new(system, options.interrupt.as_deref());
    let cleanup = executor.for_cleanup();

    let (targets, locks) = up_all::compile_and_lock(&topology, &options, executor, on_progress)?;
    let all = up_all::start(&targets, &locks, executor, on_progress)?;
    // Its owners protect a temporary cluster even where this lock cannot be had.
    let in_use: Vec<_> = targets
        .iter()
        .map(|target| locks.mark_in_use(target.name(), cleanup).ok())
        .collect();
    drop(locks);

    let has_failed = !command(&all);

    let tell = &mut |progress: Progress<'_>| on_progress(None, progress);
    let mut outcome = Ok(());
    for ((started, target), in_use) in all.iter().zip(&targets).zip(in_use) {
        if has_failed && let Some(folder) = &target.options.logs {
            let kind = Kind {
                cluster: target.name(),
                kubeconfig: None,
                executor: Executor::new(system, None),
            };
            rollback::save_logs(kind, folder, tell);
        }
        if let Err(error) = release(started, in_use, has_failed && options.retain, cleanup, tell) {
            tell(Progress::Warning(&rollback::could_not_delete(
                target.name(),
            )));
            outcome = Err(error);
        }
    }
    outcome
}
