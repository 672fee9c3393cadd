//! Carries out steps. It alone owns their deadlines and retries.

use std::time::{Duration, Instant};

use super::diagnosis::Watch;
use super::session::{Attempt, Session, Setback};
use super::{Existing, Progress, diagnosis};
use crate::base::diagnostic::listed;
use crate::base::error::Error;
use crate::cluster::step_list::Step;
use crate::cluster::system::Executor;
use crate::topology::layout::provisioning::{SetupAction, SetupStep, WaitSpec};

const POLL: Duration = Duration::from_millis(200);
/// However short the time, a failure that may pass gets this many attempts.
const FEWEST_ATTEMPTS: usize = 3;
/// How long a command that only visits a running cluster bears with failures.
pub(super) const BRIEFLY: Duration = Duration::from_secs(3);
/// The same for `up`, with a cluster that it neither made nor started.
const WITH_A_STRANGER: Duration = Duration::from_secs(20);

/// Carries out steps, and explains a failure.
pub(super) fn run(steps: &[Step], session: &mut Session<'_>) -> Result<(), Error> {
    run_all(steps, session).map_err(|(_, error)| diagnosis::explain(error, session))
}

/// A failure comes with its step.
pub(super) fn run_all<'s>(
    steps: &'s [Step],
    session: &mut Session<'_>,
) -> Result<(), (&'s Step, Error)> {
    steps
        .iter()
        .try_for_each(|step| run_timed(step, session).map_err(|error| (step, error)))
}

fn run_timed(step: &Step, session: &mut Session<'_>) -> Result<(), Error> {
    let (name, title) = step.names();
    if let Step::Setup { index, step, title } = step
        && super::steps::setup::is_done(*index, step, session)
    {
        if !session.is_dry_run {
            session.say(&format!("Unchanged, and so skipped: {title}"));
        }
        return Ok(());
    }
    let title = if step.is_idle(session.plan) {
        None
    } else {
        title
    };
    if let Some(title) = title {
        session.tell(Progress::Began(title));
    }
    let started = Instant::now();
    let outcome = run_one(step, session).map_err(|error| match step {
        Step::Setup { step, .. } => super::steps::setup::failure(step, error, session),
        _ => error,
    });
    let took = started.elapsed();
    if !step.is_idle(session.plan) || matches!(step, Step::Ready) {
        *session.timings.entry(name).or_default() += took;
    }
    if let Some(title) = title {
        session.tell(if outcome.is_ok() {
            Progress::Finished { title, took }
        } else {
            Progress::Failed
        });
    }
    outcome
}

fn run_one(step: &Step, session: &mut Session<'_>) -> Result<(), Error> {
    let executor = session.executor;
    let timeout = match step {
        Step::Setup {
            step:
                SetupStep {
                    action:
                        SetupAction::Wait(WaitSpec {
                            timeout: Some(own), ..
                        }),
                    ..
                },
            ..
        } => *own,
        // `apply` is brief with the cluster, and has no flag for these.
        _ if step.takes_time() && session.target.is_none() => super::UpOptions::default().timeout,
        _ => session.options.timeout,
    };
    // A cluster that is starting, or that would be deleted for failing, gets all the time there is.
    let may_take_long = matches!(step, Step::Setup { .. })
        || session.is_ours()
        || !session.resumed.is_empty()
        || session.existing == Existing::ReuseOrRecreate;
    let patience = Patience {
        waiting: timeout,
        failing: if may_take_long {
            timeout
        } else {
            timeout.min(WITH_A_STRANGER)
        },
    };
    let (mut has_waited, mut failures) = (false, 0);
    let mut watch = Watch::new(executor.system.now(), None);
    patience.persist(executor, || {
        let attempt = super::steps::attempt(step, session);
        match &attempt {
            Ok(()) => return attempt,
            Err(Setback::Waiting(pending)) if !std::mem::replace(&mut has_waited, true) => {
                session.say(&format!("Waiting for {}", listed(pending)));
            }
            Err(Setback::Passing(error)) => {
                failures += 1;
                if failures == FEWEST_ATTEMPTS {
                    session.say(&format!("Trying again: {}", error.summary()));
                }
            }
            Err(_) => {}
        }
        // An older kubeadm ends without a look at the scheduler.
        if session.is_ours()
            && !matches!(step, Step::Setup { .. })
            && !matches!(attempt, Err(Setback::Fatal(_)))
        {
            watch.tick(session)?;
        }
        session.seen.nodes = None;
        attempt
    })
}

#[derive(Clone, Copy)]
pub(super) struct Patience {
    pub waiting: Duration,
    /// For failures in a row.
    pub failing: Duration,
}

impl Patience {
    pub fn persist<T>(
        self,
        executor: Executor<'_>,
        mut attempt: impl FnMut() -> Attempt<T>,
    ) -> Result<T, Error> {
        let system = executor.system;
        let started = system.now();
        let (mut failures, mut last_answer) = (0, started);
        loop {
            if executor.interrupt.is_set() {
                return Err(Error::Interrupted);
            }
            match attempt() {
                Ok(value) => return Ok(value),
                Err(Setback::Fatal(error)) => return Err(error),
                Err(Setback::Waiting(nodes)) if system.now() - started >= self.waiting => {
                    return Err(Error::Timeout {
                        nodes,
                        timeout: self.waiting,
                    });
                }
                Err(Setback::Waiting(_)) => (failures, last_answer) = (0, system.now()),
                Err(Setback::Passing(error)) => {
                    failures += 1;
                    let is_late = system.now() - last_answer >= self.failing
                        || system.now() - started >= self.waiting;
                    if is_late && failures >= FEWEST_ATTEMPTS {
                        return Err(error);
                    }
                }
            }
            system.sleep(POLL);
        }
    }
}
