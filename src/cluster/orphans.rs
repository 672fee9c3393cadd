//! Deletes the clusters whose `run` or test process ended without deleting them.

use super::deletion::{Deletable, delete};
use super::engine::Engine;
use super::kind::Kind;
use super::list::list_on;
use super::locks::ClusterLocks;
use super::ownership::Ownership;
use super::{DownOptions, Progress, preflight, rollback};
use crate::base::error::Error;
use crate::cluster::system;
use crate::cluster::system::{Executor, Machine, System};

/// Deletes each cluster that [`list`](crate::list) calls orphaned, and returns their names. If one fails, it goes
/// on to the rest. Each loses its context from the kubeconfig that got it, and has a folder of its own in
/// [`DownOptions::logs`].
///
/// # Errors
///
/// Those of [`down_with`](crate::down_with).
pub fn down_orphans(
    options: &DownOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<Vec<String>, Error> {
    down_orphans_on(&Machine, options, &mut on_progress)
}

pub(crate) fn down_orphans_on(
    system: &dyn System,
    options: &DownOptions,
    tell: &mut dyn FnMut(Progress<'_>),
) -> Result<Vec<String>, Error> {
    preflight::for_down(options)?;
    let (mut deleted, mut outcome) = (Vec::new(), Ok(()));
    for name in list_on(system)?
        .into_iter()
        .filter(|cluster| cluster.orphaned)
        .map(|cluster| cluster.name)
    {
        match delete_if_orphaned(&name, options, options.executor(system), tell) {
            Ok(true) => {
                tell(Progress::Step(&format!("Deleted cluster \"{name}\".")));
                deleted.push(name);
            }
            Ok(false) => tell(Progress::Step(&format!(
                "Leaving cluster \"{name}\", which another command has taken"
            ))),
            Err(error) => {
                tell(Progress::Warning(&format!(
                    "cluster \"{name}\" may be left: {}",
                    error.summary()
                )));
                outcome = outcome.and(Err(error));
            }
        }
    }
    outcome.map(|()| deleted)
}

/// Looks again under the lock, since another command may have reused or replaced the cluster since it was listed.
fn delete_if_orphaned(
    name: &str,
    options: &DownOptions,
    executor: Executor<'_>,
    tell: &mut dyn FnMut(Progress<'_>),
) -> Result<bool, Error> {
    let locks = ClusterLocks::take([name], executor, tell)?;
    let ids = Engine::new(executor).container_ids(name)?;
    let Some(ownership) =
        Ownership::read(executor.system, name).filter(|ownership| ownership.is_about(&ids))
    else {
        return Ok(false);
    };
    let Some(abandoned) = ownership.abandoned(&locks, executor.system)? else {
        return Ok(false);
    };
    if let Some(folder) = &options.logs {
        rollback::save_logs(
            Kind {
                cluster: name,
                kubeconfig: None,
                executor,
            },
            &folder.join(name),
            tell,
        );
    }
    // kind would make the folder of a kubeconfig that is gone.
    let scratch = system::private_folder()?;
    let kubeconfig = if ownership.kubeconfig.exists() {
        ownership.kubeconfig
    } else {
        scratch.path().join("kubeconfig")
    };
    delete(
        Deletable::abandoned(&abandoned),
        &locks,
        Some(&kubeconfig),
        executor,
    )
    .map(|()| true)
}
