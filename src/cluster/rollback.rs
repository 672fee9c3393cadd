//! What the runner does with a cluster that it made and could not finish.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::deletion::{Deletable, delete};
use super::kind::Kind;
use super::locks::ClusterLocks;
use super::session::Session;
use super::{Progress, ownership};
use crate::base::error::Error;
use crate::base::failure::Cause;

/// How long the engine may take to finish making a container for a client that is gone.
const SETTLE: Duration = Duration::from_secs(1);

pub(super) fn for_good(session: &mut Session<'_>, error: &Error, locks: &ClusterLocks) {
    let options = session.options;
    if let Some(folder) = &options.logs {
        save_logs(unstoppable(session), folder, &mut |progress| {
            session.tell(progress)
        });
    }
    if !options.retains() {
        delete_unfinished(session, error, locks);
        return;
    }
    let (kind, name) = (unstoppable(session), session.kind.cluster);
    ownership::forget(session.executor.system, name);
    if kind.exists().unwrap_or(true) {
        // The context is for looking into the failure, and a cluster that has none is kept all the same.
        let _ = kind.export_kubeconfig();
        session.say(&keeping(name));
    }
}

/// Undoes a cluster that is whole, since another of its topology has failed.
pub(super) fn for_a_sibling(session: &mut Session<'_>, locks: &ClusterLocks) {
    let (Some(created), name) = (session.created.clone(), session.kind.cluster) else {
        return;
    };
    if session.options.retains() {
        ownership::forget(session.executor.system, name);
        return session.say(&keeping(name));
    }
    session.say(&format!(
        "Deleting cluster \"{name}\", since another failed"
    ));
    if delete(
        Deletable::created(&created),
        locks,
        session.kind.kubeconfig,
        session.executor.for_cleanup(),
    )
    .is_err()
    {
        session.say(&could_not_delete(name));
    }
}

pub(super) fn keeping(name: &str) -> String {
    format!("Keeping cluster \"{name}\"; delete it with `kind-config down --name {name}`")
}

pub(super) fn could_not_delete(name: &str) -> String {
    format!("Cluster \"{name}\" could not be deleted; try `kind-config down --name {name}`")
}

/// Each of `clusters` has a folder of its own, named after its key.
pub(super) fn logs_folder(folder: &Path, key: Option<&str>) -> PathBuf {
    key.map_or_else(|| folder.into(), |key| folder.join(key))
}

/// Whether the name is free again.
pub(super) fn for_another_attempt(
    session: &mut Session<'_>,
    error: &Error,
    attempt: u32,
    locks: &ClusterLocks,
) -> bool {
    if let Some(folder) = &session.options.logs {
        save_logs(
            session.kind,
            &folder.join(format!("attempt-{attempt}")),
            &mut |progress| session.tell(progress),
        );
    }
    delete_unfinished(session, error, locks)
}

/// kind fails if any one log is missing, as on a broken node, so that is no reason to keep the cluster.
pub(super) fn save_logs(kind: Kind<'_>, folder: &Path, tell: &mut dyn FnMut(Progress<'_>)) {
    if !kind.exists().unwrap_or(true) {
        return;
    }
    match kind.export_logs(folder) {
        Ok(()) => tell(Progress::Step(&format!(
            "Saved the logs in {}",
            folder.display()
        ))),
        Err(error) => {
            tell(Progress::Warning(&format!(
                "{} lacks some or all logs: {}",
                folder.display(),
                error.summary()
            )));
        }
    }
}

fn unstoppable<'a>(session: &Session<'a>) -> Kind<'a> {
    Kind {
        executor: session.executor.for_cleanup(),
        ..session.kind
    }
}

fn delete_unfinished(session: &mut Session<'_>, error: &Error, locks: &ClusterLocks) -> bool {
    let Some(created) = session.created.clone() else {
        return true;
    };
    let (kind, name) = (unstoppable(session), session.kind.cluster);
    // A pull comes before any container.
    if !matches!(error, Error::Start(failure) if matches!(failure.cause, Cause::ImagePull(_))) {
        session.say(&format!("Deleting the unfinished cluster \"{name}\""));
    }
    // kind also gives up at the first container that fails, while the engine is still making the others.
    let was_cut_short = match error {
        Error::Start(failure) => {
            matches!(failure.cause, Cause::CreateTimeout(_) | Cause::PortInUse(_))
        }
        other => matches!(other, Error::Interrupted | Error::NameTaken(_)),
    };
    let attempt = || {
        delete(
            Deletable::created(&created),
            locks,
            kind.kubeconfig,
            kind.executor,
        )
    };
    let mut outcome = attempt();
    if was_cut_short || outcome.is_err() {
        session.executor.system.sleep(SETTLE);
        outcome = attempt();
    }
    let is_left = outcome.is_err() && kind.exists().unwrap_or(true);
    if is_left {
        session.say(&could_not_delete(name));
    }
    !is_left
}
