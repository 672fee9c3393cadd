//! What `up` does with a cluster that it created and could not finish.

use std::time::Duration;

use super::create::Created;
use super::options::UpOptions;
use crate::base::error::Error;
use crate::base::failure::Cause;
use crate::cluster::clients::kind::Kind;
use crate::cluster::deletion::{Deletable, could_not_delete, delete, keeping, ownership};
use crate::cluster::locks::ClusterLocks;
use crate::cluster::reporter::Reporter;
use crate::cluster::{hooks, logs};
use crate::compile::plan::Plan;

/// How long the engine may take to finish making a container for a client that is gone.
const SETTLE: Duration = Duration::from_secs(1);

pub(super) struct Rollback<'a> {
    created: &'a Created,
    plan: &'a Plan,
    options: &'a UpOptions,
    locks: &'a ClusterLocks,
    /// A client that a second Ctrl-C does not stop.
    kind: Kind<'a>,
}

impl<'a> Rollback<'a> {
    pub fn new(
        created: &'a Created,
        plan: &'a Plan,
        kind: Kind<'a>,
        options: &'a UpOptions,
        locks: &'a ClusterLocks,
    ) -> Self {
        Self {
            created,
            plan,
            options,
            locks,
            kind: Kind {
                executor: kind.executor.for_cleanup(),
                ..kind
            },
        }
    }

    /// Saves the logs, and deletes the cluster unless it is to be retained. Returns the error to report.
    pub fn after_last_attempt(&self, error: Error, reporter: &mut Reporter<'_>) -> Error {
        if let Some(folder) = &self.options.logs {
            logs::save(self.kind, folder, &mut |progress| reporter.send(progress));
        }
        if !self.options.retains() {
            if self.delete_unfinished(&error, reporter) {
                return error.with_step_help("the cluster was deleted, and --retain would keep it for `up --reuse` to resume at this step");
            }
            return error;
        }
        ownership::forget(self.kind.executor.system, self.kind.cluster);
        if self.kind.exists().unwrap_or(true) {
            // The context is for looking into the failure, and a cluster that has none is kept all the same.
            let _ = self.kind.export_kubeconfig();
            reporter.say(&keeping(self.kind.cluster));
        }
        error
    }

    /// Saves the logs of a failed attempt and deletes its cluster. Returns whether the name is free again.
    pub fn before_next_attempt(
        &self,
        error: &Error,
        attempt: u32,
        reporter: &mut Reporter<'_>,
    ) -> bool {
        if let Some(folder) = &self.options.logs {
            logs::save(
                self.kind,
                &folder.join(format!("attempt-{attempt}")),
                &mut |progress| reporter.send(progress),
            );
        }
        self.delete_unfinished(error, reporter)
    }

    /// Undoes a cluster that is whole, since another of its topology has failed.
    pub fn after_sibling_failed(&self, reporter: &mut Reporter<'_>) {
        let name = self.kind.cluster;
        if self.options.retains() {
            ownership::forget(self.kind.executor.system, name);
            reporter.say(&keeping(name));
            return;
        }
        self.tear_down(reporter);
        reporter.say(&format!(
            "Deleting cluster \"{name}\", since another failed"
        ));
        if self.delete().is_err() {
            reporter.say(&could_not_delete(name));
        }
    }

    fn tear_down(&self, reporter: &mut Reporter<'_>) {
        hooks::teardown(self.plan, self.kind.executor, &mut |progress| {
            reporter.send(progress);
        });
    }

    fn delete(&self) -> Result<(), Error> {
        delete(
            Deletable::created(self.created),
            self.locks,
            self.kind.kubeconfig,
            self.kind.executor,
        )
    }

    fn delete_unfinished(&self, error: &Error, reporter: &mut Reporter<'_>) -> bool {
        let name = self.kind.cluster;
        let cause = if let Error::Start(failure) = error {
            Some(&failure.cause)
        } else {
            None
        };
        // A pull comes before any container.
        if !matches!(cause, Some(Cause::ImagePull(_))) {
            self.tear_down(reporter);
            reporter.say(&format!("Deleting the unfinished cluster \"{name}\""));
        }
        // kind also gives up at the first container that fails, while the engine is still making the others.
        let was_cut_short = matches!(cause, Some(Cause::CreateTimeout(_) | Cause::PortInUse(_)))
            || matches!(error, Error::Interrupted | Error::NameTaken(_));
        let mut outcome = self.delete();
        if was_cut_short || outcome.is_err() {
            self.kind.executor.system.sleep(SETTLE);
            outcome = self.delete();
        }
        let is_left = outcome.is_err() && self.kind.exists().unwrap_or(true);
        if is_left {
            reporter.say(&could_not_delete(name));
        }
        !is_left
    }
}
