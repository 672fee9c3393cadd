//! Gives a running cluster what its topology states, with at most one write to each node.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::session::Session;
use super::{Progress, UpOptions, locks, runner};
use crate::base::difference::Change;
use crate::base::error::Error;
use crate::cluster::step_list::MarkPolicy;
use crate::cluster::system::{Executor, Machine, System};
use crate::compile::plan::Plan;

/// How [`apply`] works.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApplyOptions {
    /// Whether to report the changes without making them.
    pub dry_run: bool,
    /// Whether to restore every stated taint, which a controller may have removed on purpose.
    /// Deferred taints are set either way.
    pub taints: bool,
    /// Set it, from a signal handler for instance, to stop with [`Error::Interrupted`].
    pub interrupt: Option<Arc<AtomicBool>>,
}

/// Gives the cluster that the plan names its labels and deferred changes, and calls `on_change` for
/// each once it is made. Nodes that lack nothing are not written to.
///
/// # Errors
///
/// [`Error::Differs`], before any write, if the cluster's nodes are not the plan's.
/// [`Error::UnknownCluster`], [`Error::MissingProgram`] or [`Error::Program`] if it cannot be reached.
pub fn apply(
    plan: &Plan,
    options: &ApplyOptions,
    mut on_change: impl FnMut(&Change),
) -> Result<(), Error> {
    apply_with(plan, options, |progress| {
        if let Progress::Changed(change) = progress {
            on_change(change);
        }
    })
}

/// Does what [`apply`] does, and tells of warnings too, such as a taint that it leaves missing.
///
/// # Errors
///
/// As for [`apply`].
pub fn apply_with(
    plan: &Plan,
    options: &ApplyOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<(), Error> {
    apply_on(&Machine, plan, options, &mut on_progress)
}

pub(crate) fn apply_on(
    system: &dyn System,
    plan: &Plan,
    options: &ApplyOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<(), Error> {
    let policy = MarkPolicy {
        restores_taints: options.taints,
        is_dry_run: options.dry_run,
    };
    let running = UpOptions {
        timeout: runner::BRIEFLY,
        ..UpOptions::default()
    };
    let executor = Executor::new(system, options.interrupt.as_deref());
    let shares =
        plan.provisioning.registry.is_some() || !plan.provisioning.extra_networks.is_empty();
    let _needed = if shares && !options.dry_run {
        locks::mark_needed(plan, executor)?
    } else {
        Vec::new()
    };
    let mut session = Session::new(executor, plan, &running, on_progress)?;
    session.is_dry_run = options.dry_run;
    runner::run(
        &crate::cluster::step_list::for_apply(plan, policy),
        &mut session,
    )
}
