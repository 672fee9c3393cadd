use std::path::{Path, PathBuf};

use super::{Progress, kind::Kind, rollback, runner};
use crate::{
    api::Topology,
    error::Error,
    host,
    host::{Executor, Machine, System},
    kind::is_cluster_name,
};

/// How [`down_with`] works.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DownOptions {
    /// The kubeconfig that loses the cluster's context. Default: the one that kind chooses.
    pub kubeconfig: Option<PathBuf>,
    /// The folder that first gets `kind export logs`.
    pub logs: Option<PathBuf>,
    /// Whether kind is kept from the terminal's Ctrl-C, for a caller that handles it and is cleaning up.
    pub ignores_interrupts: bool,
    /// For [`down_all`]: whether the topology is only a default, which the user did not choose. A name in its
    /// [`Options`](crate::Options) is then enough, and may be the whole name of a cluster.
    pub topology_is_optional: bool,
}

/// Deletes a cluster and its context, and says whether there was one. It waits for an
/// [`up`](crate::up) of that name to end.
///
/// # Errors
///
/// [`Error::InvalidName`], [`Error::MissingProgram`] or [`Error::Program`].
pub fn down(name: &str, kubeconfig: Option<&Path>) -> Result<bool, Error> {
    down_with(name, &DownOptions { kubeconfig: kubeconfig.map(Into::into), ..DownOptions::default() }, |_| {})
}

/// [`down`], with more options and with word of its progress.
///
/// # Errors
///
/// Those of [`down`], and [`Error::Write`] if the folder for logs cannot be written. Nothing is deleted then.
pub fn down_with(name: &str, options: &DownOptions, mut on_progress: impl FnMut(Progress<'_>)) -> Result<bool, Error> {
    down_one(&Machine, name, options, &mut on_progress)
}

/// Deletes the clusters that [`up_all`](crate::up_all) makes of a topology.
///
/// # Errors
///
/// Those of [`down_with`], and [`Error::Invalid`] if the topology does not name its clusters.
pub fn down_all(
    topology: &Topology,
    options: &DownOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<(), Error> {
    down_on(&Machine, topology, options, &mut on_progress)
}

pub(crate) fn down_on(
    system: &dyn System,
    topology: &Topology,
    options: &DownOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<(), Error> {
    for (key, name) in names(topology, options)? {
        let logs =
            options.logs.as_ref().map(|folder| key.as_ref().map_or_else(|| folder.clone(), |key| folder.join(key)));
        let existed = down_one(system, &name, &DownOptions { logs, ..options.clone() }, on_progress)?;
        let outcome = if existed { "Deleted cluster" } else { "There is no cluster" };
        on_progress(Progress::Step(&format!("{outcome} \"{name}\".")));
    }
    Ok(())
}

/// Each with its key, if the topology has `clusters`.
fn names(topology: &Topology, options: &DownOptions) -> Result<Vec<(Option<String>, String)>, Error> {
    let keys = topology.clusters();
    if let Some(name) = topology.name_from_outside().filter(|_| options.topology_is_optional) {
        // With `clusters`, it is the start of their names, unless it is one of them in whole.
        if keys.is_empty() || keys.iter().any(|key| name == key || name.ends_with(&format!("-{key}"))) {
            return Ok(vec![(None, name.into())]);
        }
    }
    let mut names = Vec::new();
    for (key, topology) in topology.each_cluster() {
        let name = topology.cluster_name()?;
        if name == "kind" && topology.has_empty_name_option() {
            return Err(Error::InvalidName(String::new()));
        }
        names.push((key, name));
    }
    Ok(names)
}

pub(super) fn down_one(
    system: &dyn System,
    name: &str,
    options: &DownOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<bool, Error> {
    if !is_cluster_name(name) {
        return Err(Error::InvalidName(name.into()));
    }
    let kind = Kind {
        cluster: name,
        kubeconfig: options.kubeconfig.as_deref(),
        executor: if options.ignores_interrupts {
            Executor::uninterruptible(system)
        } else {
            Executor::new(system, None)
        },
    };
    let _lock = runner::lock(name, kind.executor, on_progress)?;
    // Even with no containers there may be a context to remove, and a kind that cannot list may still delete.
    let existed = kind.exists().unwrap_or(true);
    if let Some(folder) = &options.logs {
        host::check_folder(folder)?;
        rollback::save_logs(kind, folder, on_progress);
    }
    kind.delete().map(|()| existed)
}

/// Saves `kind export logs` of a cluster, if it exists. A failure comes as a [`Progress::Warning`].
pub fn save_logs(name: &str, folder: &Path, mut on_progress: impl FnMut(Progress<'_>)) {
    rollback::save_logs(
        Kind { cluster: name, kubeconfig: None, executor: Executor::new(&Machine, None) },
        folder,
        &mut on_progress,
    );
}
