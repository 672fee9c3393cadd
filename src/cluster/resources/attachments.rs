//! The nodes' places on the extra networks.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::cluster::clients::containers::Container;
use crate::cluster::clients::networks::DefaultRoute;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;

/// The key under which we keep the networks that we connected, to tell them from those that someone else did.
const STATE: &str = "networks";

pub(super) struct Attachments;

pub(super) struct Rewiring {
    /// Each container with a network.
    connect: Vec<(String, String)>,
    disconnect: Vec<(String, String)>,
}

impl Resource for Attachments {
    type State = (Arc<Vec<Container>>, BTreeSet<String>);
    type Action = Rewiring;
    const WRITES_OBJECTS: bool = false;

    fn step(&self) -> Step {
        Step::titled("attach", "Connecting the nodes to networks")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let connected: BTreeSet<String> = cluster.state(STATE)?.unwrap_or_default();
        if connected.is_empty() && cluster.plan.provisioning.extra_networks.is_empty() {
            return Ok((Arc::default(), connected));
        }
        Ok((cluster.containers()?, connected))
    }

    fn diff(&self, plan: &Plan, (containers, connected): Self::State) -> Diff<Rewiring> {
        let mut diff = Diff::default();
        let mut rewiring = Rewiring {
            connect: Vec::new(),
            disconnect: Vec::new(),
        };
        let wanted = wanted(plan);
        for node in containers.iter() {
            let name = &node.name;
            if !plan.nodes.iter().any(|planned| planned.container == *name) {
                continue;
            }
            for network in &plan.provisioning.extra_networks {
                if !node.networks.contains_key(&network.name) {
                    diff.add_task(&format!("{name}: join the network {}", network.name));
                    rewiring.connect.push((name.clone(), network.name.clone()));
                }
            }
            for network in connected.difference(&wanted) {
                if node.networks.contains_key(network)
                    && node.first_network.as_ref() != Some(network)
                {
                    diff.add_task(&format!("{name}: leave the network {network}"));
                    rewiring.disconnect.push((name.clone(), network.clone()));
                }
            }
        }
        if !diff.changes.is_empty() || connected != wanted {
            diff.action = Some(rewiring);
        }
        diff
    }

    fn apply(
        &mut self,
        rewiring: Rewiring,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        let engine = &cluster.engine;
        for (node, network) in &rewiring.disconnect {
            engine.disconnect(network, node)?;
        }
        cluster.save_state(STATE, &wanted(cluster.plan))?;
        for (node, network) in &rewiring.connect {
            // Each connection takes an interface's name, so the container is read again.
            let Some(node) = engine.container(node)? else {
                continue;
            };
            match engine.connect_as_secondary(network, &node)? {
                DefaultRoute::Kept => {}
                DefaultRoute::ByName => {
                    if let Some(own) = node.first_network.filter(|own| network < own) {
                        reporter.warn(format!(
                            "the network {network} takes the nodes' default route, and `eth0` after a restart; use Docker 28 or later, or give it a name that sorts after {own}"
                        ));
                    }
                }
                DefaultRoute::Contested => reporter.warn(format!(
                    "the network {network} may take the nodes' default route; create it again with `podman network create --opt metric=N`, where N is higher than the metric of the nodes' own network (100 by default)"
                )),
            }
        }
        Ok(())
    }
}

fn wanted(plan: &Plan) -> BTreeSet<String> {
    plan.provisioning
        .extra_networks
        .iter()
        .map(|network| network.name.clone())
        .collect()
}
