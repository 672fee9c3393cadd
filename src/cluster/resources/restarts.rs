//! Restarts the workloads whose image has changed, and waits for them.
//!
//! The restart comes before the steps, so that none meets the old code. The wait comes after them, since the new code
//! may need what they apply.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::outdated_pods::{self, Cause, OutdatedPod};
use crate::base::error::Error;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::pods::{self, Pod, Workload};
use crate::cluster::clients::status::{self, Status};
use crate::cluster::diagnosis::{PodWatch, describe_pods};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepError, StepResult, still_waiting};
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::ImageLoad;

/// The workloads that this command has restarted, each with the place of its image in the topology.
#[derive(Clone, Default)]
struct Restarted(Arc<Mutex<BTreeMap<Workload, String>>>);

impl Restarted {
    fn get(&self) -> MutexGuard<'_, BTreeMap<Workload, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn resources(loads: Vec<ImageLoad>) -> (Restarts, Rollouts) {
    let restarted = Restarted::default();
    let restarts = Restarts {
        loads,
        restarted: restarted.clone(),
        deleted: None,
    };
    (
        restarts,
        Rollouts {
            restarted,
            watch: PodWatch::default(),
        },
    )
}

pub(super) struct Restarts {
    loads: Vec<ImageLoad>,
    restarted: Restarted,
    /// The UIDs of the pods that were deleted. No pod is restarted twice, whatever it then runs.
    deleted: Option<Vec<String>>,
}

pub(super) enum Found {
    Outdated(Vec<OutdatedPod>),
    /// These pods still run the old code.
    Stopping(Vec<String>),
}

impl Resource for Restarts {
    type State = Found;
    type Action = Vec<OutdatedPod>;

    fn step(&self) -> Step {
        Step::titled("images", "Restarting workloads")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Found> {
        let Some(deleted) = &self.deleted else {
            return Ok(Found::Outdated(outdated_pods::find(&self.loads, cluster)?));
        };
        let mut pods = cluster.kubectl.pods(None)?;
        pods.retain(|pod| deleted.contains(&pod.metadata.uid));
        Ok(Found::Stopping(
            pods.iter()
                .map(|pod| format!("{} to stop", pod.title()))
                .collect(),
        ))
    }

    fn diff(&self, _: &Plan, found: Found) -> Diff<Self::Action> {
        let mut diff = Diff::default();
        let all = match found {
            Found::Outdated(all) => all,
            Found::Stopping(pending) => return Diff { pending, ..diff },
        };
        let (mut tasks, mut to_restart) = (BTreeMap::new(), Vec::new());
        for outdated in all {
            let (workload, image) = (outdated.pod.workload(), &outdated.image);
            match (outdated.cause, workload.kind.as_str()) {
                (Cause::AlwaysPulls, _) => diff.warnings.push(format!(
                    "{workload} pulls {image} from a registry, and does not use the loaded image; give it `imagePullPolicy: IfNotPresent`"
                )),
                // To delete a Job's pod would count as a failure of the Job.
                (Cause::MissedImage, "Job" | "Node") => diff.pending.push(format!("the kubelet to find {image} for {workload}")),
                (Cause::OlderImage, "Job") => diff.warnings.push(format!(
                    "{} runs an older {image}; a Job is replaced only if a step of `setup` applies it",
                    outdated.pod.title()
                )),
                (Cause::OlderImage, "Node") => diff.warnings.push(format!(
                    "{} runs an older {image}, and is not restarted, since it is a static pod",
                    outdated.pod.title()
                )),
                _ => {
                    let task = format!("restart {workload} with the new {image}");
                    tasks.entry(workload).or_insert(task);
                    to_restart.push(outdated);
                }
            }
        }
        for task in tasks.values() {
            diff.add_task(task);
        }
        if !to_restart.is_empty() {
            diff.action = Some(to_restart);
        }
        diff
    }

    fn apply(
        &mut self,
        all: Self::Action,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        let (mut owned, mut uids) = (Vec::new(), Vec::new());
        for OutdatedPod { pod, load, .. } in &all {
            self.restarted
                .get()
                .insert(pod.workload(), load.place.clone());
            uids.push(pod.metadata.uid.clone());
            if pod.controller().is_some() {
                owned.push(pod);
            } else {
                cluster.kubectl.recreate_pod(pod)?;
            }
        }
        cluster.kubectl.delete_pods(&owned)?;
        self.deleted = Some(uids);
        Err(StepError::Pending(vec!["the old pods to stop".into()]))
    }
}

pub(super) struct Rollouts {
    restarted: Restarted,
    watch: PodWatch,
}

impl Rollouts {
    pub fn of(workloads: Vec<(Workload, String)>) -> Self {
        let restarted = Restarted::default();
        restarted.get().extend(workloads);
        Self {
            restarted,
            watch: PodWatch::default(),
        }
    }

    fn pods(&self, cluster: &ClusterHandle<'_>) -> ClientResult<Vec<Pod>> {
        let mut pods = cluster.kubectl.pods(None)?;
        pods.retain(|pod| self.restarted.get().contains_key(&pod.workload()));
        Ok(pods::current(pods))
    }

    fn error(&self, lines: Vec<String>, cluster: &ClusterHandle<'_>) -> Error {
        let pods = self.pods(cluster).unwrap_or_default();
        let restarted = self.restarted.get().clone();
        let unready = pods.iter().find(|pod| !pod.is_ready());
        let blamed = unready
            .and_then(|pod| restarted.get_key_value(&pod.workload()))
            .or(restarted.first_key_value());
        let (step, place) = blamed
            .map(|(workload, place)| (format!("restart {workload}"), place.as_str()))
            .unwrap_or_default();
        Error::of_step(
            place,
            &step,
            &[lines, describe_pods(pods, &cluster.kubectl)].concat(),
        )
    }
}

impl Resource for Rollouts {
    /// What is still to happen.
    type State = Vec<String>;
    type Action = ();

    fn step(&self) -> Step {
        Step {
            is_users: true,
            ..Step::titled("images", "Waiting for the restarted workloads")
        }
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let workloads: Vec<Workload> = self.restarted.get().keys().cloned().collect();
        if workloads.is_empty() {
            return Ok(Vec::new());
        }
        let (pods, mut pending) = (self.pods(cluster)?, Vec::new());
        for workload in workloads {
            let has_unready_pod = pods
                .iter()
                .any(|pod| pod.workload() == workload && !pod.is_ready());
            let status = cluster
                .kubectl
                .workload(&workload)?
                .as_ref()
                .map(status::of);
            if has_unready_pod || matches!(status, Some(Status::Pending(_))) {
                pending.push(format!("{workload} to be Ready"));
            }
        }
        match self.watch.verdict(cluster, || Ok(pods)) {
            Some(verdict) => Err(self.error(vec![verdict], cluster).into()),
            None => Ok(pending),
        }
    }

    fn diff(&self, _: &Plan, pending: Self::State) -> Diff {
        Diff {
            pending,
            ..Diff::default()
        }
    }

    fn explain(&self, error: Error, cluster: &ClusterHandle<'_>) -> Error {
        match error {
            Error::Timeout { nodes, timeout } => {
                self.error(still_waiting(&nodes, timeout), cluster)
            }
            other => other,
        }
    }
}
