//! What `up` does once each of a topology's clusters is up.

use std::path::PathBuf;

use super::started::Started;
use super::startup::Startup;
use crate::base::error::Error;
use crate::cluster::clients::kubeconfig;
use crate::cluster::locks::ClusterLocks;
use crate::cluster::reconcile::Policy;
use crate::cluster::reporter::Reporter;
use crate::cluster::system::{Executor, IfExists, own_kubeconfig_path, write_files};
use crate::cluster::{hooks, reset, shared_setup};

/// Runs `sharedSetup`. If that fails, it deletes the clusters that this run made.
pub(super) fn run_shared_setup(
    all: &mut [(&Startup<'_>, &mut Reporter<'_>)],
    locks: &ClusterLocks,
) -> Result<(), Error> {
    let Err(mut error) = set_up(all) else {
        return Ok(());
    };
    if matches!(error, Error::Setup { .. }) {
        for (startup, reporter) in all.iter_mut() {
            let executor = startup.cluster.executor.for_cleanup();
            hooks::on_failure(startup.target.plan(), executor, &mut |progress| {
                reporter.send(progress);
            });
        }
    }
    for (startup, reporter) in all {
        if let Some(rollback) = startup.rollback(locks) {
            error = rollback.after_last_attempt(error, reporter);
        }
    }
    Err(error)
}

fn set_up(all: &mut [(&Startup<'_>, &mut Reporter<'_>)]) -> Result<(), Error> {
    let clusters: Vec<_> = all.iter().map(|(startup, _)| &startup.cluster).collect();
    let Some((first, reporter)) = all.first_mut() else {
        return Ok(());
    };
    first.cluster.forget_writes();
    let policy = Policy {
        is_new_cluster: false,
        ..first.policy()
    };
    shared_setup::run(&clusters, policy, &mut first.runner(reporter))?;
    if !first.cluster.has_written() {
        return Ok(());
    }
    // The steps may have written to any of the clusters, and a reset should keep that.
    for (startup, reporter) in all.iter_mut().filter(|(startup, _)| startup.is_at_baseline) {
        reset::save_again(&mut startup.runner(reporter))?;
    }
    Ok(())
}

/// Gives each of several clusters a kubeconfig in which it is the current context, and makes the first that in the user's.
pub(super) fn export_contexts(all: &mut [Started], executor: Executor<'_>) -> Result<(), Error> {
    let [first, _, ..] = &all[..] else {
        return Ok(());
    };
    kubeconfig::edit(
        executor.system,
        &first.kubeconfig,
        "use-context",
        &first.plan.context,
    )
    .run()?;
    let users = [std::fs::read_to_string(&first.kubeconfig).unwrap_or_default()];
    let contexts: Vec<String> = all
        .iter()
        .map(|started| started.plan.context.clone())
        .collect();
    let contexts: Vec<&str> = contexts.iter().map(String::as_str).collect();
    for started in all {
        let text = kubeconfig::combined(&users, &contexts, &started.plan.context);
        match write_own(&started.plan.name, text, executor) {
            Ok(path) => started.own_kubeconfig = path,
            Err(error) => started.notes.push(format!(
                "the cluster has no kubeconfig of its own: {}",
                error.summary()
            )),
        }
    }
    Ok(())
}

fn write_own(name: &str, text: String, executor: Executor<'_>) -> Result<Option<PathBuf>, Error> {
    let Some(path) = own_kubeconfig_path(executor.system, name) else {
        return Ok(None);
    };
    write_files(
        &[(path.clone(), text.into_bytes())],
        IfExists::ReplaceSecret,
    )?;
    Ok(Some(path))
}
