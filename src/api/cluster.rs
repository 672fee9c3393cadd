//! The commands for running clusters, on this machine.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use crate::base::difference::{Change, Difference};
use crate::base::error::Error;
use crate::cluster::commands::apply::{self, ApplyOptions};
use crate::cluster::commands::down::{self, DownOptions};
use crate::cluster::commands::list::{self, ListedCluster};
use crate::cluster::commands::load::{self, LoadOptions};
use crate::cluster::commands::verify::{self, Inspection};
use crate::cluster::commands::{orphans, prune, reset, run};
use crate::cluster::system::{Executor, Machine};
use crate::cluster::up::{self, Started, UpOptions};
use crate::cluster::{Progress, deletion};
use crate::compile::Topology;
use crate::compile::plan::Plan;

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
    up::up_one(&Machine, topology, options, &mut on_progress)
}

/// Runs [`up`] for each of `clusters` in parallel, or for the one cluster of a topology that has none. Progress
/// comes with the cluster's key. None is replaced until all have passed their checks, and if one fails, none that
/// this made is left. The first has the current context.
///
/// # Errors
///
/// The error of the cluster that failed.
pub fn up_all(
    topology: &Topology,
    options: &UpOptions,
    on_progress: impl Fn(Option<&str>, Progress<'_>) + Sync,
) -> Result<Vec<Started>, Error> {
    up::up_all(&Machine, topology, options, &on_progress)
}

/// Returns each of a topology's running clusters to its baseline, and then does what [`up_all`] does with
/// [`Existing::Reuse`](crate::Existing::Reuse). The baseline is the state in which [`up`] left a new cluster.
///
/// Every object that was made since is removed, and every other is restored, by writing to the cluster's etcd. It
/// returns once the baseline's workloads are Ready. [`UpOptions::existing`] and [`UpOptions::owner`] are ignored.
///
/// # Errors
///
/// [`Error::UnknownCluster`], [`Error::CannotReset`] or [`Error::ConfigDiffers`] before any object is changed, and
/// those of [`up_all`].
pub fn reset(
    topology: &Topology,
    options: &UpOptions,
    on_progress: impl Fn(Option<&str>, Progress<'_>) + Sync,
) -> Result<Vec<Started>, Error> {
    reset::reset(&Machine, topology, options, &on_progress)
}

/// Takes the present state of each of a topology's running clusters as the baseline for [`reset`](crate::reset). Of the
/// options, it uses [`UpOptions::timeout`] and [`UpOptions::interrupt`].
///
/// # Errors
///
/// [`Error::UnknownCluster`], [`Error::ConfigDiffers`], [`Error::CannotReset`] or [`Error::Program`].
pub fn save_baseline(
    topology: &Topology,
    options: &UpOptions,
    on_progress: impl Fn(Option<&str>, Progress<'_>) + Sync,
) -> Result<(), Error> {
    reset::save_baseline(&Machine, topology, options, &on_progress)
}

/// Brings the running cluster that the plan names to that plan, and calls `on_change` for
/// each change once it is made. What is right already is not written to.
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

/// Does what [`apply`] does, and reports warnings too, such as a taint that it leaves missing.
///
/// # Errors
///
/// As for [`apply`].
pub fn apply_with(
    plan: &Plan,
    options: &ApplyOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<(), Error> {
    apply::apply(&Machine, plan, options, &mut on_progress)
}

/// Runs the `sharedSetup` of a topology with several `clusters`, once [`apply`] has been called for each. It takes
/// their plans in order. For a topology with one cluster it does nothing, since [`apply`] has run those steps.
///
/// # Errors
///
/// As for [`apply`].
pub fn apply_shared_setup(
    plans: &[&Plan],
    options: &ApplyOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<(), Error> {
    apply::apply_shared_setup(&Machine, plans, options, &mut on_progress)
}

/// Returns how the cluster that the plan names differs from it. Set `interrupt` to stop early.
///
/// # Errors
///
/// [`Error::UnknownCluster`], [`Error::MissingProgram`] or [`Error::Program`] if it cannot be reached.
pub fn verify(plan: &Plan, interrupt: Option<&AtomicBool>) -> Result<Vec<Difference>, Error> {
    inspect(plan, interrupt).map(|inspection| inspection.differences)
}

/// Does what [`verify`] does, and also says what was compared and what could not be.
///
/// # Errors
///
/// As for [`verify`].
pub fn inspect(plan: &Plan, interrupt: Option<&AtomicBool>) -> Result<Inspection, Error> {
    verify::inspect(Executor::new(&Machine, interrupt), plan)
}

/// Loads images into the nodes of a running cluster that lack them, restarts the workloads whose image
/// has changed, and returns a line for each change.
///
/// # Errors
///
/// [`Error::Missing`] for an image, an archive or a pool, [`Error::UnknownCluster`], or [`Error::Program`].
pub fn load(plan: &Plan, options: &LoadOptions) -> Result<Vec<String>, Error> {
    load_with(plan, options, |_| {})
}

/// Does what [`load`] does, and reports its progress, such as the output of a build.
///
/// # Errors
///
/// Those of [`load`], and [`Error::Setup`] if a build or a restarted workload fails.
pub fn load_with(
    plan: &Plan,
    options: &LoadOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<Vec<String>, Error> {
    load::load(&Machine, plan, options, &mut on_progress)
}

/// Deletes a cluster and its context, and says whether there was one. It waits for an
/// [`up`] of that name to end.
///
/// # Errors
///
/// [`Error::InvalidName`], [`Error::MissingProgram`] or [`Error::Program`].
pub fn down(name: &str, kubeconfig: Option<&Path>) -> Result<bool, Error> {
    down_with(
        name,
        &DownOptions {
            kubeconfig: kubeconfig.map(Into::into),
            ..DownOptions::default()
        },
        |_| {},
    )
}

/// Does what [`down`] does, with more options, and reports its progress.
///
/// # Errors
///
/// Those of [`down`], and [`Error::Write`] if the folder for logs cannot be written. Nothing is deleted then.
pub fn down_with(
    name: &str,
    options: &DownOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<bool, Error> {
    down::down_named(&Machine, name, options, &mut on_progress)
}

/// Deletes the clusters that [`up_all`] makes of a topology, each after its `teardown`. If one fails, it goes on to the
/// rest.
///
/// # Errors
///
/// Those of [`down_with`], and two with which nothing is deleted: [`Error::Invalid`] if the topology does not name
/// its clusters for certain, and [`Error::AmbiguousName`].
pub fn down_all(
    topology: &Topology,
    options: &DownOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<(), Error> {
    down::down(&Machine, topology, options, &mut on_progress)
}

/// Saves `kind export logs` of a cluster, if it exists. A failure comes as a [`Progress::Warning`].
pub fn save_logs(name: &str, folder: &Path, mut on_progress: impl FnMut(Progress<'_>)) {
    down::save_logs(&Machine, name, folder, &mut on_progress);
}

/// Lists the kind clusters on the engine, by name.
///
/// # Errors
///
/// [`Error::MissingProgram`] or [`Error::Program`].
pub fn list() -> Result<Vec<ListedCluster>, Error> {
    list::list(&Machine)
}

/// Deletes each cluster that [`list`] calls orphaned, and returns their names. If one fails, it goes
/// on to the rest. Each loses its context from the kubeconfig that got it, and has a folder of its own in
/// [`DownOptions::logs`].
///
/// # Errors
///
/// Those of [`down_with`].
pub fn down_orphans(
    options: &DownOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<Vec<String>, Error> {
    orphans::down_orphans(&Machine, options, &mut on_progress)
}

/// Removes each registry and network that kind-config made and that no cluster uses, and names them.
/// A registry is in use while it shares a network with any node, and so is all that a starting cluster needs.
/// A registry's images go with it.
///
/// # Errors
///
/// [`Error::MissingProgram`] or [`Error::Program`].
pub fn prune() -> Result<Vec<String>, Error> {
    prune::prune(&Machine)
}

/// Starts a topology's clusters, calls `command`, and deletes the clusters that it made. One that another `run` has
/// reused meanwhile is left for that to delete. With [`UpOptions::reset`], a new cluster is kept for the next call.
///
/// The name is unique, unless [`Options::name`](crate::Options::name) is set or [`UpOptions::existing`] takes an
/// existing cluster. `command` returns whether it succeeded. If it did not, [`UpOptions::logs`] and
/// [`UpOptions::retain`] apply.
///
/// # Errors
///
/// Those of [`up_all`], and [`Error::Program`] if a cluster cannot be deleted.
pub fn run(
    topology: &Topology,
    options: &UpOptions,
    on_progress: impl Fn(Option<&str>, Progress<'_>) + Sync,
    command: impl FnOnce(&[Started]) -> bool,
) -> Result<(), Error> {
    run::run(&Machine, topology, options, &on_progress, command)
}

impl Started {
    /// Deletes the cluster if the call that returned this made it, and returns whether it did. A cluster that was
    /// reused, that has been replaced since, or that a `run` is using, stays.
    ///
    /// # Errors
    ///
    /// [`Error::MissingProgram`] or [`Error::Program`].
    pub fn roll_back(&self) -> Result<bool, Error> {
        deletion::roll_back(self, Executor::new(&Machine, None))
    }
}
