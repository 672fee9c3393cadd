//! The labels, taints and annotations of real nodes, with one write to each node that lacks something.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::matching::{self, Matched};
use super::record::stored_record;
use crate::base::difference::Difference;
use crate::cluster::clients::node::LiveNode;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::cluster::system::AT_ONCE;
use crate::compile::plan::{Plan, PlannedNode};
use crate::compile::record::Record;

pub(super) struct NodeMetadata(pub Policy);

impl Resource for NodeMetadata {
    type State = (Arc<Vec<LiveNode>>, Option<Record>);
    /// Each node to write to, with what to change on it.
    type Action = Vec<(LiveNode, Vec<Difference>)>;

    fn step(&self) -> Step {
        Step::titled("marks", "Setting labels and taints")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        Ok((cluster.nodes()?, stored_record(cluster)?))
    }

    fn diff(&self, plan: &Plan, (nodes, record): Self::State) -> Diff<Self::Action> {
        let mut diff = Diff {
            compared: vec!["nodes", "labels", "taints"],
            ..Diff::<Self::Action>::default()
        };
        if plan.nodes.iter().any(|node| !node.annotations.is_empty()) {
            diff.compared.push("annotations");
        }
        let Matched { pairs, unmatched } = Matched::new(plan, &nodes);
        for difference in unmatched {
            diff.add_conflict(difference);
        }
        for (planned, live) in pairs {
            let changes = self.changes(planned, live, record.as_ref(), &mut diff);
            if !changes.is_empty() {
                for difference in &changes {
                    diff.add(difference.clone());
                }
                diff.action
                    .get_or_insert_default()
                    .push((live.clone(), changes));
            }
        }
        diff
    }

    fn apply(
        &mut self,
        writes: Self::Action,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        let kubectl = &cluster.kubectl;
        if writes.len() > AT_ONCE {
            let nodes: Vec<LiveNode> = writes
                .iter()
                .map(|(live, changes)| live.corrected(changes))
                .collect();
            return Ok(kubectl.replace_nodes(&nodes)?);
        }
        let patch_one = |(live, changes): &(LiveNode, Vec<Difference>)| {
            kubectl.patch_node(&live.metadata.name, &patch(live, changes))
        };
        for outcome in cluster.executor.each(&writes, patch_one) {
            outcome?;
        }
        Ok(())
    }
}

impl NodeMetadata {
    /// Returns what to change on one node. What is left alone gets a warning in `diff`.
    fn changes<A>(
        &self,
        planned: &PlannedNode,
        live: &LiveNode,
        record: Option<&Record>,
        diff: &mut Diff<A>,
    ) -> Vec<Difference> {
        let policy = self.0;
        let unmet = matching::of_node(planned, live);
        let mut changes = Vec::new();
        if let Some(earlier) = record.and_then(|record| record.pools.get(planned.pool.as_deref()?))
        {
            for edit in matching::edited_since(earlier, planned.metadata(), live) {
                if policy.is_whole_topology || policy.is_resizing {
                    changes.push(edit);
                } else if !unmet.contains(&edit) {
                    diff.warnings.push(format!("{edit}, since the topology has changed; `kind-config up --reuse` corrects that"));
                }
            }
        }
        for difference in unmet {
            if changes.contains(&difference) {
                continue;
            }
            if policy.restores_taints || !may_be_on_purpose(&difference, planned) {
                changes.push(difference);
            } else if !policy.is_new_cluster {
                diff.warnings.push(format!(
                    "{difference}, and is left so, in case that is on purpose; `kind-config apply --taints` corrects it"
                ));
            }
        }
        changes
    }
}

/// Whether a difference is in a taint that the kubelet set, such as one that a CNI removes once it is ready.
fn may_be_on_purpose(difference: &Difference, planned: &PlannedNode) -> bool {
    match difference {
        Difference::Taint { expected, .. } => !expected
            .as_ref()
            .is_some_and(|taint| planned.deferred.taints.contains(taint)),
        _ => false,
    }
}

/// Builds a merge patch. Taints are one list, so a change to them holds only for the version that was read.
pub(super) fn patch(live: &LiveNode, differences: &[Difference]) -> Json {
    let mut patch = json!({});
    for difference in differences {
        match difference {
            Difference::Label { key, expected, .. } => {
                patch["metadata"]["labels"][key] = json!(expected);
            }
            Difference::Annotation { key, expected, .. } => {
                patch["metadata"]["annotations"][key] = json!(expected);
            }
            _ => {}
        }
    }
    if differences
        .iter()
        .any(|difference| matches!(difference, Difference::Taint { .. }))
    {
        patch["metadata"]["resourceVersion"] = json!(live.metadata.resource_version);
        patch["spec"]["taints"] = json!(live.corrected(differences).spec.taints);
    }
    patch
}

/// Reads the labels and taints back, so that `up` fails if something has undone or refused them.
pub(super) struct ReadBack(pub Policy);

impl Resource for ReadBack {
    type State = Arc<Vec<LiveNode>>;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("verify")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        if self.0.is_whole_topology {
            Ok(cluster.nodes()?)
        } else {
            Ok(Arc::default())
        }
    }

    fn diff(&self, plan: &Plan, nodes: Self::State) -> Diff {
        let mut diff = Diff::default();
        for (planned, live) in Matched::new(plan, &nodes).pairs {
            for difference in matching::of_node(planned, live) {
                // On a cluster that was there, a taint that is left alone has had its warning.
                if self.0.is_new_cluster || !matches!(difference, Difference::Taint { .. }) {
                    diff.add_conflict(difference);
                }
            }
        }
        diff
    }
}
