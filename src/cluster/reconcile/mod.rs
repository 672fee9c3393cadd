//! The reconciler. `verify` and `--dry-run` observe and diff each resource, and `apply` and `up` also apply the diff.

mod diff;
mod resource;
mod survey;

use std::time::Instant;

pub(super) use self::diff::Diff;
use self::resource::Changes;
pub(super) use self::resource::{AnyResource, Policy, Resource};
pub(super) use self::survey::Survey;
use super::runner::{Failure, Runner};

pub(super) type Resources = Vec<Box<dyn AnyResource>>;

/// Brings a cluster's resources to what its plan says, in order.
///
/// Most of a cluster that was there is right already, so all resources are first observed at once. What that shows
/// holds until the first one that needs a change.
pub(super) fn reconcile_existing(
    resources: &mut [Box<dyn AnyResource>],
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    let previews = cluster.executor.each(resources, |resource| {
        let started = Instant::now();
        (resource.preview(cluster), started.elapsed())
    });
    let mut in_sync = 0;
    for (resource, (preview, took)) in resources.iter().zip(previews) {
        match preview {
            Ok(mut diff) if diff.is_in_sync() => diff.report_remarks(runner.reporter),
            _ => break,
        }
        runner.reporter.add_time(resource.step().name, took);
        in_sync += 1;
    }
    reconcile(&mut resources[in_sync..], runner)
}

/// Observes, diffs and applies each resource in turn.
pub(super) fn reconcile(
    resources: &mut [Box<dyn AnyResource>],
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    for resource in resources {
        let mut changes = Changes::default();
        let outcome = runner.run(&resource.step(), |reporter| {
            resource.attempt(cluster, &mut changes, reporter)
        });
        if let Err(mut failure) = outcome {
            changes.report_those_made(resource.as_ref(), cluster, runner.reporter);
            failure.error = resource.explain(failure.error, cluster);
            return Err(failure);
        }
    }
    runner.reporter.flush();
    Ok(())
}
