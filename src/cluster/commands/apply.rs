//! `apply`: reconciles a running cluster, or in a dry run says what that would change.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::base::error::Error;
use crate::cluster::builds::Builds;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks::{self, ClusterLocks, HELD_VARIABLE};
use crate::cluster::progress::Progress;
use crate::cluster::reconcile::{Policy, Resources, Survey, reconcile_existing};
use crate::cluster::reporter::{Reporter, Summary};
use crate::cluster::retry::RetryPolicy;
use crate::cluster::runner::Runner;
use crate::cluster::system::{Executor, System};
use crate::cluster::up::UpOptions;
use crate::cluster::{diagnosis, resources};
use crate::compile::plan::Plan;

/// How [`apply`](crate::apply) works.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApplyOptions {
    /// Whether to report the changes without making them.
    pub dry_run: bool,
    /// Whether to restore every taint of the topology, which a controller may have removed on purpose.
    /// Deferred taints are set either way.
    pub taints: bool,
    /// Whether the `run` and `exec` steps that have already run are run again.
    pub rerun: bool,
    /// A flag that makes `apply` stop with [`Error::Interrupted`]. A signal handler may set it.
    pub interrupt: Option<Arc<AtomicBool>>,
}

pub(crate) fn apply(
    system: &dyn System,
    plan: &Plan,
    options: &ApplyOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<(), Error> {
    let executor = Executor::new(system, options.interrupt.as_deref());
    // A `run` step may call `apply` while its `up` holds the lock.
    let is_held = system.env_var(HELD_VARIABLE).is_some_and(|names| {
        names
            .to_string_lossy()
            .split(',')
            .any(|name| name == plan.name)
    });
    let mut held = None;
    if !options.dry_run && !is_held {
        let lock = ClusterLocks::take([plan.name.as_str()], executor, on_progress)?;
        held = Some((lock, locks::mark_needed(plan, executor)?));
    }
    let mut summary = Summary::default();
    let outcome = reconcile(
        &ClusterHandle::new(plan, None, executor)?,
        options,
        &mut Reporter::new(&mut summary, on_progress),
    );
    drop(held);
    outcome.map_err(diagnosis::of_host)
}

fn reconcile(
    cluster: &ClusterHandle<'_>,
    options: &ApplyOptions,
    reporter: &mut Reporter<'_>,
) -> Result<(), Error> {
    let plan = cluster.plan;
    cluster.connect_briefly()?;
    resources::check_files(plan)?;
    resources::check_charts(cluster)?;
    resources::check_sources(&plan.provisioning.images, &cluster.engine)?;

    let policy = Policy {
        restores_taints: options.taints,
        reruns_programs: options.rerun,
        timeout: UpOptions::default().timeout,
        ..Policy::default()
    };
    // The nodes' own network is of use only before they exist.
    let mut all = resources::on_engine(plan, false);
    all.extend(resources::in_cluster(plan, policy, None));
    if options.dry_run {
        return dry_run(&all, cluster, reporter);
    }
    let retry = RetryPolicy::for_running_cluster(policy.timeout);
    let mut runner = Runner::new(cluster, reporter, retry);
    Builds::default().run(&plan.provisioning.images, &mut runner)?;
    Ok(reconcile_existing(&mut all, &mut runner)?)
}

fn dry_run(
    all: &Resources,
    cluster: &ClusterHandle<'_>,
    reporter: &mut Reporter<'_>,
) -> Result<(), Error> {
    let survey = Survey::of(all, cluster);
    if let Some(error) = survey.refusals.into_iter().chain(survey.errors).next() {
        return Err(error);
    }
    for warning in survey.warnings {
        reporter.warn(warning);
    }
    for step in cluster
        .plan
        .steps
        .iter()
        .filter(|step| step.kind == "build")
    {
        reporter.say(&format!("Would first {}", step.description));
    }
    for change in survey.changes {
        reporter.changed(change);
    }
    for title in survey.already_ran {
        reporter.already_ran(title);
    }
    reporter.flush();
    Ok(())
}
