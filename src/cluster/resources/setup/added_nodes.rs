//! The `exec` steps that have run in a node which was added to the running cluster.
//!
//! The node itself keeps the list. A reset would take it out of the journal, and leave what the steps did.

use super::entry::Entry;
use crate::base::diagnostic::{listed, one_line};
use crate::base::difference::Difference;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::workers::ADDED_LABEL;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::Survey;
use crate::cluster::resources::matching::with_containers;
use crate::compile::plan::{Plan, PlannedNode};
use crate::topology::layout::provisioning::{SetupAction, SetupStep};

/// It has the key of each step on a line.
const FILE: &str = "/kind/kind-config-steps";
const APPEND: &str = r#"echo "$2" >>"$1""#;

impl Entry {
    /// Returns the added containers that this step is for, and has never run in.
    pub fn lacking_nodes(&self, cluster: &ClusterHandle<'_>) -> ClientResult<Vec<String>> {
        if !matches!(self.step.action, SetupAction::Exec { .. }) {
            return Ok(Vec::new());
        }
        let mut lacking = Vec::new();
        for (node, container) in with_containers(cluster.plan, &cluster.containers()?) {
            if runs_in(&self.step, node)
                && container.is_up()
                && container.labels.contains_key(ADDED_LABEL)
            {
                let keys = cluster.engine.read_file(&container.name, FILE)?;
                if keys.lines().all(|key| key != self.steps.keys[self.index]) {
                    lacking.push(container.name.clone());
                }
            }
        }
        Ok(lacking)
    }

    pub fn record_in_nodes(
        &self,
        containers: &[String],
        cluster: &ClusterHandle<'_>,
    ) -> ClientResult {
        let key = &self.steps.keys[self.index];
        for container in containers {
            cluster
                .engine
                .script(container, APPEND, &[FILE, key])
                .execute()?;
        }
        Ok(())
    }
}

/// Corrects a dry run, which has not seen the nodes of `joining`, and so would skip the steps that they need.
pub(in crate::cluster) fn expect_steps_in(joining: &Plan, survey: &mut Survey) {
    for step in joining.provisioning.setup.iter() {
        let title = one_line(&step.title);
        let nodes = joining.nodes.iter().filter(|node| runs_in(step, node));
        let containers: Vec<&String> = nodes.map(|node| &node.container).collect();
        let skipped = survey.already_ran.iter().position(|each| *each == title);
        if let Some(index) = skipped.filter(|_| !containers.is_empty()) {
            survey.already_ran.remove(index);
            let description = format!("{title} (in {})", listed(containers));
            survey.changes.push(Difference::Step { description });
        }
    }
}

fn runs_in(step: &SetupStep, node: &PlannedNode) -> bool {
    match (&step.action, &node.pool) {
        (SetupAction::Exec { pools: None, .. }, _) => true,
        (
            SetupAction::Exec {
                pools: Some(pools), ..
            },
            Some(pool),
        ) => pools.contains(pool),
        _ => false,
    }
}
