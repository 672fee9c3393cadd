//! What a topology asks of a cluster, with one file for each resource.
//!
//! To add a resource, implement [`Resource`](super::reconcile::Resource) in a new file and add it to a list below.

mod admission;
mod attachments;
mod container_settings;
mod core_dns;
mod default_cni;
mod deleted_nodes;
mod free_range;
mod image_sources;
mod images;
mod kubeadm_config;
mod kubelet_settings;
mod matching;
mod mirrors;
mod mounts;
mod network;
mod node_metadata;
mod node_sizes;
mod node_status;
mod outdated_pods;
mod ports;
mod readiness;
mod record;
mod registry;
mod registry_cache;
mod registry_hosting;
mod restarted;
mod restarts;
mod running_nodes;
mod service_readiness;
mod setup;
mod simulation;
mod state;
mod sysctls;
mod teardown_record;
mod unmanaged;

pub(super) use self::image_sources::{check_sources, image_names};
pub(super) use self::images::Images;
pub(super) use self::matching::Matched;
pub(super) use self::record::stored_record;
pub(super) use self::setup::{
    AllClusters, StepCommand, Surroundings, check_charts, check_contents, check_files,
    expect_steps_in, shared_steps,
};
pub(super) use self::simulation::is_our_simulated_node;
pub(super) use self::sysctls::restore_sysctls;
pub(super) use self::teardown_record::has_this_teardown;
use super::clients::pods::Workload;
use super::reconcile::{Policy, Resources};
use crate::compile::inventory::Inventory;
use crate::compile::plan::Plan;
use crate::compile::record::Record;
use crate::topology::layout::provisioning::ImageLoad;

/// The resources on the engine, which come before the nodes and outlive them.
pub(super) fn on_engine(plan: &Plan, with_own_network: bool) -> Resources {
    let mut all = Resources::new();
    let wanted = &plan.provisioning;
    if with_own_network && let Some(own) = &wanted.network {
        all.push(Box::new(network::Network::own(own)));
    }
    for extra in &wanted.extra_networks {
        all.push(Box::new(network::Network::extra(extra)));
    }
    if let Some(registry) = &wanted.registry {
        all.push(Box::new(registry::Registry(registry.value.clone())));
    }
    all
}

/// The nodes' containers, which can be observed even if the API server is down.
pub(super) fn containers() -> Resources {
    vec![Box::new(running_nodes::RunningNodes)]
}

/// The registration of the nodes, which comes before anything is compared with them.
pub(super) fn registration() -> Resources {
    vec![Box::new(deleted_nodes::DeletedNodes::default())]
}

/// The kubelets' configs. Someone may have edited one in its node, so a record does not vouch for them.
pub(super) fn kubelets() -> Resources {
    vec![Box::new(kubelet_settings::KubeletSettings)]
}

/// The resources that a running cluster cannot change, and that can only be compared.
///
/// With `is_exact`, a setting that the cluster has and the topology lacks is a difference too.
pub(super) fn immutable(is_exact: bool) -> Resources {
    let mut all: Resources = vec![
        Box::new(node_status::NodeStatus),
        Box::new(kubelet_settings::KubeletSettings),
        Box::new(kubeadm_config::KubeadmConfig { is_exact }),
        Box::new(container_settings::ContainerSettings { is_exact }),
        Box::new(ports::Ports { is_exact }),
        Box::new(mounts::Mounts { is_exact }),
    ];
    if is_exact {
        all.push(Box::new(default_cni::DefaultCni));
    }
    all
}

/// The labels and taints of a cluster that is being resized.
pub(super) fn metadata() -> Resources {
    let policy = Policy {
        is_resizing: true,
        ..Policy::default()
    };
    vec![Box::new(node_metadata::NodeMetadata(policy))]
}

/// What the nodes in these containers have lost by starting again, as far as the cluster itself knows.
pub(super) fn after_restart(containers: &[String], inventory: &Inventory) -> Resources {
    vec![Box::new(restarted::RestartedNodes {
        containers: containers.to_vec(),
        inventory: inventory.clone(),
    })]
}

/// The wait until the nodes in these containers are Ready.
pub(super) fn readiness(containers: &[String]) -> Resources {
    let only = Some(containers.to_vec());
    vec![Box::new(readiness::NodeReadiness { only })]
}

/// The wait until DNS and Services work.
pub(super) fn services() -> Resources {
    vec![Box::new(service_readiness::ServiceReadiness)]
}

/// The images, which can be loaded as soon as the nodes have booted.
pub(super) fn images(plan: &Plan) -> Resources {
    vec![Box::new(Images::of_plan(plan))]
}

/// The workloads that use some images, which are restarted if one has changed.
pub(super) fn workloads(loads: Vec<ImageLoad>) -> Resources {
    let (restarts, rollouts) = restarts::resources(loads);
    vec![Box::new(restarts), Box::new(rollouts)]
}

/// The wait for some workloads, each with a place in the topology.
pub(super) fn rollouts(workloads: Vec<(Workload, String)>) -> Resources {
    vec![Box::new(restarts::Rollouts::of(workloads))]
}

/// The resources in a running cluster, in the order in which they are applied. Only `up` has a `record`.
pub(super) fn in_cluster(plan: &Plan, policy: Policy, record: Option<&Record>) -> Resources {
    let mut all: Resources = vec![
        Box::new(node_metadata::NodeMetadata(policy)),
        Box::new(node_metadata::ReadBack(policy)),
        Box::new(record::StoredRecord(record.cloned())),
        Box::new(attachments::Attachments),
        Box::new(registry_hosting::RegistryHosting),
    ];
    for cache in &plan.provisioning.caches {
        all.push(Box::new(registry_cache::Cache::new(cache)));
    }
    let rest: Resources = vec![
        Box::new(mirrors::Mirrors),
        Box::new(sysctls::Sysctls),
        Box::new(node_sizes::NodeSizes),
        Box::new(Images::of_plan(plan)),
        Box::new(simulation::SystemPods),
        Box::new(simulation::Simulator::new(policy)),
        Box::new(simulation::SimulatedNodes(policy)),
        Box::new(admission::PodAdmission(policy)),
        Box::new(core_dns::CoreDns::new(policy)),
    ];
    all.extend(rest);
    if !plan.provisioning.teardown.is_empty() {
        all.push(Box::new(teardown_record::TeardownRecord));
    }
    let loads = if policy.is_new_cluster {
        Vec::new()
    } else {
        plan.provisioning.images.clone()
    };
    let (restarts, rollouts) = restarts::resources(loads);
    all.push(Box::new(restarts));
    if plan.provisioning.has_free_range() {
        all.push(Box::new(free_range::FreeRange));
    }
    all.extend(setup::steps(plan, policy));
    all.push(Box::new(rollouts));
    // The wait for Ready comes last, since a step may install the CNI.
    if policy.is_whole_topology {
        all.push(Box::new(readiness::NodeReadiness { only: None }));
    }
    if record.is_some() {
        all.push(Box::new(service_readiness::ServiceReadiness));
    }
    // The dry run of a resize would warn of a control plane's taint that the resize itself corrects.
    if policy.is_whole_topology || !policy.is_resizing {
        all.push(Box::new(unmanaged::UnmanagedFields));
    }
    all
}
