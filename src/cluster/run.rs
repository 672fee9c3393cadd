//! Clusters that last as long as one command.

use super::{DownOptions, Existing, Progress, Started, UpOptions, down::down_one, kind::Kind, rollback, up_all::up_on};
use crate::{
    api::Topology,
    error::Error,
    host::{Executor, Machine, System},
};

/// Starts a topology's clusters, calls `command`, and deletes the clusters that it made.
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
    on_progress: &(dyn Fn(Option<&str>, Progress<'_>) + Sync),
    command: impl FnOnce(&[Started]) -> bool,
) -> Result<(), Error> {
    let mut topology = topology.clone();
    if !topology.has_name_option() && options.existing == Existing::Refuse {
        topology = topology.uniquely_named();
    }
    let all = up_on(system, &topology, options, on_progress)?;
    let has_failed = !command(&all);
    let mut outcome = Ok(());
    let tell = &mut |progress: Progress<'_>| on_progress(None, progress);
    for started in &all {
        let name = &started.plan.name;
        let down = DownOptions {
            kubeconfig: Some(started.kubeconfig.clone()),
            ignores_interrupts: true,
            ..DownOptions::default()
        };
        if let Some(folder) = options.logs.as_ref().filter(|_| has_failed) {
            let folder = started.cluster.as_ref().map_or_else(|| folder.clone(), |key| folder.join(key));
            rollback::save_logs(
                Kind { cluster: name, kubeconfig: None, executor: Executor::new(system, None) },
                &folder,
                tell,
            );
        }
        if started.reused || (has_failed && options.retain) {
            tell(Progress::Step(&format!(
                "Keeping cluster \"{name}\"; delete it with `kind-config down --name {name}`"
            )));
        } else if let Err(error) = down_one(system, name, &down, tell) {
            tell(Progress::Warning(&format!("cluster \"{name}\" may be left; try `kind-config down --name {name}`")));
            outcome = Err(error);
        } else {
            tell(Progress::Step(&format!("Deleted cluster \"{name}\".")));
        }
    }
    outcome
}
