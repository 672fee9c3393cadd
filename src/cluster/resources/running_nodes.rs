//! The nodes' containers, which must exist and run. A Node stays Ready for a while after its container has gone.

use std::sync::Arc;

use crate::base::difference::Difference;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::error::{ClientResult, ErrorKind};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;

pub(super) struct RunningNodes;

impl Resource for RunningNodes {
    /// It is `None` if the engine cannot be asked, as when `KIND` leads to one that we cannot run.
    type State = Option<Arc<Vec<Container>>>;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("compare")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        Ok(cluster
            .containers()
            .ok()
            .filter(|containers| !containers.is_empty()))
    }

    fn diff(&self, plan: &Plan, containers: Self::State) -> Diff {
        let mut diff = Diff::default();
        let Some(containers) = containers else {
            diff.warnings.push(
                "the engine did not list the cluster's containers, so they were not compared"
                    .into(),
            );
            return diff;
        };
        for node in &plan.nodes {
            if !containers
                .iter()
                .any(|container| container.name == node.container)
            {
                diff.add_conflict(Difference::MissingNode {
                    node: node.name.clone(),
                    simulated: false,
                });
            }
        }
        for container in containers
            .iter()
            .filter(|each| !each.is_up() && !plan.ignores(&each.name))
        {
            diff.add_conflict(Difference::StoppedNode {
                node: container.name.clone(),
            });
        }
        diff
    }
}

/// What a command in a node gave, or else the difference that kept it from running.
pub(super) type InNode<T> = Result<T, Difference>;

/// Turns the failure of a command in a stopped or missing container into a difference on that node.
pub(super) fn in_node<T>(container: &str, outcome: ClientResult<T>) -> ClientResult<InNode<T>> {
    let node = container.to_owned();
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(failure) => match failure.kind {
            ErrorKind::NotRunning => Ok(Err(Difference::StoppedNode { node })),
            ErrorKind::NotFound => Ok(Err(Difference::MissingNode {
                node,
                simulated: false,
            })),
            _ => Err(failure),
        },
    }
}
