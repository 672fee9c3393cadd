//! The diffs of all of a cluster's resources, with nothing changed.

use std::collections::HashSet;

use super::resource::AnyResource;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::retry::RetryPolicy;

#[derive(Default)]
pub(in crate::cluster) struct Survey {
    pub differences: Vec<Difference>,
    pub changes: Vec<Difference>,
    pub compared: Vec<&'static str>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    /// The titles of the steps that would be skipped.
    pub already_ran: Vec<String>,
    /// Why resources cannot be brought to the plan.
    pub refusals: Vec<Error>,
    /// Why resources could not be observed.
    pub errors: Vec<Error>,
}

impl Survey {
    /// Observes and diffs all resources at once. One that fails does not hide the others.
    pub fn of(resources: &[Box<dyn AnyResource>], cluster: &ClusterHandle<'_>) -> Self {
        let executor = cluster.executor;
        let previews = executor.each(resources, |resource| {
            RetryPolicy::QUERY.run(executor, || resource.preview(cluster))
        });

        let mut survey = Self::default();
        let mut reruns = false;
        for preview in previews {
            let mut diff = match preview {
                Ok(diff) => diff,
                Err(error) => {
                    survey.errors.push(error);
                    continue;
                }
            };
            match diff.already_ran.take() {
                Some(title) if reruns => diff.add_task(&title),
                title => survey.already_ran.extend(title),
            }
            reruns |= diff.reruns_later_steps;
            // A resource that reports its change only after the fact has just a difference so far.
            if diff.action.is_some() && diff.changes.is_empty() {
                diff.changes.clone_from(&diff.differences);
            }
            survey.differences.extend(diff.differences);
            survey.changes.extend(diff.changes);
            survey.compared.extend(diff.compared);
            survey.warnings.extend(diff.warnings);
            survey.notes.extend(diff.notes);
            survey.refusals.extend(diff.refusal);
        }
        // Several resources may find one node stopped.
        let mut seen = HashSet::new();
        survey
            .differences
            .retain(|difference| seen.insert(difference.to_string()));
        let mut seen = HashSet::new();
        survey.compared.retain(|subject| seen.insert(*subject));
        survey
    }
}
