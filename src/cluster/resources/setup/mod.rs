//! The steps of `setup`. `apply` and `wait` look at the cluster each time. The effect of `run` and `exec` cannot be
//! observed, so the cluster's journal says whether they have run.

mod drift;
mod entry;
mod files;
mod inputs;
mod journal;
mod manifest;
mod overrides;
mod program;
mod removed;
mod wait;

use self::entry::Entry;
pub(in crate::cluster) use self::inputs::{check_contents, check_files};
use crate::cluster::reconcile::{Policy, Resources};
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::SetupAction;

pub(super) fn steps(plan: &Plan, policy: Policy) -> Resources {
    let keys = journal::keys(plan);
    let mut all: Resources = vec![Box::new(removed::RemovedSteps {
        keys: keys.clone(),
        policy,
    })];
    for (index, step) in plan.provisioning.setup.iter().enumerate() {
        let entry = Entry {
            index,
            step: step.clone(),
            keys: keys.clone(),
        };
        all.push(match entry.step.action.clone() {
            SetupAction::Apply(source) => Box::new(manifest::Manifest::new(entry, source, policy)),
            SetupAction::Wait(spec) => Box::new(wait::Wait { entry, spec }),
            SetupAction::Exec { .. } | SetupAction::Run(_) => {
                Box::new(program::ProgramStep::new(entry, policy))
            }
        });
    }
    all.push(Box::new(overrides::Overrides { keys }));
    all
}
