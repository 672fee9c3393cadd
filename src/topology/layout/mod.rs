//! Resolves a topology into pools and nodes with absolute paths. Nothing here depends on kind.

mod caches;
mod components;
mod counting;
mod documents;
mod flags;
pub(crate) mod hosts_toml;
mod labels;
mod networks;
mod node_pool;
mod paths;
mod pod_blocks;
mod pools;
pub(crate) mod provisioning;
mod raw_patches;
mod resources;
mod simulated;
mod sysctls;

use indexmap::IndexMap;

pub(crate) use self::components::{ComponentLayout, RegistryLayout};
pub(crate) use self::labels::{DEFAULT_POOL_LABEL, LabelValues};
pub(crate) use self::networks::{KIND_NETWORK, NetworkLayout};
pub(crate) use self::node_pool::{NodePool, PoolNode};
pub(crate) use self::paths::{Paths, normalized, resolved};
pub(crate) use self::raw_patches::RawPatches;
pub(crate) use self::resources::Amounts;
pub(crate) use self::simulated::Simulation;
use crate::base::common::Networking;
use crate::base::diagnostic::{Findings, Traced};
use crate::base::yaml::{Value, parse_bool};
use crate::topology::{TopologyFile, TypedVersion};

/// A cluster as its topology describes it.
pub(crate) struct Layout {
    pub name: Option<Traced<String>>,
    pub kubernetes_version: Option<Traced<TypedVersion>>,
    /// The release of the program that will make the cluster.
    pub tool_version: Option<Traced<TypedVersion>>,
    pub image: Option<Traced<String>>,
    pub fast_start: bool,
    pub fast_failover: bool,
    pub networking: Networking,
    pub feature_gates: IndexMap<Traced<String>, bool>,
    pub runtime_config: IndexMap<Traced<String>, String>,
    /// The components, in the order of `Component::CLUSTER`.
    pub components: [ComponentLayout; 4],
    pub cert_sans: Vec<Traced<String>>,
    pub etcd_data_dir: Option<Traced<String>>,
    /// Fields of `KubeProxyConfiguration`.
    pub kube_proxy: Option<Value>,
    /// The fields of `KubeletConfiguration` that `allNodes` sets.
    pub kubelet: Option<Value>,
    pub registries: Vec<RegistryLayout>,
    pub provisioning: provisioning::Provisioning,
    pub networks: Vec<NetworkLayout>,
    pub patches: RawPatches,
    pub containerd_patches: RawPatches<String>,
    /// The key of the label that names each node's pool.
    pub pool_label: Option<String>,
    /// The pools that have real nodes. At least one has control planes.
    pub pools: Vec<NodePool>,
    pub simulation: Option<Simulation>,
}

impl Layout {
    /// Resolves a topology. Returns `None` if it is over a limit or has no control plane.
    pub fn new(
        mut topology: TopologyFile,
        paths: &Paths<'_>,
        findings: &mut Findings,
    ) -> Option<Self> {
        let components = components::all(&topology, paths, findings);
        let mut provisioning = provisioning::read(&topology, paths, findings)?;
        let mut registries = components::registries(&topology, paths, findings);
        caches::add(&mut registries, &mut provisioning, paths, findings);
        if let Some(local) = &provisioning.registry {
            components::add_local(local, &mut registries);
        }
        let kubelet = documents::kubelet(topology.all_nodes.kubelet.config.as_ref(), findings);
        let kube_proxy = documents::kube_proxy(&topology, findings);
        let pool_label = labels::pool_label(topology.pool_label.as_ref());
        let simulation = Simulation::new(&topology, findings);
        let pools = pools::all(
            std::mem::take(&mut topology.pools),
            pool_label.as_ref(),
            paths,
            findings,
        )?;
        let (simulated, pools) = pools.into_iter().partition(|pool| pool.is_simulated);

        let gates = topology
            .feature_gates
            .into_iter()
            .filter_map(|(gate, on)| Some((gate, on?)));
        let apis = topology
            .runtime_config
            .into_iter()
            .filter_map(|(api, value)| Some((api, canonical_boolean(value?))));
        Some(Self {
            name: topology.name,
            kubernetes_version: topology.kubernetes_version,
            tool_version: topology.kind_version,
            image: topology.image.map(|image| image.convert(|image| image.0)),
            fast_start: topology.fast_start.unwrap_or_default(),
            fast_failover: topology.fast_failover.unwrap_or_default(),
            networking: topology.networking,
            feature_gates: gates.collect(),
            runtime_config: apis.collect(),
            components,
            cert_sans: topology.api_server.cert_sans.0,
            etcd_data_dir: topology.etcd.data_dir,
            kube_proxy,
            kubelet,
            registries,
            provisioning,
            networks: networks::all(&topology.engine),
            patches: RawPatches {
                merge: topology.kubeadm_config_patches.0,
                json: topology.json_patches.0,
            },
            containerd_patches: RawPatches {
                merge: topology.containerd_config_patches.0,
                json: topology.containerd_json_patches.0,
            },
            pool_label: pool_label.map(|key| key.value),
            pools,
            simulation: simulation.map(|simulation| Simulation {
                pools: simulated,
                ..simulation
            }),
        })
    }

    pub fn simulated_pools(&self) -> &[NodePool] {
        self.simulation
            .as_ref()
            .map_or(&[], |simulation| &simulation.pools)
    }

    /// Counts the real nodes.
    pub fn node_count(&self) -> usize {
        self.pools.iter().map(|pool| pool.nodes.len()).sum()
    }
}

/// Rewrites YAML's other words for a boolean as `true` or `false`, which the API server needs.
fn canonical_boolean(value: String) -> String {
    parse_bool(&value).map_or(value, |on| on.to_string())
}
