//! What a kubelet undoes as it starts. It may zero its extended resources, and it sets the labels for its zone and
//! region back to those that it was created with.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::matching::{self, Matched};
use super::node_sizes;
use crate::base::difference::Difference;
use crate::base::k8s::label::FROM_FLAGS;
use crate::cluster::clients::node::LiveNode;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepError, StepResult};
use crate::cluster::runner::Step;
use crate::compile::inventory::Inventory;
use crate::compile::plan::Plan;

pub(super) struct RestartedNodes {
    pub containers: Vec<String>,
    pub inventory: Inventory,
}

impl Resource for RestartedNodes {
    /// The Nodes, and when the kubelet of each container started.
    type State = (Arc<Vec<LiveNode>>, Vec<String>);
    /// Each Node's name, with a patch for its status.
    type Action = Vec<(String, Json)>;

    fn step(&self) -> Step {
        Step::titled("register", "Waiting for the kubelets to report")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let ask = |container: &String| {
            cluster
                .engine
                .script(container, node_sizes::READ, &[])
                .call()
        };
        let mut times = Vec::new();
        for answer in cluster.executor.each(&self.containers, ask) {
            times.push(answer?.lines().next().unwrap_or_default().to_owned());
        }
        Ok((cluster.nodes()?, times))
    }

    fn diff(&self, plan: &Plan, (nodes, times): Self::State) -> Diff<Self::Action> {
        let mut diff = Diff::<Self::Action>::default();
        for (planned, live) in Matched::new(plan, &nodes).pairs {
            let mut started = self.containers.iter().zip(&times);
            let Some((_, time)) = started.find(|(name, _)| **name == planned.container) else {
                continue;
            };
            if !live.has_reported_since(time) {
                diff.pending.push(planned.name.clone());
                continue;
            }
            let Some(known) = self.inventory.finished(&planned.container) else {
                continue;
            };
            let (mut patch, amounts) = (json!({}), &known.extended_resources);
            for difference in matching::of_resources(amounts, &[], live) {
                patch["status"] = json!({"capacity": amounts, "allocatable": amounts});
                diff.add(difference);
            }
            for (key, value) in &known.labels {
                let found = live.metadata.labels.get(key);
                if FROM_FLAGS.contains(&key.as_str()) && found != Some(value) {
                    patch["metadata"]["labels"][key] = json!(value);
                    diff.add(Difference::Label {
                        node: planned.name.clone(),
                        key: key.clone(),
                        expected: Some(value.clone()),
                        found: found.cloned(),
                    });
                }
            }
            if patch != json!({}) {
                diff.action
                    .get_or_insert_default()
                    .push((planned.name.clone(), patch));
            }
        }
        diff
    }

    fn apply(
        &mut self,
        patches: Self::Action,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        for (node, patch) in &patches {
            cluster.kubectl.patch_status(&[node], patch)?;
        }
        Err(StepError::Pending(
            patches.into_iter().map(|(node, _)| node).collect(),
        ))
    }
}
