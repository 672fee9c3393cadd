use std::path::Path;

use super::{kind::Kind, runner};
use crate::{error::Error, kind::is_cluster_name};

/// Deletes a cluster and its context, and says whether there was one. It waits for an
/// [`up`](crate::up) of that name to end.
///
/// # Errors
///
/// [`Error::InvalidName`], [`Error::MissingProgram`] or [`Error::Program`].
pub fn down(name: &str, kubeconfig: Option<&Path>) -> Result<bool, Error> {
    if !is_cluster_name(name) {
        return Err(Error::InvalidName(name.into()));
    }
    let kind = Kind { cluster: name, kubeconfig, interrupt: None };
    let _lock = runner::lock(name, None, &mut |_| {})?;
    // Even with no containers there may be a context to remove, and a kind that cannot list may still delete.
    let existed = kind.exists().unwrap_or(true);
    kind.delete().map(|()| existed)
}
