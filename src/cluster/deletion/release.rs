//! The end of a cluster that a program made for itself, some time after `up`. By then the name may be another cluster's.

use super::delete::{Deletable, delete};
use super::ownership::{self, Ownership};
use crate::base::error::Error;
use crate::cluster::clients::engine::Engine;
use crate::cluster::hooks;
use crate::cluster::locks::ClusterLocks;
use crate::cluster::progress::Progress;
use crate::cluster::system::{Executor, Lock};
use crate::cluster::up::Started;

/// Deletes a cluster that the `up` which returned it made, and returns whether it did.
pub(crate) fn roll_back(started: &Started, executor: Executor<'_>) -> Result<bool, Error> {
    let Some(created) = &started.created else {
        return Ok(false);
    };
    let locks = ClusterLocks::take([created.name()], executor, &mut |_| {})?;
    let now = Engine::new(executor)
        .container_ids(created.name())
        .unwrap_or_default();
    let was_replaced = ownership::are_other_containers(created.container_ids(), &now);
    if was_replaced || locks.is_in_use(created.name(), executor.system)? {
        return Ok(false);
    }
    hooks::teardown(&started.plan, executor, &mut |_| {});
    delete(
        Deletable::created(created),
        &locks,
        Some(&started.kubeconfig),
        executor,
    )
    .map(|()| true)
}

/// Gives up this process's claim on a cluster. The last owner to do so deletes it, unless `keeps` is set.
pub(crate) fn release(
    started: &Started,
    in_use: Option<Lock>,
    keeps: bool,
    executor: Executor<'_>,
    tell: &mut dyn FnMut(Progress<'_>),
) -> Result<(), Error> {
    let (name, system) = (started.plan.name.as_str(), executor.system);
    let Some(claim) = &started.claim else {
        tell(Progress::Step(&keeping(name)));
        return Ok(());
    };
    let locks = ClusterLocks::take([name], executor, tell)?;
    drop(in_use);
    let now = Engine::new(executor).container_ids(name).ok();
    // Whoever deletes, replaces or keeps the cluster through us takes us out of its file.
    let mut ownership = Ownership::read(system, name).filter(|stored| stored.has(&claim.owner));
    if ownership.is_none() && (!claim.is_stored || claim.ownership.has_unique_name()) {
        ownership = Some(claim.ownership.clone());
    }
    let Some(mut ownership) = ownership
        .filter(|ownership| !ownership.was_replaced_by(now.as_deref().unwrap_or_default()))
    else {
        let is_gone = now.is_some_and(|ids| ids.is_empty());
        tell(Progress::Step(&if is_gone {
            format!("There is no cluster \"{name}\".")
        } else {
            keeping(name)
        }));
        return Ok(());
    };
    ownership.remove(&claim.owner);
    if keeps {
        ownership::forget(system, name);
        tell(Progress::Step(&keeping(name)));
    } else if let Some(abandoned) = ownership.abandoned(&locks, system)? {
        hooks::teardown(&started.plan, executor, tell);
        delete(
            Deletable::abandoned(&abandoned),
            &locks,
            Some(&started.kubeconfig),
            executor,
        )?;
        tell(Progress::Step(&format!("Deleted cluster \"{name}\".")));
    } else {
        // Even if this fails, we count as gone once we have ended.
        let _ = ownership.write(system);
        tell(Progress::Step(&format!(
            "Keeping cluster \"{name}\", since another command is using it"
        )));
    }
    Ok(())
}

pub(in crate::cluster) fn keeping(name: &str) -> String {
    format!("Keeping cluster \"{name}\"; delete it with `kind-config down --name {name}`")
}

pub(in crate::cluster) fn could_not_delete(name: &str) -> String {
    format!("Cluster \"{name}\" could not be deleted; try `kind-config down --name {name}`")
}
