//! From a topology to a cluster that takes pods.

use std::{path::PathBuf, time::Duration};

use serde::Serialize;

use super::{Progress, UpOptions, kind::Kind, runner, session::Session};
use crate::{api::Topology, diagnostic::Report, error::Error, failure::StartFailure, plan::Plan};

/// A cluster that is up. It serializes as `up -o json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Started {
    /// Its plan, which names its context.
    #[serde(flatten)]
    pub plan: Plan,
    /// The absolute path of the kubeconfig that has the context.
    pub kubeconfig: PathBuf,
    /// Whether it was there already.
    pub reused: bool,
    /// How long each step took, in order. It serializes as a map to seconds.
    #[serde(serialize_with = "as_seconds")]
    pub timings: Vec<(String, Duration)>,
    /// What is doubtful in the topology.
    #[serde(skip)]
    pub warnings: Report,
    /// Each [`Progress::Warning`] about the cluster itself.
    #[serde(skip)]
    pub notes: Vec<String>,
}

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
    options.check_kind_args()?;
    options.logs.as_deref().map(crate::host::check_folder).transpose()?;
    let interrupt = options.interrupt.as_deref();
    let installed = Kind::version(interrupt);
    // A mistake in the topology is worth knowing of even where there is no kind.
    let (compiled, steps) = topology.steps(installed.as_ref().ok().copied().flatten(), options.existing.may_reuse())?;
    let installed = installed?;
    let locate = |failure: &StartFailure| topology.locate(failure, installed);
    on_progress(Progress::Checked(compiled.warnings()));

    let plan = compiled.plan();
    let _lock = runner::lock(&plan.name, interrupt, &mut on_progress)?;
    let mut session = Session::new(plan, options, &mut on_progress)?;
    session.locate = Some(&locate);
    runner::run(&steps, &mut session)?;
    Ok(Started {
        plan: plan.clone(),
        kubeconfig: session.kubeconfig,
        reused: !session.is_ours,
        timings: session.timings.into_iter().map(|(step, took)| (step.into(), took)).collect(),
        warnings: compiled.warnings().clone(),
        notes: session.notes,
    })
}

fn as_seconds<S: serde::Serializer>(timings: &[(String, Duration)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(timings.iter().map(|(step, took)| (step, (took.as_secs_f64() * 1000.0).round() / 1000.0)))
}
