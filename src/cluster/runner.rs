//! Carries out steps. It alone owns deadlines, retries, interrupts and rollback.

use std::time::{Duration, Instant};

use super::{
    Existing, Progress, diagnosis,
    diagnosis::Watch,
    rollback,
    session::{Attempt, Session, Setback},
};
use crate::{
    diagnostic::listed,
    error::Error,
    host::{Executor, Lock},
    layout::harness::{Awaited, Job, SetupStep},
    steps::Step,
};

const POLL: Duration = Duration::from_millis(200);
/// However short the time, a failure that may pass gets this many attempts.
const FEWEST_ATTEMPTS: usize = 3;
/// How long a command that only visits a running cluster bears with failures.
pub(super) const BRIEFLY: Duration = Duration::from_secs(3);
/// The same for `up`, with a cluster that it neither made nor started.
const WITH_A_STRANGER: Duration = Duration::from_secs(20);

/// Afterwards the cluster is whole, or gone, or one that was there before.
pub(super) fn run(steps: &[Step], session: &mut Session<'_>) -> Result<(), Error> {
    let options = session.options;
    let mut attempt = 1;
    loop {
        let Err(error) = run_or_replace(steps, session) else { return Ok(()) };
        let error = diagnosis::explain(error, session);
        if !session.is_ours {
            return Err(error);
        }
        if attempt > options.retries || !diagnosis::may_pass(&error) {
            rollback::for_good(session, &error);
            return Err(error);
        }
        session.say(&format!("Attempt {attempt} of {} failed: {}", options.retries.saturating_add(1), error.summary()));
        if !rollback::for_another_attempt(session, &error, attempt) {
            return Err(error);
        }
        session.is_ours = false;
        session.forget_cluster();
        attempt = attempt.saturating_add(1);
    }
}

fn run_or_replace(steps: &[Step], session: &mut Session<'_>) -> Result<(), Error> {
    let mut outcome = run_all(steps, session);
    if let Err((step, error)) = &outcome
        && session.existing == Existing::ReuseOrRecreate
        && !session.is_ours
        && a_new_cluster_cures(step, error)
    {
        session.say(&format!("Cluster \"{}\" cannot be reused: {}", session.plan.name, error.summary()));
        session.existing = Existing::Recreate;
        session.forget_cluster();
        outcome = run_all(steps, session);
    }
    outcome.map_err(|(_, error)| error)
}

/// Whether the fault is the cluster's, and not the machine's or a later step's.
fn a_new_cluster_cures(step: &Step, error: &Error) -> bool {
    match error {
        Error::ConfigDiffers(_) | Error::Differs(_) => true,
        Error::NoRoom(_) => matches!(step, Step::Simulate(_)),
        Error::Timeout { .. } | Error::Program { .. } => {
            matches!(step, Step::Resume | Step::Connect | Step::Register | Step::Ready)
        }
        _ => false,
    }
}

fn run_all<'s>(steps: &'s [Step], session: &mut Session<'_>) -> Result<(), (&'s Step, Error)> {
    steps.iter().try_for_each(|step| run_timed(step, session).map_err(|error| (step, error)))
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
    let is_skipped = match step {
        Step::Create { .. } => session.reuses(),
        other => other.is_idle(session.plan),
    };
    let title = title.filter(|_| !is_skipped);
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
        session.tell(if outcome.is_ok() { Progress::Finished { title, took } } else { Progress::Failed });
    }
    outcome
}

fn run_one(step: &Step, session: &mut Session<'_>) -> Result<(), Error> {
    let executor = session.executor;
    let timeout = match step {
        Step::Setup { step: SetupStep { job: Job::Wait(Awaited { timeout: Some(own), .. }), .. }, .. } => *own,
        // `apply` is brief with the cluster, and has no flag for these.
        _ if step.takes_time() && session.locate.is_none() => super::UpOptions::default().timeout,
        _ => session.options.timeout,
    };
    // A cluster that is starting, or that would be deleted for failing, gets all the time there is.
    let may_take_long = matches!(step, Step::Setup { .. })
        || session.is_ours
        || !session.resumed.is_empty()
        || session.existing == Existing::ReuseOrRecreate;
    let patience =
        Patience { waiting: timeout, failing: if may_take_long { timeout } else { timeout.min(WITH_A_STRANGER) } };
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
        if session.is_ours && !matches!(step, Step::Setup { .. }) && !matches!(attempt, Err(Setback::Fatal(_))) {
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
    pub fn persist<T>(self, executor: Executor<'_>, mut attempt: impl FnMut() -> Attempt<T>) -> Result<T, Error> {
        let system = executor.system;
        let started = system.now();
        let (mut failures, mut last_answer) = (0, started);
        loop {
            if executor.is_interrupted() {
                return Err(Error::Interrupted);
            }
            match attempt() {
                Ok(value) => return Ok(value),
                Err(Setback::Fatal(error)) => return Err(error),
                Err(Setback::Waiting(nodes)) if system.now() - started >= self.waiting => {
                    return Err(Error::Timeout { nodes, timeout: self.waiting });
                }
                Err(Setback::Waiting(_)) => (failures, last_answer) = (0, system.now()),
                Err(Setback::Passing(error)) => {
                    failures += 1;
                    let is_late = system.now() - last_answer >= self.failing || system.now() - started >= self.waiting;
                    if is_late && failures >= FEWEST_ATTEMPTS {
                        return Err(error);
                    }
                }
            }
            system.sleep(POLL);
        }
    }
}

/// Waits for any other `up` or `down` of this name: kind lets two creations delete each other's nodes.
pub(super) fn lock(name: &str, executor: Executor<'_>, tell: &mut dyn FnMut(Progress<'_>)) -> Result<Lock, Error> {
    let mut is_first = true;
    Patience { waiting: Duration::MAX, failing: Duration::ZERO }.persist(executor, || {
        let lock = Lock::try_take(executor.system, name)?;
        if lock.is_none() && std::mem::take(&mut is_first) {
            tell(Progress::Step(&format!("Waiting for another kind-config, which is working on cluster \"{name}\"")));
        }
        lock.ok_or(Setback::Waiting(Vec::new()))
    })
}
