//! The files that we keep about clusters. They must outlast a restart of the machine, as the containers do, so they are
//! not with the locks in `/tmp`.

use std::path::PathBuf;

use super::{LOCKS_VARIABLE, System};

/// Returns the file that says which processes a temporary cluster is for.
pub(crate) fn owners_path(system: &dyn System, cluster: &str) -> Option<PathBuf> {
    path(
        system,
        &format!("kind-config-{cluster}.owner"),
        &format!("owners/{cluster}.json"),
    )
}

/// Returns the kubeconfig in which one of `clusters` is the current context.
pub(crate) fn own_kubeconfig_path(system: &dyn System, cluster: &str) -> Option<PathBuf> {
    let path = path(
        system,
        &format!("kind-config-{cluster}.kubeconfig"),
        &format!("kubeconfigs/{cluster}.yaml"),
    )?;
    std::path::absolute(path).ok()
}

fn path(system: &dyn System, beside_locks: &str, in_state_folder: &str) -> Option<PathBuf> {
    let variable = |name| {
        system
            .env_var(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    if let Some(folder) = variable(LOCKS_VARIABLE) {
        return Some(folder.join(beside_locks));
    }
    let state = variable("XDG_STATE_HOME").filter(|folder| folder.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?;
    Some(state.join("kind-config").join(in_state_folder))
}
