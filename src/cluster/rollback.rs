//! What the runner does with a cluster that it made and could not finish.

use std::{path::Path, time::Duration};

use super::{Progress, kind::Kind, session::Session};
use crate::{error::Error, failure::Cause};

/// How long the engine may take to finish making a container for a client that is gone.
const SETTLE: Duration = Duration::from_secs(1);

pub(super) fn for_good(session: &mut Session<'_>, error: &Error) {
    let options = session.options;
    if let Some(folder) = &options.logs {
        save_logs(unstoppable(session), folder, &mut |progress| session.tell(progress));
    }
    if !options.retains() {
        delete(session, error);
        return;
    }
    let (kind, name) = (unstoppable(session), session.kind.cluster);
    if kind.exists().unwrap_or(true) {
        // The context is for looking into the failure, and a cluster that has none is kept all the same.
        let _ = kind.export_kubeconfig();
        session.say(&format!("Keeping cluster \"{name}\"; delete it with `kind-config down --name {name}`"));
    }
}

/// Whether the name is free again.
pub(super) fn for_another_attempt(session: &mut Session<'_>, error: &Error, attempt: u32) -> bool {
    if let Some(folder) = &session.options.logs {
        save_logs(session.kind, &folder.join(format!("attempt-{attempt}")), &mut |progress| session.tell(progress));
    }
    delete(session, error)
}

/// kind fails if any one log is missing, as on a broken node, so that is no reason to keep the cluster.
pub(super) fn save_logs(kind: Kind<'_>, folder: &Path, tell: &mut dyn FnMut(Progress<'_>)) {
    if !kind.exists().unwrap_or(true) {
        return;
    }
    match kind.export_logs(folder) {
        Ok(()) => tell(Progress::Step(&format!("Saved the logs in {}", folder.display()))),
        Err(error) => {
            tell(Progress::Warning(&format!("{} lacks some or all logs: {}", folder.display(), error.summary())));
        }
    }
}

fn unstoppable<'a>(session: &Session<'a>) -> Kind<'a> {
    Kind { executor: session.executor.for_cleanup(), ..session.kind }
}

fn delete(session: &mut Session<'_>, error: &Error) -> bool {
    let (kind, name) = (unstoppable(session), session.kind.cluster);
    // A pull comes before any container.
    if !matches!(error, Error::Start(failure) if matches!(failure.cause, Cause::ImagePull(_))) {
        session.say(&format!("Deleting the unfinished cluster \"{name}\""));
    }
    let was_cut_short = match error {
        Error::Start(failure) => matches!(failure.cause, Cause::CreateTimeout(_)),
        other => matches!(other, Error::Interrupted),
    };
    let mut outcome = kind.delete();
    if was_cut_short || outcome.is_err() {
        session.executor.system.sleep(SETTLE);
        outcome = kind.delete();
    }
    let is_left = outcome.is_err() && kind.exists().unwrap_or(true);
    if is_left {
        session.say(&format!("It could not be deleted; try `kind-config down --name {name}`"));
    }
    !is_left
}
