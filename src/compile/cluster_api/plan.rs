//! The plan for Cluster API. It describes groups of machines, since no machine has a name yet.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::collect::CollectMap;
use crate::base::common::{Mount, Role};
use crate::base::k8s::{Component, NODE_LABELS, Taint};
use crate::cluster_api::{MachineGroup, WorkloadCluster};
use crate::compile::plan::convert::{arguments, component_args, values};
use crate::compile::plan::{NodeMetadata, PlannedPool, pools};
use crate::topology::layout::Layout;

/// A cluster as Cluster API will make it. It displays as a table, and serializes as
/// `plan --format cluster-api -o json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClusterApiPlan {
    /// The name of the Cluster.
    pub name: String,
    /// The namespace of the objects, if the topology sets one.
    pub namespace: Option<String>,
    /// The subnet of its pods. With two IP families it is two, with a comma between.
    pub pod_subnet: String,
    /// The subnet of its Services, in the same form.
    pub service_subnet: String,
    /// The control plane, and then each MachineDeployment.
    pub machines: Vec<PlannedMachines>,
    /// The pools that have machines. Their lists of nodes are empty.
    #[serde(serialize_with = "pools::by_name")]
    pub pools: Vec<PlannedPool>,
    /// The extra arguments of `apiServer`, `controllerManager`, `scheduler` and `etcd`.
    pub component_args: BTreeMap<String, BTreeMap<String, String>>,
}

/// The machines of one KubeadmControlPlane or MachineDeployment, which are all alike.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlannedMachines {
    /// `KubeadmControlPlane` or `MachineDeployment`.
    pub kind: &'static str,
    /// The name of that object.
    pub name: String,
    /// Their pool.
    pub pool: String,
    /// Their role.
    pub role: Role,
    /// How many there are.
    pub replicas: usize,
    /// Their release of Kubernetes, such as `v1.34.0`.
    pub version: String,
    /// The labels of their Nodes, including kubeadm's, but not those that the kubelet detects itself.
    pub labels: BTreeMap<String, String>,
    /// Those of `labels` that Cluster API copies from the Machine once the Node has registered.
    pub synced_labels: BTreeMap<String, String>,
    /// The taints of their Nodes, kubeadm's included.
    pub taints: Vec<Taint>,
    /// The annotations that Cluster API copies to their Nodes.
    pub annotations: BTreeMap<String, String>,
    /// Their kernel settings.
    pub sysctls: BTreeMap<String, String>,
    /// Their mounts, which only the Docker provider gives.
    pub mounts: Vec<Mount>,
    /// Their kubelets' extra arguments, except the one for labels.
    pub kubelet_args: BTreeMap<String, String>,
}

impl ClusterApiPlan {
    pub(crate) fn new(cluster: &WorkloadCluster, layout: &Layout) -> Self {
        let machines: Vec<_> = cluster.groups().map(PlannedMachines::new).collect();
        let metadata: Vec<_> = machines.iter().map(PlannedMachines::metadata).collect();
        let pool_label = layout.pool_label.as_deref();
        let reaches_nodes = |key: &&str| machines.iter().all(|each| each.labels.contains_key(*key));
        let mut pools = pools::of(&metadata, pool_label.filter(reaches_nodes));
        for pool in &mut pools {
            pool.nodes.clear();
        }
        Self {
            name: cluster.name.value.clone(),
            namespace: cluster.namespace.clone(),
            pod_subnet: cluster.networking.pods().value,
            service_subnet: cluster.networking.services().value,
            machines,
            pools,
            component_args: component_args(&cluster.config),
        }
    }

    /// The pool of this name.
    pub fn pool(&self, name: &str) -> Option<&PlannedPool> {
        self.pools.iter().find(|pool| pool.name == name)
    }
}

impl PlannedMachines {
    fn new(group: &MachineGroup) -> Self {
        let mut synced_labels = group.spec.metadata.synced_labels();
        synced_labels.retain(|key, value| group.labels.get(key) != Some(value));
        let mut labels = group.labels.clone();
        labels.extend(synced_labels.clone());
        Self {
            kind: group.kind(),
            name: group.name.clone(),
            pool: group.pool.value.clone(),
            role: group.role,
            replicas: group.replicas,
            version: group.spec.version.clone(),
            labels,
            synced_labels,
            taints: values(&group.taints),
            annotations: group.spec.metadata.synced_annotations(),
            sysctls: group.desired.sysctls.clone(),
            mounts: values(&group.mounts),
            kubelet_args: arguments(&group.registration, Component::Kubelet)
                .filter(|(name, _)| name != NODE_LABELS)
                .collect_map(),
        }
    }

    fn metadata(&self) -> NodeMetadata<'_> {
        NodeMetadata {
            name: &self.name,
            pool: Some(&self.pool),
            labels: &self.labels,
            taints: &self.taints,
            annotations: &self.annotations,
        }
    }
}
