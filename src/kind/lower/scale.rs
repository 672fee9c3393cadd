//! Derives the flags and the pod subnet that simulated nodes need. The user's own settings win.

use ipnet::IpNet;

use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::{Component, Document, subnet};
use crate::base::yaml::Value;
use crate::kind::{Config, Patch, Release, patched};
use crate::kubeadm::scale;
use crate::topology::layout::Simulation;

/// The subnet always has room for 8,192 nodes, since `apply` can grow a pool but not the subnet.
const NODE_BITS: u8 = 13;

pub(super) fn derive(simulation: &Simulation, config: &mut Config) {
    let Some(first) = config.nodes.get(config.phases().init) else {
        return;
    };
    let cluster = patched(
        config,
        Document::Cluster,
        config.edits_for(first),
        Release::of(config, first),
    );
    let argument = |component: Component, name: &str| {
        let arguments = cluster.at(component.args_path())?;
        arguments
            .get(name)
            .or(arguments.get(&name.replace('-', "_")))?
            .as_str()
    };
    let is_enabled = argument(Component::ApiServer, "enable-admission-plugins")
        .is_some_and(|names| names.contains(scale::NOT_READY_PLUGIN));
    let mut body = Value::default();
    for (component, name, value) in scale::flags(simulation.node_count()) {
        if argument(component, name).is_none() && !(is_enabled && value == scale::NOT_READY_PLUGIN)
        {
            config
                .derived
                .push((format!("{}.args.{name}", component.field()), value.clone()));
            body.set(
                &component.arg_path(name),
                Value::text(value, Origin::DEFAULT),
            );
        }
    }
    if !body.is_null() {
        config
            .patches
            .insert(0, Patch::generated(Document::Cluster, body));
    }

    let masks = [true, false].map(|is_ipv4| {
        subnet::node_mask(is_ipv4, |name| argument(Component::ControllerManager, name))
    });
    let nodes = config.nodes.len() + simulation.node_count();
    if let Some(subnets) = pod_subnets(&cluster, simulation, nodes, masks) {
        config
            .derived
            .push(("networking.podSubnet".into(), subnets.clone()));
        config.networking.pod_subnet = Some(Traced::new(subnets, Origin::DEFAULT));
    }
}

/// Returns pod subnets that are wide enough for all nodes. Returns `None` if the user set them, or
/// if no block is free; the subnet check then reports what would fit.
fn pod_subnets(
    cluster: &Value,
    simulation: &Simulation,
    nodes: usize,
    [v4_mask, v6_mask]: [u8; 2],
) -> Option<String> {
    let current = cluster.at(&["networking", "podSubnet"])?;
    if current.origin.is_stated() && !current.origin.is_derived() {
        return None;
    }
    let services = subnet::parse_all(
        cluster
            .str_at(&["networking", "serviceSubnet"])
            .unwrap_or_default(),
    );

    let mut widened = Vec::new();
    for subnet in subnet::parse_all(current.as_str()?) {
        let wide = if subnet.addr().is_ipv4() {
            simulation.ipv4_pod_subnet(subnet, &services, nodes, v4_mask)?
        } else {
            IpNet::new(subnet.addr(), v6_mask.saturating_sub(NODE_BITS + 1).max(48)).ok()?
        };
        widened.push(wide.to_string());
    }
    Some(widened.join(","))
}
