//! The steps of `setup`. Most look at the cluster each time. The effect of `run` and `exec` cannot be
//! observed, so the cluster's journal says whether they have run.

mod added_nodes;
mod checks;
mod command;
mod drift;
mod entry;
mod files;
mod helm;
mod inputs;
mod jobs;
mod journal;
mod manifest;
mod overrides;
mod program;
mod removed;
mod steps;
mod wait;

use std::sync::Arc;

pub(in crate::cluster) use self::added_nodes::expect_steps_in;
pub(in crate::cluster) use self::checks::{check_charts, check_contents, check_files};
pub(in crate::cluster) use self::command::{StepCommand, Surroundings};
use self::entry::Entry;
pub(in crate::cluster) use self::steps::AllClusters;
use self::steps::Steps;
use crate::cluster::reconcile::{Policy, Resources};
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::SetupAction;

pub(super) fn steps(plan: &Plan, policy: Policy) -> Resources {
    resources(
        Steps::new(&plan.provisioning.setup, journal::OF_SETUP),
        policy,
    )
}

/// The steps of `sharedSetup`, for the first cluster. Without `clusters`, they can only be compared.
pub(in crate::cluster) fn shared_steps(
    plan: &Plan,
    policy: Policy,
    clusters: Option<AllClusters>,
) -> Resources {
    if !plan.provisioning.has_shared_setup() {
        return Resources::new();
    }
    resources(
        Steps {
            clusters,
            ..Steps::new(&plan.provisioning.shared_setup, journal::OF_SHARED_SETUP)
        },
        policy,
    )
}

fn resources(steps: Steps, policy: Policy) -> Resources {
    let steps = Arc::new(steps);
    let mut all: Resources = vec![Box::new(removed::RemovedSteps {
        steps: steps.clone(),
        policy,
    })];
    for (index, step) in steps.list.iter().enumerate() {
        let entry = Entry {
            index,
            step: step.clone(),
            steps: steps.clone(),
        };
        all.push(match step.action.clone() {
            SetupAction::Apply(manifest) => {
                Box::new(manifest::ApplyStep::new(entry, manifest, policy))
            }
            SetupAction::Helm(release) => Box::new(helm::HelmStep::new(entry, release, policy)),
            SetupAction::Wait(spec) => Box::new(wait::Wait::new(entry, spec)),
            SetupAction::Exec { .. } | SetupAction::Run(_) => {
                Box::new(program::ProgramStep::new(entry, policy))
            }
        });
    }
    all.push(Box::new(overrides::Overrides { steps }));
    all
}
