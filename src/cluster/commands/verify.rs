//! `verify`: observes every resource of a running cluster, and diffs it against the plan.

use indexmap::IndexSet;

use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::clients::engine::Engine;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::kept_files::read_failures;
use crate::cluster::reconcile::{Policy, Survey};
use crate::cluster::resize::Resize;
use crate::cluster::system::Executor;
use crate::cluster::{diagnosis, resources};
use crate::compile::plan::Plan;

/// What [`inspect`](crate::inspect) found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inspection {
    /// How the cluster is not what the plan says.
    pub differences: Vec<Difference>,
    /// What was compared, such as "labels".
    pub compared: Vec<&'static str>,
    /// What is no difference and worth knowing, such as a node that is not Ready.
    pub notes: Vec<String>,
}

pub(crate) fn inspect(executor: Executor<'_>, plan: &Plan) -> Result<Inspection, Error> {
    let engine = Engine::new(executor);
    let (failures, resize) = executor.both(
        || read_failures(&engine, &plan.name),
        || Resize::read_unless_foreign(plan, &engine),
    );
    let (failures, resize) = (failures?, resize?);
    if !failures.is_empty() {
        return Ok(Inspection {
            differences: failures.iter().map(Difference::of_failure).collect(),
            compared: vec!["the failures"],
            notes: vec!["nothing else is compared until the nodes have been recovered".into()],
        });
    }
    let placed = resize.as_ref().and_then(|resize| resize.model.as_ref());
    let plan = placed.map_or(plan, |model| &model.compiled.plan);
    let cluster = ClusterHandle::new(plan, None, executor)?;
    cluster.connect_briefly()?;

    let policy = Policy {
        restores_taints: true,
        ..Policy::default()
    };
    let mut all = resources::in_cluster(plan, policy, None);
    all.extend(resources::shared_steps(plan, policy, None));
    all.extend(resources::containers());
    all.extend(resources::registration());
    all.extend(resources::immutable(false));
    all.extend(resources::on_engine(plan, true));
    let Survey {
        differences,
        compared,
        warnings,
        mut notes,
        already_ran,
        refusals,
        errors,
        ..
    } = Survey::of(&all, &cluster);
    if executor.interrupt.is_set() {
        return Err(Error::Interrupted);
    }
    // Several nodes may give one warning.
    notes.extend(IndexSet::<String>::from_iter(warnings));
    for title in already_ran {
        notes.push(format!(
            "`{title}` already ran, and what it did cannot be compared"
        ));
    }
    // With no difference to report, a failure must not pass for agreement.
    for error in refusals {
        if matches!(error, Error::Missing { .. }) {
            notes.push(format!(
                "{}, so the nodes' copy was not compared",
                error.summary()
            ));
        } else if differences.is_empty() {
            return Err(error);
        } else if !matches!(error, Error::Differs(_) | Error::Setup { .. }) {
            notes.push(error.summary());
        }
    }
    for error in errors {
        if differences.is_empty() {
            return Err(diagnosis::of_host(error));
        }
        notes.push(format!(
            "a part of the cluster could not be compared: {}",
            error.summary()
        ));
    }
    Ok(Inspection {
        differences,
        compared,
        notes,
    })
}
