//! The three stages of `up`. Every cluster of a topology ends one stage before any begins the next, so that
//! nothing is deleted until all have passed their checks.

use super::deletion::{Deletable, ExplicitName, delete};
use super::locks::ClusterLocks;
use super::session::Session;
use super::up_target::UpTarget;
use super::{Existing, diagnosis, ownership, preflight, rollback, runner};
use crate::base::error::Error;
use crate::cluster::step_list::Step;

/// Learns whether the cluster is to be created, reused or replaced. It deletes nothing.
pub(super) fn prepare(target: &UpTarget, session: &mut Session<'_>) -> Result<(), Error> {
    runner::run(&target.steps.prepare, session)?;
    if session.reuses()
        && let Err((step, error)) = runner::run_all(&target.steps.adopt, session)
    {
        give_up_reuse(step, error, session)?;
        runner::run(&target.steps.prepare, session)?;
    }
    Ok(())
}

/// Checks that each new cluster can be created, and only then deletes those that are in the way.
pub(super) fn make_room<'s, 'a: 's>(
    sessions: impl IntoIterator<Item = &'s mut Session<'a>>,
    locks: &ClusterLocks,
) -> Result<(), Error> {
    let mut new: Vec<_> = sessions
        .into_iter()
        .filter(|session| !session.reuses())
        .collect();
    let mut names = Vec::new();
    for session in &new {
        names.push(match session.target {
            Some(target) if session.was_found => Some(ExplicitName::of(&target.topology)?),
            _ => None,
        });
    }
    let passed = preflight::for_up(&mut new, locks)?;
    for (session, name) in new.into_iter().zip(names) {
        let Some(name) = name else { continue };
        session.say(&format!(
            "Deleting the existing cluster \"{}\"",
            name.as_str()
        ));
        let outcome = delete(
            Deletable::named(&name, &passed),
            locks,
            session.kind.kubeconfig,
            session.executor,
        );
        outcome.map_err(|error| diagnosis::explain(error, session))?;
    }
    Ok(())
}

/// Creates the cluster unless it is reused, and fills it. Afterwards it is whole, or gone, or one that was there before.
pub(super) fn finish(
    target: &UpTarget,
    session: &mut Session<'_>,
    locks: &ClusterLocks,
) -> Result<(), Error> {
    if session.reuses() {
        let Err((step, error)) = runner::run_all(&target.steps.finish, session) else {
            ownership::record_reuse(session);
            return Ok(());
        };
        give_up_reuse(step, error, session)?;
        start_over(target, session, locks)?;
    }
    let (steps, retries) = (&target.steps, session.options.retries);
    let mut attempt = 1;
    loop {
        let all = [
            std::slice::from_ref(&steps.create),
            &steps.adopt,
            &steps.finish,
        ];
        let Err(error) = all
            .into_iter()
            .try_for_each(|steps| runner::run(steps, session))
        else {
            return Ok(());
        };
        if !session.is_ours() {
            return Err(error);
        }
        if attempt > retries || !diagnosis::may_pass(&error) {
            rollback::for_good(session, &error, locks);
            return Err(error);
        }
        session.say(&format!(
            "Attempt {attempt} of {} failed: {}",
            retries.saturating_add(1),
            error.summary()
        ));
        if !rollback::for_another_attempt(session, &error, attempt, locks) {
            return Err(error);
        }
        attempt = attempt.saturating_add(1);
        // A cluster that has the name by now is someone else's.
        session.existing = Existing::Refuse;
        session.forget_cluster();
        start_over(target, session, locks)?;
    }
}

fn start_over(
    target: &UpTarget,
    session: &mut Session<'_>,
    locks: &ClusterLocks,
) -> Result<(), Error> {
    runner::run(&target.steps.prepare, session)?;
    make_room([session], locks)
}

/// Turns `--reuse --recreate` to replacing the cluster if that would help, and otherwise returns the error.
fn give_up_reuse(step: &Step, error: Error, session: &mut Session<'_>) -> Result<(), Error> {
    if session.existing != Existing::ReuseOrRecreate || !a_new_cluster_cures(step, &error) {
        return Err(diagnosis::explain(error, session));
    }
    session.say(&format!(
        "Cluster \"{}\" cannot be reused: {}",
        session.plan.name,
        error.summary()
    ));
    session.existing = Existing::Recreate;
    session.forget_cluster();
    Ok(())
}

/// Whether the fault is the cluster's, and not the machine's or a later step's.
fn a_new_cluster_cures(step: &Step, error: &Error) -> bool {
    match error {
        Error::ConfigDiffers(_) | Error::Differs(_) => true,
        Error::NoRoom(_) => matches!(step, Step::Simulate(_)),
        Error::Timeout { .. } | Error::Program { .. } => {
            matches!(
                step,
                Step::Resume | Step::Connect | Step::Register | Step::Ready
            )
        }
        _ => false,
    }
}
