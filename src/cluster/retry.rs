//! Why an attempt did not succeed, and for how long it is repeated.

use std::time::Duration;

use super::clients::error::{ClientError, ErrorKind};
use super::system::Executor;
use crate::base::error::Error;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A transient failure gets this many attempts, however short the timeout.
pub(super) const FEWEST_ATTEMPTS: usize = 3;

/// Why one attempt at a step did not succeed.
pub(super) enum StepError {
    /// The step is waiting for these nodes or other things.
    Pending(Vec<String>),
    /// The next attempt may do better.
    Transient(Error),
    Fatal(Error),
}

pub(super) type StepResult<T = ()> = Result<T, StepError>;

impl From<Error> for StepError {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl From<ClientError> for StepError {
    fn from(ClientError { kind, error }: ClientError) -> Self {
        match kind {
            ErrorKind::Rejected | ErrorKind::PortInUse(_) | ErrorKind::NotRun => Self::Fatal(error),
            _ => Self::Transient(error),
        }
    }
}

/// Succeeds if there is nothing to wait for.
pub(super) fn wait_for(pending: Vec<String>) -> StepResult {
    if pending.is_empty() {
        Ok(())
    } else {
        Err(StepError::Pending(pending))
    }
}

/// Describes the first few things that a step was waiting for when its time ran out.
pub(super) fn still_waiting(pending: &[String], timeout: Duration) -> Vec<String> {
    let first = pending.iter().take(5);
    first
        .map(|what| format!("after {timeout:?}, still waiting for {what}"))
        .collect()
}

#[derive(Clone, Copy)]
pub(super) struct RetryPolicy {
    /// How long a step may take in all.
    pub timeout: Duration,
    /// How long its attempts may fail in a row.
    pub failure_timeout: Duration,
}

impl RetryPolicy {
    /// The policy for a question that a healthy cluster answers at once.
    pub const QUERY: Self = Self {
        timeout: Duration::from_secs(3),
        failure_timeout: Duration::from_secs(3),
    };

    /// The engine answers at once or not at all, so it gets only the fewest attempts.
    pub const ENGINE: Self = Self {
        failure_timeout: Duration::ZERO,
        ..Self::QUERY
    };

    /// The policy for a cluster that is starting, whose API server may be away for long.
    pub fn for_starting_cluster(timeout: Duration) -> Self {
        Self {
            timeout,
            failure_timeout: timeout,
        }
    }

    /// The policy for a cluster that was running already.
    pub fn for_running_cluster(timeout: Duration) -> Self {
        Self {
            timeout,
            failure_timeout: Duration::from_secs(20),
        }
    }

    /// Repeats `attempt` until it succeeds, fails for good, runs out of time or is interrupted.
    pub fn run<T>(
        self,
        executor: Executor<'_>,
        mut attempt: impl FnMut() -> StepResult<T>,
    ) -> Result<T, Error> {
        let system = executor.system;
        let started = system.now();
        let mut last_answer = started;
        let mut failures = 0;
        loop {
            if executor.interrupt.is_set() {
                return Err(Error::Interrupted);
            }
            let outcome = attempt();
            let now = system.now();
            let is_late = now - started >= self.timeout;
            match outcome {
                Ok(value) => return Ok(value),
                Err(StepError::Fatal(error)) => return Err(error),
                Err(StepError::Pending(nodes)) => {
                    if is_late {
                        return Err(Error::Timeout {
                            nodes,
                            timeout: self.timeout,
                        });
                    }
                    failures = 0;
                    last_answer = now;
                }
                Err(StepError::Transient(error)) => {
                    failures += 1;
                    let has_failed_for_long = now - last_answer >= self.failure_timeout;
                    if failures >= FEWEST_ATTEMPTS && (is_late || has_failed_for_long) {
                        return Err(error);
                    }
                }
            }
            system.sleep(POLL_INTERVAL);
        }
    }
}
