//! The ports that the nodes and the API server publish on the host.

use std::net::IpAddr;
use std::sync::Arc;

use super::matching::with_containers;
use crate::base::common::{PortMapping, Role};
use crate::base::difference::Difference;
use crate::cluster::clients::containers::{API_PORT, Container, api_endpoint};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};

pub(super) struct Ports {
    /// Whether a port that the topology leaves out is a difference.
    pub is_exact: bool,
}

impl Resource for Ports {
    type State = Arc<Vec<Container>>;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("compare")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        Ok(cluster.containers().unwrap_or_default())
    }

    fn diff(&self, plan: &Plan, containers: Self::State) -> Diff {
        let mut diff = Diff::default();
        for (node, container) in with_containers(plan, &containers) {
            for port in &node.ports {
                diff.compared.push("ports");
                if !container
                    .port_bindings
                    .iter()
                    .any(|bound| is_binding_of(port, bound, plan))
                {
                    let field = format!("the port {port}");
                    diff.add_conflict(Difference::setting(
                        &node.name,
                        &field,
                        "published",
                        "not published",
                    ));
                }
            }
            if self.is_exact {
                find_extra_ports(node, container, plan, &mut diff);
            }
        }
        if self.is_exact || plan.spec.api_port.is_some() {
            compare_api_port(&containers, plan, &mut diff);
        }
        diff
    }
}

fn is_binding_of(wanted: &PortMapping, bound: &PortMapping, plan: &Plan) -> bool {
    let address = wanted
        .listen_address
        .as_deref()
        .unwrap_or(plan.spec.wildcard_address);
    (wanted.host_port <= 0 || bound.host_port == wanted.host_port)
        && bound.container_port == wanted.container_port
        && bound.protocol == wanted.protocol
        && listens_on(bound, address)
}

fn listens_on(bound: &PortMapping, address: &str) -> bool {
    // An address that is absent or unspecified stands for all of the host's.
    let specific = |text: &str| {
        text.parse::<IpAddr>()
            .ok()
            .filter(|address| !address.is_unspecified())
    };
    bound.listen_address.as_deref().and_then(specific) == specific(address)
}

fn find_extra_ports(node: &PlannedNode, container: &Container, plan: &Plan, diff: &mut Diff) {
    for bound in &container.port_bindings {
        let is_kinds = bound.container_port == API_PORT && node.role == Role::ControlPlane;
        if !is_kinds
            && !node
                .ports
                .iter()
                .any(|port| is_binding_of(port, bound, plan))
        {
            let field = format!("the port {bound}");
            diff.add_conflict(Difference::setting(
                &node.name,
                &field,
                "not published",
                "published",
            ));
        }
    }
}

fn compare_api_port(containers: &[Container], plan: &Plan, diff: &mut Diff) {
    let Some(container) = api_endpoint(containers, &plan.name) else {
        return;
    };
    let mut bindings = container.port_bindings.clone();
    bindings.retain(|bound| bound.container_port == API_PORT);
    let Some(first) = bindings.first() else {
        return;
    };
    let address = &plan.spec.api_address;
    if !bindings.iter().any(|bound| listens_on(bound, address)) {
        let found = first.listen_address.as_deref().unwrap_or("0.0.0.0");
        diff.add_conflict(Difference::setting(
            &container.name,
            "networking.apiServerAddress",
            address,
            found,
        ));
    }
    if let Some(wanted) = plan.spec.api_port.as_ref().map(|port| port.host_port)
        && wanted > 0
        && !bindings.iter().any(|bound| bound.host_port == wanted)
    {
        diff.add_conflict(Difference::setting(
            &container.name,
            "networking.apiServerPort",
            wanted,
            first.host_port,
        ));
    }
}
