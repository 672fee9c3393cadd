//! From a topology to a cluster that takes pods.

use super::locks::ClusterLocks;
use super::session::Session;
use super::up_target::UpTarget;
use super::{Progress, Started, UpOptions, locks, stages};
use crate::base::error::Error;
use crate::cluster::system::{Executor, Machine, System};
use crate::compile::Topology;

/// Checks a topology against the installed kind, creates its cluster, makes the deferred changes, and
/// waits until every node takes pods. A cluster that it fails to finish is deleted.
///
/// # Errors
///
/// Any [`Error`].
pub fn up(
    topology: &Topology,
    options: &UpOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<Started, Error> {
    up_one(&Machine, topology, options, &mut on_progress)
}

pub(crate) fn up_one(
    system: &dyn System,
    topology: &Topology,
    options: &UpOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Started, Error> {
    let executor = Executor::new(system, options.interrupt.as_deref());
    let target = UpTarget::new(None, topology.clone(), options, executor)?;
    on_progress(Progress::Checked(target.compiled.warnings()));

    let locks = ClusterLocks::take([target.name()], executor, on_progress)?;
    let _needed = locks::mark_needed(target.compiled.plan(), executor)?;
    let session: &mut Session<'_> = &mut Session::for_up(executor, &target, on_progress)?;
    stages::prepare(&target, session)?;
    stages::make_room([&mut *session], &locks)?;
    stages::finish(&target, session, &locks)?;
    Ok(Started::of(session))
}
