//! Plans for a cluster that is known only by its name, so that `start`, `fail` and `recover` need no topology.

use serde_json::Value as Json;

use super::clients::addresses::KUBEADM_CONFIG;
use super::clients::containers::working_control_plane;
use super::clients::documents::yaml_objects;
use super::clients::error::ClientResult;
use super::handle::ClusterHandle;
use super::system::Machine;
use crate::base::diagnostic::Source;
use crate::base::error::Error;
use crate::compile::Topology;
use crate::compile::plan::{Plan, PlannedNode};
use crate::kind::{Target, context, first_control_plane};

const HAS_CNI: &str = "ls /etc/cni/net.d 2>/dev/null; true";

/// Returns a plan that has only the first control plane. That is enough to reach the engine and the API server.
pub(super) fn named(name: &str) -> Result<Plan, Error> {
    let mut topology = Topology::default();
    topology.layers.push(Source::new("<topology>", "{}"));
    let outcome = topology.with_model(Target::default(), &Machine, |model, _| Some(model.plan()));
    let (mut plan, _) = outcome.into_result()?;
    (plan.name, plan.context) = (name.into(), context(name));
    for node in &mut plan.nodes {
        (node.name, node.container) = (first_control_plane(name), first_control_plane(name));
    }
    Ok(plan)
}

/// Returns a plan that has each node, and all that the waits for them need. `cluster` has the plan of [`named`].
pub(super) fn running(cluster: &ClusterHandle<'_>) -> ClientResult<Plan> {
    let (containers, engine) = (cluster.containers()?, &cluster.engine);
    let mut plan = cluster.plan.clone();
    let template = plan.nodes.remove(0);
    for live in cluster.nodes()?.iter() {
        let name = &live.metadata.name;
        let container = live.container().unwrap_or(name);
        if containers.iter().any(|each| each.name == container) {
            plan.nodes.push(PlannedNode {
                name: name.clone(),
                container: container.into(),
                ..template.clone()
            });
        } else {
            plan.spec.ignored_containers.push(container.into());
        }
    }

    let control_plane = working_control_plane(&containers, &plan.name);
    plan.spec.has_cni = !engine
        .script(&control_plane, HAS_CNI, &[])
        .call()?
        .trim()
        .is_empty();
    for document in yaml_objects(&engine.read_file(&control_plane, KUBEADM_CONFIG)?) {
        if let Some(domain) = document["networking"]["dnsDomain"].as_str() {
            plan.spec.dns_domain = domain.into();
        }
    }
    let service = cluster
        .kubectl
        .find("/api/v1/namespaces/kube-system/services", "kube-dns")?;
    let address = service
        .as_ref()
        .map_or(&Json::Null, |service| &service["spec"]["clusterIP"]);
    plan.spec.dns_service = address.as_str().and_then(|text| text.parse().ok());
    Ok(plan)
}
