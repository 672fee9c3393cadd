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
use crate::cluster::{diagnosis, hooks, resources, shared_setup};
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
    with_clusters(
        system,
        &[plan],
        options,
        on_progress,
        |clusters, reporter| {
            clusters
                .iter()
                .try_for_each(|cluster| reconcile(cluster, options, reporter))
        },
    )
}

/// Runs the `sharedSetup` of a topology that has several clusters.
pub(crate) fn apply_shared_setup(
    system: &dyn System,
    plans: &[&Plan],
    options: &ApplyOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<(), Error> {
    let Some(first) = plans.first().map(|plan| &plan.provisioning) else {
        return Ok(());
    };
    // `apply` itself has seen to the other cases.
    if first.shared_setup.is_empty() || first.cluster_count() == 1 || options.dry_run {
        return Ok(());
    }
    with_clusters(system, plans, options, on_progress, |clusters, reporter| {
        clusters
            .iter()
            .try_for_each(|cluster| cluster.connect_briefly())?;
        let policy = options.policy();
        let mut runner = Runner::new(
            clusters[0],
            reporter,
            RetryPolicy::for_running_cluster(policy.timeout),
        );
        Ok(shared_setup::run(clusters, policy, &mut runner)?)
    })
}

impl ApplyOptions {
    fn policy(&self) -> Policy {
        Policy {
            restores_taints: self.taints,
            reruns_programs: self.rerun,
            timeout: UpOptions::default().timeout,
            ..Policy::default()
        }
    }
}

/// Does `work` under the clusters' locks, and runs `onFailure` if one of its steps fails.
fn with_clusters(
    system: &dyn System,
    plans: &[&Plan],
    options: &ApplyOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
    work: impl FnOnce(&[&ClusterHandle<'_>], &mut Reporter<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let executor = Executor::new(system, options.interrupt.as_deref());
    // A `run` step may call `apply` while its `up` holds the lock.
    let held = system.env_var(HELD_VARIABLE).unwrap_or_default();
    let mut to_lock = plans.to_vec();
    to_lock.retain(|plan| {
        !options.dry_run
            && !held
                .to_string_lossy()
                .split(',')
                .any(|name| name == plan.name)
    });
    let _locks = ClusterLocks::take(
        to_lock.iter().map(|plan| plan.name.as_str()),
        executor,
        on_progress,
    )?;
    let (mut needed, mut clusters) = (Vec::new(), Vec::new());
    for plan in to_lock {
        needed.push(locks::mark_needed(plan, executor)?);
    }
    for plan in plans {
        clusters.push(ClusterHandle::new(plan, None, executor)?);
    }
    let mut summary = Summary::default();
    let outcome = work(
        &Vec::from_iter(&clusters),
        &mut Reporter::new(&mut summary, &mut *on_progress),
    );
    if !options.dry_run && matches!(outcome, Err(Error::Setup { .. })) {
        for plan in plans {
            hooks::on_failure(plan, executor, on_progress);
        }
    }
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

    let policy = options.policy();
    // The nodes' own network is of use only before they exist.
    let mut all = resources::on_engine(plan, false);
    all.extend(resources::in_cluster(plan, policy, None));
    if options.dry_run {
        all.extend(resources::shared_steps(plan, policy, None));
        return dry_run(&all, cluster, reporter);
    }
    let retry = RetryPolicy::for_running_cluster(policy.timeout);
    let mut runner = Runner::new(cluster, reporter, retry);
    Builds::default().run(&plan.provisioning.images, &mut runner)?;
    reconcile_existing(&mut all, &mut runner)?;
    if plan.provisioning.cluster_count() == 1 {
        shared_setup::run(&[cluster], policy, &mut runner)?;
    }
    Ok(())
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
