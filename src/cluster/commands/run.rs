//! Clusters that last as long as one command.

use crate::base::error::Error;
use crate::cluster::deletion::{could_not_delete, release};
use crate::cluster::hooks;
use crate::cluster::progress::{OnProgress, Progress};
use crate::cluster::system::{Executor, Machine, System, random};
use crate::cluster::up::{self, Existing, Started, UpOptions};
use crate::compile::Topology;

pub(crate) fn run(
    system: &dyn System,
    topology: &Topology,
    options: &UpOptions,
    on_progress: &OnProgress<'_>,
    command: impl FnOnce(&[Started]) -> bool,
) -> Result<(), Error> {
    let mut topology = topology.clone();
    if !topology.has_name_option() && options.on_existing() == Existing::Refuse {
        topology = topology.with_name_suffix(random(), &Machine);
    }
    let options = UpOptions {
        owner: Some(system.own_pid()),
        // A reset pays only if the next `run` finds the cluster.
        keeps_new_cluster: options.reset,
        ..options.clone()
    };
    let executor = Executor::new(system, options.interrupt.as_deref());
    let cleanup = executor.for_cleanup();

    let (targets, locks) = up::compile_and_lock(&topology, &options, executor, on_progress)?;
    let all = up::start(&targets, &locks, executor, on_progress)?;
    // Its owners protect a temporary cluster even where this lock cannot be had.
    let in_use: Vec<_> = targets
        .iter()
        .map(|target| locks.mark_in_use(target.name(), cleanup).ok())
        .collect();
    drop(locks);

    let has_failed = !command(&all);

    // These come before any cluster is deleted, since a step may need the others.
    for target in &targets {
        let tell = &mut |progress: Progress<'_>| on_progress(target.key.as_deref(), progress);
        if has_failed && !executor.interrupt.is_set() {
            hooks::on_failure(target.plan(), cleanup, tell);
        }
        up::save_logs(target, has_failed, executor, tell);
    }

    let mut outcome = Ok(());
    for ((started, target), in_use) in all.iter().zip(&targets).zip(in_use) {
        let tell = &mut |progress: Progress<'_>| on_progress(target.key.as_deref(), progress);
        if let Err(error) = release(started, in_use, has_failed && options.retain, cleanup, tell) {
            tell(Progress::Warning(&could_not_delete(target.name())));
            outcome = Err(error);
        }
    }
    outcome
}
