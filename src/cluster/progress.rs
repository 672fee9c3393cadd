use std::time::Duration;

use crate::base::diagnostic::Report;
use crate::base::difference::Change;

/// What [`up`](crate::up) has to tell as it goes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The topology has passed its checks, with these warnings.
    Checked(&'a Report),
    /// Something is about to be done, or waited for.
    Step(&'a str),
    /// kind printed this line.
    Kind(&'a str),
    /// A node was changed.
    Changed(&'a Change),
    /// Something about the cluster is no failure, and worth knowing.
    Warning(&'a str),
    /// The cluster was made with other values of these fields, which a running cluster cannot change.
    Outdated(&'a [String]),
    /// A timed step of ours or of kind's begins. kind's lie within the one that creates the cluster.
    Began(&'a str),
    /// That step has succeeded.
    #[non_exhaustive]
    Finished {
        /// As it began.
        title: &'a str,
        /// How long it took.
        took: Duration,
    },
    /// The step that began last has failed, or was stopped.
    Failed,
    /// A step of `setup` printed this line.
    Output(&'a str),
    /// The step that began last has come this far.
    #[non_exhaustive]
    Counted {
        /// Such as "simulated nodes created".
        what: &'a str,
        /// How many so far.
        done: usize,
        /// How many in the end.
        total: usize,
    },
}
