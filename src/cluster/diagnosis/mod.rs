//! Finds out why a cluster does not start: while it is starting, and after kind has given up.

mod signs;
mod trouble;

use std::time::{Duration, Instant};

use self::trouble::Trouble;
use super::session::Session;
use crate::base::error::Error;
use crate::base::failure::{Cause, StartFailure};

/// A healthy start moves on sooner than this, and so pays nothing for being watched.
const QUIET: Duration = Duration::from_secs(8);
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

/// Looks into the nodes from time to time while nothing else happens.
pub(super) struct Watch {
    started: Instant,
    limit: Option<Duration>,
    next_look: Instant,
}

impl Watch {
    pub fn new(started: Instant, limit: Option<Duration>) -> Self {
        Self {
            started,
            limit,
            next_look: started + QUIET,
        }
    }

    pub fn saw_progress(&mut self, now: Instant) {
        self.next_look = now + QUIET;
    }

    /// Fails once there is no use in waiting.
    pub fn tick(&mut self, session: &Session<'_>) -> Result<(), Error> {
        let now = session.executor.system.now();
        if let Some(limit) = self.limit.filter(|limit| now - self.started >= *limit) {
            return Err(StartFailure::new(Cause::CreateTimeout(limit), "").into());
        }
        if now < self.next_look {
            return Ok(());
        }
        let troubles = trouble::all(session.plan, &session.engine);
        // A busy machine, or a large cluster, is asked less often.
        let after = session.executor.system.now();
        self.next_look = after + BETWEEN_LOOKS.max((after - now) * 2);
        troubles
            .iter()
            .find(|trouble| trouble.is_hopeless())
            .map_or(Ok(()), |trouble| Err(trouble.failure().into()))
    }
}

/// The error with its cause and its line in the topology, as far as they can be found.
pub(super) fn explain(error: Error, session: &mut Session<'_>) -> Error {
    let failure = match &error {
        Error::Start(failure) => Some((**failure).clone()),
        Error::Program {
            output,
            was_shown: true,
            ..
        } => after_kind(output, session),
        Error::Program { output, .. } if !session.is_ours() => signs::of_the_host(output),
        _ => None,
    };
    let is_timeout = |failure: &StartFailure| matches!(failure.cause, Cause::CreateTimeout(_));
    if session.is_ours()
        && (matches!(error, Error::Timeout { .. }) || failure.as_ref().is_some_and(is_timeout))
    {
        for trouble in trouble::all(session.plan, &session.engine)
            .iter()
            .take(3)
            .map(Trouble::failure)
        {
            session.warn(format!("{}: {}", trouble.cause, trouble.said));
        }
    }
    let Some(failure) = failure else { return error };
    StartFailure {
        diagnostic: session
            .target
            .and_then(|target| target.model.locate(&failure)),
        ..failure
    }
    .into()
}

fn after_kind(output: &str, session: &Session<'_>) -> Option<StartFailure> {
    let of_kubeadm = signs::of_kubeadm(output, session.plan);
    // A port that kubeadm finds taken is a node's, and not the host's.
    let of_the_host = signs::of_the_host(output)
        .filter(|host| of_kubeadm.is_none() || !matches!(host.cause, Cause::PortInUse(_)));
    let of_a_component = || {
        let troubles = trouble::all(session.plan, &session.engine);
        troubles
            .iter()
            .find(|trouble| !trouble.waits_for_another())
            .map(Trouble::failure)
    };
    let of_a_boot = || {
        let engine = &session.engine;
        let logs = engine.executor.each(&session.plan.nodes, |node| {
            engine.last_output(&node.container)
        });
        logs.iter().find_map(|log| signs::of_the_host(log))
    };
    of_the_host
        .or_else(of_a_component)
        .or(of_kubeadm)
        .or_else(of_a_boot)
}

/// Whether a new cluster from the same topology might do better.
pub(super) fn may_pass(error: &Error) -> bool {
    match error {
        Error::Start(failure) => match &failure.cause {
            Cause::Component { component, .. } => {
                component == "kubeadm"
                    && failure.diagnostic.is_none()
                    && !signs::is_refusal(&failure.said)
            }
            Cause::PortInUse(_) => failure.diagnostic.is_none(),
            Cause::ImagePull(_) => {
                !signs::is_refusal(&failure.said) && !signs::has_any(&failure.said, &["not found"])
            }
            Cause::CreateTimeout(_) | Cause::InotifyLimit => true,
            Cause::DiskFull | Cause::EngineDown => false,
        },
        Error::Program { output, .. } => !signs::is_refusal(output),
        Error::Timeout { .. } => true,
        _ => false,
    }
}
