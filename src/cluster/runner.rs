//! Runs one step: it repeats the step's attempts, times it and reports it.

use std::time::{Duration, Instant};

use super::diagnosis::CrashWatch;
use super::handle::ClusterHandle;
use super::reporter::Reporter;
use super::retry::{FEWEST_ATTEMPTS, RetryPolicy, StepError, StepResult};
use crate::base::diagnostic::listed;
use crate::base::error::Error;

/// A step that has waited this long says what for.
const LONG_WAIT: Duration = Duration::from_secs(5);

/// How a step is named and timed.
pub(super) struct Step {
    /// Its key in the `timings` of `up -o json`.
    pub name: &'static str,
    /// Its title in the progress. A step that only keeps our books has none.
    pub title: Option<String>,
    /// A timeout of its own, in place of the command's.
    pub timeout: Option<Duration>,
    /// Whether it is a step of `setup`, which may take the API server or a webhook away for a while.
    pub is_users: bool,
    /// Whether an error of this step is the cluster's fault, so that `--reuse --recreate` replaces the cluster.
    pub needs_new_cluster: fn(&Error) -> bool,
}

impl Step {
    pub fn titled(name: &'static str, title: impl Into<String>) -> Self {
        Self {
            title: Some(title.into()),
            ..Self::silent(name)
        }
    }

    pub fn silent(name: &'static str) -> Self {
        Self {
            name,
            title: None,
            timeout: None,
            is_users: false,
            needs_new_cluster: |error| matches!(error, Error::Differs(_) | Error::ConfigDiffers(_)),
        }
    }

    /// Marks a step that fails or times out only if the cluster is broken.
    pub fn health_check(self) -> Self {
        Self {
            needs_new_cluster: |error| {
                matches!(
                    error,
                    Error::Differs(_)
                        | Error::Timeout { .. }
                        | Error::Program { .. }
                        | Error::CannotReset { .. }
                )
            },
            ..self
        }
    }
}

/// A step's error.
pub(super) struct Failure {
    pub error: Error,
    pub needs_new_cluster: bool,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

pub(super) struct Runner<'r, 'a> {
    pub cluster: &'r ClusterHandle<'r>,
    pub reporter: &'r mut Reporter<'a>,
    pub retry: RetryPolicy,
    /// Whether to look for a component that keeps crashing, while a step waits for a new cluster.
    pub watches_for_crashes: bool,
}

impl<'r, 'a> Runner<'r, 'a> {
    pub fn new(
        cluster: &'r ClusterHandle<'r>,
        reporter: &'r mut Reporter<'a>,
        retry: RetryPolicy,
    ) -> Self {
        Self {
            cluster,
            reporter,
            retry,
            watches_for_crashes: false,
        }
    }

    /// Repeats `attempt` until it succeeds, or the retry policy gives up.
    pub fn run<T>(
        &mut self,
        step: &Step,
        mut attempt: impl FnMut(&mut Reporter<'a>) -> StepResult<T>,
    ) -> Result<T, Failure> {
        let (cluster, system) = (self.cluster, self.cluster.executor.system);
        let mut retry = self.retry;
        retry.timeout = step.timeout.unwrap_or(retry.timeout);
        if step.is_users {
            retry.failure_timeout = retry.timeout;
        }
        let watches = self.watches_for_crashes && !step.is_users;
        let mut watch = CrashWatch::new(system.now(), None);
        let mut notices = Notices {
            started: system.now(),
            has_told_wait: false,
            failures: 0,
        };

        let started = Instant::now();
        self.reporter.enter(step.title.clone());
        let outcome = retry.run(cluster.executor, || {
            let outcome = attempt(self.reporter);
            if let Err(error @ (StepError::Pending(_) | StepError::Transient(_))) = &outcome {
                notices.report(error, system.now(), self.reporter);
                if watches {
                    watch.tick(cluster)?;
                }
                cluster.refresh();
            }
            outcome
        });
        self.reporter
            .leave(step.name, started.elapsed(), outcome.is_ok());
        outcome.map_err(|error| Failure {
            needs_new_cluster: (step.needs_new_cluster)(&error),
            error,
        })
    }
}

/// Says once what a slow step is waiting for, and once why it keeps failing.
struct Notices {
    started: Instant,
    has_told_wait: bool,
    failures: usize,
}

impl Notices {
    fn report(&mut self, error: &StepError, now: Instant, reporter: &mut Reporter<'_>) {
        match error {
            StepError::Pending(pending) => {
                reporter.begin();
                if !self.has_told_wait && now - self.started >= LONG_WAIT {
                    self.has_told_wait = true;
                    reporter.say(&format!("Waiting for {}", listed(pending)));
                }
            }
            StepError::Transient(error) => {
                self.failures += 1;
                if self.failures == FEWEST_ATTEMPTS {
                    reporter.begin();
                    reporter.say(&format!("Trying again: {}", error.summary()));
                }
            }
            StepError::Fatal(_) => {}
        }
    }
}
