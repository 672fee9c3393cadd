//! What each node's container was created with: its image, its network and its DNS search list.

use std::sync::Arc;

use super::matching::with_containers;
use crate::base::difference::Difference;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::image_reference::normalize;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};

pub(super) struct ContainerSettings {
    /// Whether a setting that the topology leaves out is a difference.
    pub is_exact: bool,
}

impl Resource for ContainerSettings {
    type State = Arc<Vec<Container>>;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("compare")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        // `RunningNodes` says so if the engine cannot be asked.
        Ok(cluster.containers().unwrap_or_default())
    }

    fn diff(&self, plan: &Plan, containers: Self::State) -> Diff {
        let mut diff = Diff::default();
        for (node, container) in with_containers(plan, &containers) {
            compare_image(node, container, &mut diff);
            if self.is_exact || plan.spec.dns_search.is_some() {
                compare_dns_search(node, container, plan, &mut diff);
            }
        }
        if let Some(wanted) = &plan.provisioning.network
            && let Some(container) = containers
                .iter()
                .find(|container| !container.networks.contains_key(&wanted.name))
        {
            let found = container
                .first_network
                .as_ref()
                .or(container.networks.keys().next());
            let found = found.map_or("unset", String::as_str);
            diff.add_conflict(Difference::setting(
                &container.name,
                "engine.network.name",
                &wanted.name,
                found,
            ));
        }
        diff
    }
}

/// Compares an image of the user's own. Which of kind's images a release means depends on the installed kind.
fn compare_image(node: &PlannedNode, container: &Container, diff: &mut Diff) {
    let Some(image) = node
        .image
        .as_ref()
        .filter(|image| !image.contains("kindest/node"))
    else {
        return;
    };
    diff.compared.push("the node image");
    if normalize(image) != normalize(&container.image) {
        diff.add_conflict(Difference::setting(
            &node.name,
            "image",
            image,
            &container.image,
        ));
    }
}

fn compare_dns_search(node: &PlannedNode, container: &Container, plan: &Plan, diff: &mut Diff) {
    let Some(environment) = &container.environment else {
        return;
    };
    let wanted = plan
        .spec
        .dns_search
        .as_ref()
        .map(|domains| domains.join(" "));
    let found = environment
        .iter()
        .find_map(|variable| variable.strip_prefix("KIND_DNS_SEARCH="));
    if wanted.as_deref() != found {
        diff.add_conflict(Difference::setting(
            &node.name,
            "networking.dnsSearch",
            wanted.as_deref().unwrap_or("unset"),
            found.unwrap_or("unset"),
        ));
    }
}
