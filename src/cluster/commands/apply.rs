//! `apply`: reconciles a running cluster, or in a dry run says what that would change.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::base::error::Error;
use crate::base::placement::Placement;
use crate::cluster::builds::Builds;
use crate::cluster::clients::engine::Engine;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks::{self, ClusterLocks};
use crate::cluster::progress::Progress;
use crate::cluster::reconcile::{Policy, Survey, reconcile, reconcile_existing};
use crate::cluster::reporter::{Reporter, Summary};
use crate::cluster::resize::{self, Resize};
use crate::cluster::resources::Matched;
use crate::cluster::retry::RetryPolicy;
use crate::cluster::runner::Runner;
use crate::cluster::system::{Executor, System};
use crate::cluster::up::{self, Existing, UpOptions, UpTarget};
use crate::cluster::{diagnosis, hooks, resources, shared_setup};
use crate::compile::Topology;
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
    with_locks(
        system,
        &[plan],
        options,
        on_progress,
        |executor, reporter| apply_one(plan, options, executor, reporter),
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
    with_locks(system, plans, options, on_progress, |executor, reporter| {
        let placed = plans.iter().map(|plan| resize::placed(plan, executor));
        let placed = placed.collect::<Result<Vec<_>, _>>()?;
        let mut clusters = Vec::new();
        for plan in &placed {
            let cluster = ClusterHandle::new(plan, None, executor)?;
            cluster.connect_briefly()?;
            clusters.push(cluster);
        }
        let policy = options.policy();
        let mut runner = Runner::new(
            &clusters[0],
            reporter,
            RetryPolicy::for_running_cluster(policy.timeout),
        );
        Ok(shared_setup::run(
            &Vec::from_iter(&clusters),
            policy,
            &mut runner,
        )?)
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
fn with_locks(
    system: &dyn System,
    plans: &[&Plan],
    options: &ApplyOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
    work: impl FnOnce(Executor<'_>, &mut Reporter<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let executor = Executor::new(system, options.interrupt.as_deref());
    let to_lock = if options.dry_run { &[] } else { plans };
    let names = to_lock.iter().map(|plan| plan.name.as_str());
    let _locks = ClusterLocks::take_unless_held(names, executor, on_progress)?;
    let mut needed = Vec::new();
    for plan in to_lock {
        needed.push(locks::mark_needed(plan, executor)?);
    }
    let mut summary = Summary::default();
    let outcome = work(
        executor,
        &mut Reporter::new(&mut summary, &mut *on_progress),
    );
    if !options.dry_run && matches!(outcome, Err(Error::Setup { .. })) {
        for plan in plans {
            hooks::on_failure(plan, executor, on_progress);
        }
    }
    outcome.map_err(diagnosis::of_host)
}

fn apply_one(
    plan: &Plan,
    options: &ApplyOptions,
    executor: Executor<'_>,
    reporter: &mut Reporter<'_>,
) -> Result<(), Error> {
    let resize = Resize::read_unless_foreign(plan, &Engine::new(executor))?;
    // What is left of a resize that was killed is finished like a new one.
    if resize
        .as_ref()
        .is_some_and(|resize| resize.changes_nodes() || resize.is_baseline_behind())
    {
        return apply_with_resize(plan, options, executor, reporter);
    }
    let plan = resize.as_ref().map_or(plan, |resize| &resize.after);
    let cluster = &ClusterHandle::new(plan, None, executor)?;
    check_inputs(cluster)?;
    let policy = options.policy();
    if options.dry_run {
        return dry_run(policy, None, cluster, reporter);
    }
    let mut runner = Runner::new(
        cluster,
        reporter,
        RetryPolicy::for_running_cluster(policy.timeout),
    );
    Builds::default().run(&plan.provisioning.images, &mut runner)?;
    // The nodes' own network is of use only before they exist.
    let mut all = resources::on_engine(plan, false);
    all.extend(resources::in_cluster(plan, policy, None));
    reconcile_existing(&mut all, &mut runner)?;
    if let Some(resize) = &resize {
        resize.update_metadata(&mut runner)?;
    }
    run_shared_setup(policy, &mut runner)
}

/// New nodes must fit the old ones, so this makes the checks of `up --reuse`, and waits as that does.
fn apply_with_resize(
    plan: &Plan,
    options: &ApplyOptions,
    executor: Executor<'_>,
    reporter: &mut Reporter<'_>,
) -> Result<(), Error> {
    let up_options = UpOptions {
        existing: Existing::Reuse,
        ..UpOptions::default()
    };
    let mut target = UpTarget::new(
        None,
        Topology::placed(plan, Placement::new()),
        &up_options,
        executor,
    )?;
    target.read_inventory(executor)?;
    let Some(resize) = &target.resize else {
        return Err(Error::UnknownCluster(plan.name.clone()));
    };
    let (model, retry) = (
        target.model_for_reuse(),
        RetryPolicy::for_running_cluster(up_options.timeout),
    );
    let mut policy = Policy {
        is_resizing: true,
        ..options.policy()
    };
    let mut cluster = ClusterHandle::new(&resize.before, None, executor)?;
    check_inputs(&cluster)?;
    up::check_settings(&target, &mut Runner::new(&cluster, reporter, retry))?;
    let unmatched = Matched::new(cluster.plan, &cluster.nodes()?).unmatched;
    if !unmatched.is_empty() {
        return Err(Error::Differs(unmatched));
    }
    if options.dry_run {
        for change in resize.changes() {
            reporter.changed(change);
        }
        let joining = resize.only_joining(model);
        return dry_run(policy, Some(&joining), &cluster, reporter);
    }

    cluster.plan = &resize.after;
    policy.is_whole_topology = true;
    let (plan, mut runner) = (cluster.plan, Runner::new(&cluster, reporter, retry));
    Builds::default().run(&plan.provisioning.images, &mut runner)?;
    reconcile(&mut resources::on_engine(plan, false), &mut runner)?;
    resize.apply(model, None, &mut runner)?;
    reconcile(
        &mut resources::in_cluster(plan, policy, Some(&model.record)),
        &mut runner,
    )?;
    resize.update_baseline(&mut runner)?;
    run_shared_setup(policy, &mut runner)
}

fn check_inputs(cluster: &ClusterHandle<'_>) -> Result<(), Error> {
    cluster.connect_briefly()?;
    resources::check_files(cluster.plan)?;
    resources::check_charts(cluster)?;
    resources::check_sources(&cluster.plan.provisioning.images, &cluster.engine)
}

fn run_shared_setup(policy: Policy, runner: &mut Runner<'_, '_>) -> Result<(), Error> {
    let cluster = runner.cluster;
    if cluster.plan.provisioning.cluster_count() == 1 {
        shared_setup::run(&[cluster], policy, runner)?;
    }
    Ok(())
}

/// `joining` is the plan of the nodes that a resize would add.
fn dry_run(
    policy: Policy,
    joining: Option<&Plan>,
    cluster: &ClusterHandle<'_>,
    reporter: &mut Reporter<'_>,
) -> Result<(), Error> {
    let mut all = resources::on_engine(cluster.plan, false);
    all.extend(resources::in_cluster(cluster.plan, policy, None));
    all.extend(resources::shared_steps(cluster.plan, policy, None));
    let mut survey = Survey::of(&all, cluster);
    if let Some(joining) = joining {
        resources::expect_steps_in(joining, &mut survey);
    }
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
