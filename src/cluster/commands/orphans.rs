//! Deletes the clusters whose `run` or test process ended without deleting them.

use super::down::DownOptions;
use super::list::list;
use crate::base::error::Error;
use crate::cluster::clients::engine::Engine;
use crate::cluster::clients::kind::Kind;
use crate::cluster::deletion::ownership::Ownership;
use crate::cluster::deletion::{Deletable, delete};
use crate::cluster::locks::ClusterLocks;
use crate::cluster::progress::Progress;
use crate::cluster::system::{Executor, System, private_folder};
use crate::cluster::{logs, preflight};

pub(crate) fn down_orphans(
    system: &dyn System,
    options: &DownOptions,
    tell: &mut dyn FnMut(Progress<'_>),
) -> Result<Vec<String>, Error> {
    preflight::for_down(options.logs.as_deref())?;
    let (mut deleted, mut outcome) = (Vec::new(), Ok(()));
    for name in list(system)?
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
        logs::save(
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
    let scratch = private_folder()?;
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
