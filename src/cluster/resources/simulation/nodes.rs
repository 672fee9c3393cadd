//! The simulated Nodes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::comparison::{Comparison, Existing};
use super::manager_flags::ManagerFlags;
use super::node_object::NodeMaker;
use super::simulator::{BATCH, Takeover};
use crate::base::diagnostic::{counted, listed};
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::kubectl::node_named;
use crate::cluster::clients::node::LiveNode;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::progress::Progress;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepResult, wait_for};
use crate::cluster::runner::Step;
use crate::cluster::system::AT_ONCE;
use crate::compile::plan::Plan;

pub(in crate::cluster::resources) struct SimulatedNodes(pub Policy);

impl Resource for SimulatedNodes {
    type State = (Arc<Vec<LiveNode>>, Takeover);
    /// The Nodes that the diff was made from.
    type Action = Arc<Vec<LiveNode>>;

    fn step(&self) -> Step {
        Step {
            needs_new_cluster: |error| matches!(error, Error::NoRoom(_)),
            ..Step::titled("simulate", "Simulating nodes")
        }
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        Ok((cluster.nodes()?, Takeover::observe(cluster)?))
    }

    fn diff(&self, plan: &Plan, (nodes, takeover): Self::State) -> Diff<Self::Action> {
        let mut diff = Diff::default();
        if plan.simulator.is_some() {
            diff.compared.push("simulated nodes");
        }
        let Comparison {
            existing,
            missing,
            extra,
            taken,
        } = Comparison::new(plan, &nodes, self.0.restores_taints);
        let missing: Vec<&str> = missing.iter().map(|node| node.name.as_str()).collect();
        for name in missing.iter().chain(&taken) {
            diff.differences.push(Difference::MissingNode {
                node: (*name).into(),
                simulated: true,
            });
        }
        for name in &extra {
            diff.differences.push(Difference::ExtraNode {
                node: (*name).into(),
                simulated: true,
            });
        }
        // Thousands of nodes are one change.
        for (verb, names) in [("remove", extra), ("create", missing)] {
            if !names.is_empty() {
                let description = format!(
                    "{verb} {}: {}",
                    counted(names.len(), "simulated node"),
                    listed(names)
                );
                diff.changes.push(Difference::Step { description });
            }
        }
        for node in &existing {
            for difference in node.metadata.iter().chain(&node.resources) {
                diff.add(difference.clone());
            }
            if !node.live.is_ready() {
                diff.pending.push(node.planned.name.clone());
            }
        }
        if let Some(first) = existing.iter().find_map(|node| node.removed_taints.first()) {
            diff.warnings.push(format!(
                "{first}, and is left so, in case that is on purpose; `kind-config apply --taints` corrects it on every node"
            ));
        }
        if !diff.pending.is_empty() {
            diff.notes
                .push(format!("not Ready: {}", listed(&diff.pending)));
        }

        if !taken.is_empty() {
            diff.refusal = Some(Error::NameTaken(format!(
                "kind-config did not make the Node {}",
                listed(taken)
            )));
        } else if !diff.changes.is_empty() || existing.iter().any(|node| node.corrected().is_some())
        {
            diff.action = Some(nodes.clone());
        } else {
            takeover.add_to(&mut diff);
        }
        diff
    }

    fn apply(
        &mut self,
        mut nodes: Self::Action,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        let kubectl = &cluster.kubectl;
        let mut batches = Batches { cluster, reporter };
        let Comparison {
            existing,
            missing,
            extra,
            ..
        } = Comparison::new(cluster.plan, &nodes, self.0.restores_taints);

        let mut new = Vec::new();
        if !missing.is_empty() {
            let maker =
                NodeMaker::new(missing.len(), &ManagerFlags::read(kubectl)?, &nodes, &extra)?;
            new.extend(
                missing
                    .iter()
                    .enumerate()
                    .map(|(index, node)| maker.object(index, node)),
            );
        }
        let gone: Vec<Json> = extra.into_iter().map(node_named).collect();
        batches.send(&gone, "removed", |batch| kubectl.delete_all(batch))?;
        batches.send(&new, "created", |batch| kubectl.create_all(batch))?;

        // Resources go first, since the write of the metadata forgets which were dropped.
        let resizes = resizes(&existing);
        for (patch, names) in &resizes {
            batches.send(names, "resized", |names| kubectl.patch_status(names, patch))?;
        }
        if !resizes.is_empty() {
            cluster.refresh();
            nodes = cluster.nodes()?;
        }
        let existing = Comparison::new(cluster.plan, &nodes, self.0.restores_taints).existing;
        let outdated: Vec<LiveNode> = existing.iter().filter_map(Existing::corrected).collect();
        batches.send(&outdated, "changed", |batch| kubectl.replace_nodes(batch))?;
        wait_for(vec!["the simulated nodes".into()])
    }
}

/// Groups the nodes by the patch that their status needs.
fn resizes<'a>(existing: &[Existing<'a>]) -> Vec<(Json, Vec<&'a str>)> {
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for node in existing.iter().filter(|node| !node.resources.is_empty()) {
        let mut amounts = BTreeMap::new();
        for difference in &node.resources {
            if let Difference::Resource { name, expected, .. } = difference {
                amounts.insert(name, expected);
            }
        }
        groups.entry(amounts).or_default().push(&node.planned.name);
    }
    let patch = |amounts| json!({"status": {"capacity": amounts, "allocatable": amounts}});
    groups
        .into_iter()
        .map(|(amounts, names)| (patch(amounts), names))
        .collect()
}

struct Batches<'b, 'r> {
    cluster: &'b ClusterHandle<'b>,
    reporter: &'b mut Reporter<'r>,
}

impl Batches<'_, '_> {
    /// Sends items with several kubectls at once, and reports the count after each round.
    fn send<T: Sync>(
        &mut self,
        items: &[T],
        verb: &str,
        send: impl Fn(&[T]) -> ClientResult + Sync,
    ) -> ClientResult {
        let mut done = 0;
        for round in items.chunks(BATCH * AT_ONCE / 2) {
            let batches: Vec<&[T]> = round.chunks(BATCH).collect();
            for outcome in self.cluster.executor.each(&batches, |batch| send(batch)) {
                outcome?;
            }
            done += round.len();
            if items.len() > BATCH {
                self.reporter.send(Progress::Counted {
                    what: &format!("simulated nodes {verb}"),
                    done,
                    total: items.len(),
                });
            }
        }
        Ok(())
    }
}
