//! The progress that commands report to their caller.

use std::time::Duration;

use crate::base::diagnostic::Report;
use crate::base::difference::Change;

/// The callback for the progress of several clusters, each with its key if it has one.
pub(super) type OnProgress<'a> = dyn Fn(Option<&str>, Progress<'_>) + Sync + 'a;

/// What [`up`](crate::up) reports as it goes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The topology has passed its checks, with these warnings.
    Checked(&'a Report),
    /// Something is about to be done, or waited for.
    Step(&'a str),
    /// kind printed this line.
    Kind(&'a str),
    /// Something in the cluster was changed.
    Changed(&'a Change),
    /// Something about the cluster is no failure, and worth knowing.
    Warning(&'a str),
    /// The cluster was made with other values of these fields, which a running cluster cannot change.
    Outdated(&'a [String]),
    /// A step has found work to do, or something to wait for. kind's phases begin and finish within the step
    /// that creates the cluster.
    Began(&'a str),
    /// The step that began last has succeeded.
    #[non_exhaustive]
    Finished {
        /// The title with which it began.
        title: &'a str,
        /// How long it took.
        took: Duration,
    },
    /// Every step that has begun and not finished has failed, or was stopped.
    Failed,
    /// A step of `setup` printed this line.
    Output(&'a str),
    /// The step that began last has come this far.
    #[non_exhaustive]
    Counted {
        /// What is counted, such as "simulated nodes created".
        what: &'a str,
        /// How many are done.
        done: usize,
        /// How many there are in all.
        total: usize,
    },
}
