//! Nodes that were deleted while their containers run. A kubelet registers its Node only as it starts.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::matching::{self, Matched};
use super::node_metadata::patch;
use crate::base::difference::Difference;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::node::LiveNode;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepResult, wait_for};
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};

#[derive(Default)]
pub(super) struct DeletedNodes {
    /// The containers whose kubelets we have restarted.
    restarted: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Registration {
    missing: Vec<PlannedNode>,
    /// Each Node that is back, with the labels and taints that kubeadm gave it the first time.
    incomplete: Vec<(LiveNode, Vec<Difference>)>,
}

impl Resource for DeletedNodes {
    type State = (Arc<Vec<LiveNode>>, Arc<Vec<Container>>);
    type Action = Registration;

    fn step(&self) -> Step {
        Step::titled("register", "Registering deleted nodes").health_check()
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        // `RunningNodes` says so if the engine cannot be asked.
        Ok((cluster.nodes()?, cluster.containers().unwrap_or_default()))
    }

    fn diff(&self, plan: &Plan, (nodes, containers): Self::State) -> Diff<Registration> {
        let (mut diff, mut registration) = (Diff::default(), Registration::default());
        for planned in &plan.nodes {
            let is_running = containers
                .iter()
                .any(|container| container.name == planned.container && container.is_up());
            let has_node = nodes.iter().any(|node| {
                node.metadata.name == planned.name || node.container() == Some(&planned.container)
            });
            if is_running && !has_node {
                let name = &planned.name;
                diff.changes.push(Difference::Step {
                    description: format!("{name}: restart the kubelet"),
                });
                diff.notes.push(format!(
                    "the container of {name} runs; if its Node was deleted, `kind-config up --reuse` registers it again"
                ));
                registration.missing.push(planned.clone());
            }
        }
        for (planned, live) in Matched::new(plan, &nodes).pairs {
            if self.restarted.contains(&planned.container) {
                let lacking = lacking_metadata(planned, live);
                if !lacking.is_empty() {
                    registration.incomplete.push((live.clone(), lacking));
                }
            }
        }
        if !registration.missing.is_empty() || !registration.incomplete.is_empty() {
            diff.action = Some(registration);
        }
        diff
    }

    fn apply(
        &mut self,
        registration: Registration,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        for (live, lacking) in &registration.incomplete {
            let name = &live.metadata.name;
            cluster.kubectl.patch_node(name, &patch(live, lacking))?;
        }
        let mut pending = Vec::new();
        for node in registration.missing {
            if !self.restarted.contains(&node.container) {
                let restart = "systemctl restart kubelet";
                cluster
                    .engine
                    .script(&node.container, restart, &[])
                    .execute()?;
                self.restarted.insert(node.container);
            }
            pending.push(node.name);
        }
        wait_for(pending)
    }
}

fn lacking_metadata(planned: &PlannedNode, live: &LiveNode) -> Vec<Difference> {
    let mut lacking = Vec::new();
    for key in planned.labels.keys() {
        lacking.extend(matching::of_label(key, planned.metadata(), live));
    }
    for taint in &planned.taints {
        lacking.extend(matching::of_taint(taint, true, live));
    }
    lacking
}
