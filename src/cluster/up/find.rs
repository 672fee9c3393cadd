//! Learns whether the cluster exists, and that nothing at hand would fail it later.

use std::path::Path;

use super::options::Existing;
use crate::base::error::Error;
use crate::cluster::clients::error::ErrorKind;
use crate::cluster::clients::kubeconfig;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::retry::StepResult;

/// Returns whether the cluster exists. `users_file` is the kubeconfig that is to get its context.
pub(super) fn find(
    cluster: &ClusterHandle<'_>,
    existing: Existing,
    users_file: &Path,
) -> StepResult<bool> {
    let exists = if existing.may_reuse() {
        find_to_reuse(cluster)?
    } else {
        find_to_create(cluster, existing)?
    };
    let credentials = cluster.kubectl.credentials().unwrap_or_default();
    if !kubeconfig::is_exported(&credentials, users_file, &cluster.plan.context) {
        kubeconfig::check_writable(users_file)?;
    }
    Ok(exists)
}

/// Asks for the credentials, which show that the cluster exists and are needed next.
fn find_to_reuse(cluster: &ClusterHandle<'_>) -> StepResult<bool> {
    let exists = match cluster.fetch_credentials() {
        Ok(()) => true,
        Err(failure) if matches!(failure.error, Error::UnknownCluster(_)) => false,
        Err(failure) if failure.kind == ErrorKind::NotRun => return Err(failure.into()),
        Err(_) => cluster.kind.exists()?,
    };
    if !exists {
        cluster.kubectl.check_client()?;
    }
    Ok(exists)
}

fn find_to_create(cluster: &ClusterHandle<'_>, existing: Existing) -> StepResult<bool> {
    let executor = cluster.executor;
    // The engine keeps its answer for the check of the host.
    let check_programs = || {
        executor
            .both(|| cluster.kubectl.check_client(), || cluster.engine.info())
            .0
    };
    let (client, exists) = executor.both(check_programs, || cluster.kind.exists());
    let exists = exists?;
    if exists && existing == Existing::Refuse {
        return Err(Error::ClusterExists(cluster.plan.name.clone()).into());
    }
    client?;
    Ok(exists)
}
