//! From a topology to a cluster that takes pods.

use super::{Progress, Started, UpOptions, engine::Engine, kind::Kind, runner, session::Session};
use crate::{
    api::Topology,
    error::Error,
    failure::StartFailure,
    host::{Executor, Machine},
};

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
    up_one(Executor::new(&Machine, options.interrupt.as_deref()), topology, options, &mut on_progress)
}

pub(super) fn up_one(
    executor: Executor<'_>,
    topology: &Topology,
    options: &UpOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Started, Error> {
    options.check_kind_args()?;
    options.logs.as_deref().map(crate::host::check_folder).transpose()?;
    let installed = Kind::version(executor);
    // A mistake in the topology is worth knowing of even where there is no kind.
    let (compiled, steps) = topology.steps(installed.as_ref().ok().copied().flatten(), options.existing.may_reuse())?;
    let installed = installed?;
    if compiled.plan().nodes.iter().any(|node| !node.resources.is_empty() || node.stated.reservations.is_stated()) {
        topology.check_sizes(&Engine::new(executor).capacity(), installed)?;
    }
    let locate = |failure: &StartFailure| topology.locate(failure, installed);
    on_progress(Progress::Checked(compiled.warnings()));

    let plan = compiled.plan();
    let _lock = runner::lock(&plan.name, executor, on_progress)?;
    let mut session = Session::new(executor, plan, options, on_progress)?;
    session.locate = Some(&locate);
    runner::run(&steps, &mut session)?;
    Ok(Started { warnings: compiled.warnings().clone(), ..Started::of(&session) })
}
