//! Finds out why a cluster does not start, while it is starting and after kind has given up, and why a pod does not.

mod crash;
mod pod_report;
mod pod_watch;
mod signs;

use std::time::{Duration, Instant};

use self::crash::Crash;
pub(super) use self::crash::has_booted;
pub(super) use self::pod_report::describe_pods;
pub(super) use self::pod_watch::PodWatch;
use super::clients::error::{ErrorKind, classify};
use super::handle::ClusterHandle;
use super::reporter::Reporter;
use crate::base::error::Error;
use crate::base::failure::{Cause, StartFailure};

/// A healthy start moves on sooner than this, and so pays nothing for being watched.
const QUIET: Duration = Duration::from_secs(8);
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

/// Looks into the nodes for a program that keeps crashing, from time to time while nothing else happens.
pub(super) struct CrashWatch {
    started: Instant,
    limit: Option<Duration>,
    next_look: Instant,
}

impl CrashWatch {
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
    pub fn tick(&mut self, cluster: &ClusterHandle<'_>) -> Result<(), Error> {
        let system = cluster.executor.system;
        let now = system.now();
        if let Some(limit) = self.limit
            && now - self.started >= limit
        {
            return Err(StartFailure::new(Cause::CreateTimeout(limit), "").into());
        }
        if now < self.next_look {
            return Ok(());
        }
        let crashes = crash::all(cluster.plan, &cluster.engine);
        // A busy machine, or a large cluster, is asked less often.
        let after = system.now();
        self.next_look = after + BETWEEN_LOOKS.max((after - now) * 2);
        match crashes.iter().find(|crash| crash.is_hopeless()) {
            Some(crash) => Err(crash.failure().into()),
            None => Ok(()),
        }
    }
}

/// Turns a program's error into a known fault of the host, if it shows one.
pub(super) fn of_host(error: Error) -> Error {
    match &error {
        Error::Program { output, .. } => signs::of_the_host(output).map_or(error, Error::from),
        _ => error,
    }
}

/// Finds the cause of an error in a cluster that this run is creating. After a timeout, it warns of what is crashing.
pub(super) fn of_new_cluster(
    error: Error,
    cluster: &ClusterHandle<'_>,
    reporter: &mut Reporter<'_>,
) -> Error {
    let is_timeout = match &error {
        Error::Program {
            output,
            was_shown: true,
            ..
        } => return after_kind(output, cluster).map_or(error, Error::from),
        Error::Start(failure) => matches!(failure.cause, Cause::CreateTimeout(_)),
        other => matches!(other, Error::Timeout { .. }),
    };
    if is_timeout {
        for failure in crash::all(cluster.plan, &cluster.engine)
            .iter()
            .take(3)
            .map(Crash::failure)
        {
            reporter.warn(format!("{}: {}", failure.cause, failure.said));
        }
    }
    error
}

fn after_kind(output: &str, cluster: &ClusterHandle<'_>) -> Option<StartFailure> {
    let (plan, engine) = (cluster.plan, &cluster.engine);
    let of_kubeadm = signs::of_kubeadm(output, plan);
    if let Some(failure) = signs::of_the_host(output) {
        // A port that kubeadm finds taken is a node's, and not the host's.
        if of_kubeadm.is_none() || !matches!(failure.cause, Cause::PortInUse(_)) {
            return Some(failure);
        }
    }
    if let Some(crash) = crash::all(plan, engine)
        .iter()
        .find(|crash| !crash.waits_for_another())
    {
        return Some(crash.failure());
    }
    if of_kubeadm.is_some() {
        return of_kubeadm;
    }
    let logs = cluster
        .executor
        .each(&plan.nodes, |node| engine.boot_log(&node.container));
    logs.iter().find_map(|log| signs::of_the_host(log))
}

/// Whether a new cluster from the same topology might do better.
pub(super) fn may_pass(error: &Error) -> bool {
    let is_rejection = |output: &str| classify(output) == ErrorKind::Rejected;
    match error {
        Error::Start(failure) => match &failure.cause {
            Cause::Component { component, .. } => {
                component == "kubeadm"
                    && failure.diagnostic.is_none()
                    && !is_rejection(&failure.said)
            }
            Cause::PortInUse(_) => failure.diagnostic.is_none(),
            Cause::ImagePull(_) => {
                !is_rejection(&failure.said) && !signs::has_any(&failure.said, &["not found"])
            }
            Cause::CreateTimeout(_) | Cause::InotifyLimit => true,
            Cause::DiskFull | Cause::EngineDown => false,
        },
        Error::Program { output, .. } => !is_rejection(output),
        Error::Timeout { .. } => true,
        _ => false,
    }
}
