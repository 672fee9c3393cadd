//! Decides whether a cluster that was there is the topology's, in all that a running cluster cannot change.

use indexmap::IndexSet;

use super::connect::await_kubelets;
use super::target::UpTarget;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::deletion::ExplicitName;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::progress::Progress;
use crate::cluster::reconcile::{Survey, reconcile};
use crate::cluster::reporter::Reporter;
use crate::cluster::resize::Resize;
use crate::cluster::resources::{self, Matched, stored_record};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::{Failure, Runner, Step};
use crate::compile::record::Record;

/// Compares the cluster by its record and its kubelets. One with no record, as the pipe makes, is observed in full.
pub(super) fn adopt(
    target: &UpTarget,
    restarted: &[String],
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let (cluster, step) = (runner.cluster, Step::silent("compare"));
    let has_record = check_settings(target, runner)?;
    reconcile(&mut resources::registration(), runner)?;
    await_kubelets(restarted, runner)?;
    if has_record {
        return reconcile(&mut resources::kubelets(), runner);
    }
    runner.run(&step, |reporter| {
        let mut survey = Survey::of(&resources::immutable(true), cluster);
        refuse_if_any(&fields(&survey.differences), cluster, reporter)?;
        if let Some(error) = survey.errors.pop() {
            return Err(error.into());
        }
        reporter.say(&format!(
            "Adopting cluster \"{}\", which matches the topology",
            cluster.plan.name
        ));
        for warning in survey.warnings {
            reporter.warn(warning);
        }
        Ok(())
    })
}

/// Refuses a cluster that was made from other settings, or that lacks a container. Returns whether it has a record.
pub(in crate::cluster) fn check_settings(
    target: &UpTarget,
    runner: &mut Runner<'_, '_>,
) -> Result<bool, Failure> {
    let cluster = runner.cluster;
    let stored = runner.run(&Step::silent("compare"), |_| Ok(stored_record(cluster)?))?;
    check_record(target, stored.as_ref(), runner)?;
    Ok(stored.is_some())
}

/// Does what [`check_settings`] does with a record from elsewhere. With one, it needs no API server.
pub(super) fn check_record(
    target: &UpTarget,
    stored: Option<&Record>,
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    runner.run(&Step::silent("compare"), |reporter| {
        let (model, resize) = (target.model_for_reuse(), target.resize.as_ref());
        // A default name in place of an empty one is no leave to adopt a cluster, or to resize one.
        if stored.is_none() || resize.is_some_and(Resize::changes_nodes) {
            ExplicitName::of(&target.topology)?;
        }
        let mut changed = match (stored, resize) {
            (Some(stored), Some(_)) => model.record.changed_outside_pools(stored),
            (Some(stored), None) => model.record.changed_since(stored),
            (None, _) => fields(&Matched::new(cluster.plan, &cluster.nodes()?).unmatched),
        };
        if let Some(resize) = resize {
            changed.extend(resize.changed_settings(model));
        } else if !changed.is_empty() && changed.iter().all(|path| is_size_of_pools(path)) {
            reporter.say("The cluster has no record yet of which nodes are in which pool, so it cannot be resized; first run `up --reuse` with the topology that it was made from");
        }
        refuse_if_any(&changed, cluster, reporter)?;
        if let Some(error) = Survey::of(&resources::containers(), cluster).refusals.pop() {
            return Err(error.into());
        }
        match resize {
            Some(resize) => Ok(resize.check(model, cluster, reporter)?),
            None => Ok(()),
        }
    })
}

/// Whether a path is `pools`, that of a pool, or that of its `count`.
fn is_size_of_pools(path: &str) -> bool {
    matches!(
        path.split('.').collect::<Vec<_>>()[..],
        ["pools"] | ["pools", _] | ["pools", _, "count"]
    )
}

/// Names the fields that differ, each once.
fn fields(differences: &[Difference]) -> Vec<String> {
    let mut fields = IndexSet::new();
    for difference in differences {
        match difference {
            Difference::Setting { field, .. } => fields.insert(field.clone()),
            _ => fields.insert("pools".into()),
        };
    }
    // The kubelet and kubeadm's file may each show one setting.
    for field in fields.clone() {
        if let Some(path) = field.strip_prefix("kubelet.config.") {
            fields.shift_remove(&format!("KubeletConfiguration.{path}"));
        }
    }
    fields.into_iter().collect()
}

fn refuse_if_any(
    changed: &[String],
    cluster: &ClusterHandle<'_>,
    reporter: &mut Reporter<'_>,
) -> StepResult {
    if changed.is_empty() {
        return Ok(());
    }
    reporter.send(Progress::Outdated(changed));
    Err(Error::ConfigDiffers(cluster.plan.name.clone()).into())
}
