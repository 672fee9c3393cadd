use std::path::{Path, PathBuf};

use super::{Progress, kind::Kind, rollback, runner};
use crate::{error::Error, host, kind::is_cluster_name};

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
    if !is_cluster_name(name) {
        return Err(Error::InvalidName(name.into()));
    }
    let kind = Kind {
        cluster: name,
        kubeconfig: options.kubeconfig.as_deref(),
        interrupt: options.ignores_interrupts.then_some(&rollback::NEVER),
    };
    let _lock = runner::lock(name, None, &mut on_progress)?;
    // Even with no containers there may be a context to remove, and a kind that cannot list may still delete.
    let existed = kind.exists().unwrap_or(true);
    if let Some(folder) = &options.logs {
        host::check_folder(folder)?;
        rollback::save_logs(kind, folder, &mut on_progress);
    }
    kind.delete().map(|()| existed)
}

/// Saves `kind export logs` of a cluster, if it exists. A failure comes as a [`Progress::Warning`].
pub fn save_logs(name: &str, folder: &Path, mut on_progress: impl FnMut(Progress<'_>)) {
    rollback::save_logs(Kind { cluster: name, kubeconfig: None, interrupt: None }, folder, &mut on_progress);
}
