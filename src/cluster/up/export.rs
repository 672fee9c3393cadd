//! Puts the cluster's context in the user's kubeconfig.

use std::path::Path;

use super::options::KubeconfigServer;
use crate::base::error::Error;
use crate::cluster::clients::error::ClientError;
use crate::cluster::clients::kubeconfig;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::retry::StepResult;

pub(super) fn export(
    cluster: &ClusterHandle<'_>,
    file: &Path,
    server: KubeconfigServer,
) -> StepResult {
    let (context, credentials) = (
        &cluster.plan.context,
        cluster.kubectl.credentials().unwrap_or_default(),
    );
    if !kubeconfig::is_exported(&credentials, file, context)
        && kubeconfig::merge(&credentials, file).is_none()
    {
        // This may pass, since another program may hold the file's lock.
        cluster
            .kind
            .export_kubeconfig()
            .map_err(ClientError::from)?;
    }
    if server == KubeconfigServer::Host {
        return Ok(());
    }
    let Some(address) = cluster.network()?.api_server else {
        let cause =
            "the engine does not give the control plane's address; leave out --kubeconfig-server"
                .into();
        return Err(Error::Kubeconfig {
            path: file.into(),
            cause,
        }
        .into());
    };
    let command = kubeconfig::edit(cluster.executor.system, file, "set-cluster", context);
    Ok(command
        .flag("server", format!("https://{address}"))
        .execute()?)
}
