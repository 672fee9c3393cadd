//! Defines the fields of a topology. Their doc comments are the descriptions in the JSON Schema.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::PortRule;
use super::additive::Additive;
use super::cluster_api::{ClusterApiFields, ObjectReference};
use super::placeholders::NodePlaceholders;
use super::provisioning::{CoreDnsFields, EngineFields, ImageRule, LocalRegistryRule, StepFields};
use super::scalars::{
    Amount, ArgName, ClusterImage, MirrorUrl, MountRule, NodeName, NodeResource, PoolLabel,
    PoolName, RegistryHost, SysctlName, TaintRule, TypedVersion,
};
use super::schema::types::{Count, KubeProxyFields, KubeletFields};
use crate::base::common::{JsonPatch, Networking, Role};
use crate::base::diagnostic::{Allowed, Traced};
use crate::base::k8s::{LabelKey, LabelValue};
use crate::base::placement::Slot;
use crate::base::yaml::{ShortOrLong, Value};

pub(crate) type Args = IndexMap<Traced<ArgName>, Traced<String>>;
type Annotations = IndexMap<Traced<LabelKey>, Option<String>>;
type Sysctls = IndexMap<Traced<SysctlName>, Option<String>>;
type Resources = IndexMap<Traced<NodeResource>, Option<Traced<Amount>>>;
type Labels = IndexMap<Traced<LabelKey>, Traced<LabelValue>>;

/// A kind cluster, as pools of nodes.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(title = "kind-config topology")]
pub(crate) struct TopologyFile {
    /// The version of this format. Absent means v1.
    #[serde(rename = "apiVersion")]
    _api_version: Option<FormatVersion>,
    /// What this file is.
    #[serde(rename = "kind")]
    _kind: Option<FormatKind>,
    /// The cluster's name. Default: kind.
    #[schemars(pattern(r"^[a-z0-9]([a-z0-9.-]*[a-z0-9-])?$"), length(max = 49))]
    pub name: Option<Traced<String>>,
    /// A minor such as 1.34, or a release such as v1.34.0. It becomes an image pinned by digest.
    pub kubernetes_version: Option<Traced<TypedVersion>>,
    /// The release of kind, such as 0.31.0. It chooses among digests and enables compatibility checks.
    pub kind_version: Option<Traced<TypedVersion>>,
    /// The node image, in place of the lookup. Its tag gives the version if none is set.
    pub image: Option<Traced<ClusterImage>>,
    /// The key that labels each node with its pool, or false for none. Default: kind-config/pool.
    pub pool_label: Option<Traced<PoolLabel>>,
    /// Tunes the control plane and starts the pod network early, for a quick start. Your own settings override it.
    pub fast_start: Option<bool>,
    /// Has Kubernetes notice a dead node, and move its pods, in seconds. Your own settings override it.
    pub fast_failover: Option<bool>,
    /// Codes of warnings to silence.
    pub allow: Additive<Allowed>,
    /// The cluster's networks.
    pub networking: Networking,
    /// Feature gates for every component.
    pub feature_gates: IndexMap<Traced<String>, Option<bool>>,
    /// API groups and versions to turn on or off, such as `api/alpha: true`.
    pub runtime_config: IndexMap<Traced<String>, Option<String>>,
    /// Settings of kube-apiserver.
    pub api_server: ApiServerSettings,
    /// Settings of kube-controller-manager.
    pub controller_manager: ComponentSettings,
    /// Settings of kube-scheduler.
    pub scheduler: ComponentSettings,
    /// Settings of etcd.
    pub etcd: Etcd,
    /// Fields of KubeProxyConfiguration.
    #[schemars(with = "Option<KubeProxyFields>")]
    pub kube_proxy: Option<Value>,
    /// How nodes reach image registries, by the registry's host name.
    pub registries: IndexMap<Traced<RegistryHost>, Registry>,
    /// A registry container that the nodes pull `localhost:PORT/...` from: true, or its settings.
    pub local_registry: Option<Traced<LocalRegistryRule>>,
    /// Images to load into the nodes. An item such as images.tar is an archive.
    pub load_images: Additive<Traced<ImageRule>>,
    /// Changes to the cluster's DNS server.
    #[serde(rename = "coreDNS")]
    pub core_dns: Option<Traced<CoreDnsFields>>,
    /// The container engine's networks.
    pub engine: EngineFields,
    /// The controller of simulated pools.
    pub simulator: SimulatorFields,
    /// Settings that only `--format cluster-api` reads.
    pub cluster_api: ClusterApiFields,
    /// The merged layers that these fields were decoded from, with `allNodes` in each pool.
    #[serde(skip)]
    pub written: Value,
    /// What this cluster needs to know of the other `clusters`.
    #[serde(skip)]
    pub siblings: Option<super::Siblings>,
    #[serde(skip)]
    pub written_steps: super::provisioning::WrittenSteps,
    /// Steps to run in order, after images are loaded and before the wait for Ready.
    pub setup: Additive<Traced<StepFields>>,
    /// Steps to run once, after all `clusters` are up.
    pub shared_setup: Additive<Traced<StepFields>>,
    /// `run` and `exec` steps to run when a step, or the command of `kind-config run`, fails.
    pub on_failure: Additive<Traced<StepFields>>,
    /// `run` and `exec` steps to run before the cluster is deleted.
    pub teardown: Additive<Traced<StepFields>>,
    /// Several clusters, by name. Each is a layer over the rest of the topology.
    #[serde(rename = "clusters")]
    #[schemars(with = "IndexMap<NodeName, TopologyFile>")]
    _clusters: Option<Value>,
    /// Raw merge patches for kubeadm, as in a kind config.
    pub kubeadm_config_patches: Additive<Traced<String>>,
    /// Raw JSON 6902 patches for kubeadm, as in a kind config.
    #[serde(rename = "kubeadmConfigPatchesJSON6902")]
    pub json_patches: Additive<Traced<JsonPatch>>,
    /// Raw TOML patches for containerd, as in a kind config.
    pub containerd_config_patches: Additive<Traced<String>>,
    /// Raw JSON 6902 patches for containerd, as in a kind config.
    #[serde(rename = "containerdConfigPatchesJSON6902")]
    pub containerd_json_patches: Additive<Traced<String>>,
    /// What every pool starts from.
    pub all_nodes: AllNodes,
    /// The pools by name, in order. A number is short for `{count: N}`. A pool named control-plane is implied if none has that role.
    #[schemars(with = "IndexMap<PoolName, ShortOrLong<Count, PoolFields>>")]
    pub pools: IndexMap<Traced<PoolName>, PoolFields>,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum FormatVersion {
    #[serde(rename = "kind-config/v1")]
    V1,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum FormatKind {
    Topology,
}

/// Nodes that are alike.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(rename = "Pool")]
pub(crate) struct PoolFields {
    /// Default: control-plane for the pool of that name, and worker for others.
    pub role: Option<Traced<Role>>,
    /// The number of nodes. Default: 1. 0 leaves the pool out.
    #[schemars(with = "Option<Count>")]
    pub count: Option<Traced<u64>>,
    /// Makes them KWOK nodes, with no container and no kubelet.
    pub simulated: Option<Traced<bool>>,
    /// Names the Nodes NAME, NAME2, NAME3. Containers keep kind's names.
    pub node_name: Option<Traced<NodeName>>,
    /// This pool's node image.
    pub image: Option<Traced<ClusterImage>>,
    /// Your provider's template for this pool's machines. Only `--format cluster-api` reads it.
    pub machine_template: Option<Traced<ObjectReference>>,
    /// Labels of each node. Those that a kubelet may not set are left to `apply`.
    pub labels: Labels,
    /// Annotations of each node.
    pub annotations: Annotations,
    /// Kernel settings of each node.
    pub sysctls: Sysctls,
    /// What each node offers to pods, such as `cpu: 700m` or `example.com/gpu: 2`.
    pub resources: Resources,
    /// The same fields for each node, where placeholders make them differ.
    #[serde(skip)]
    pub per_node: Vec<PoolFields>,
    #[serde(skip)]
    pub placeholders: NodePlaceholders,
    /// The nodes' containers, if the cluster has been resized.
    #[serde(skip)]
    pub slots: Vec<Slot>,
    /// Taints of each node. On a control plane they add to kubeadm's.
    pub taints: Additive<Traced<TaintRule>>,
    /// Whether a control plane goes without kubeadm's taints, as a lone node does, or a simulated pool without KWOK's.
    pub schedulable: Option<Traced<bool>>,
    /// Whether nodes have the label node.kubernetes.io/exclude-from-external-load-balancers.
    pub exclude_from_load_balancers: Option<Traced<bool>>,
    /// Zones to spread the nodes over: short for a first `spread` key, topology.kubernetes.io/zone.
    pub zones: Option<Traced<Vec<Traced<LabelValue>>>>,
    /// Label keys, each with values to spread the nodes over. The first key turns slowest.
    pub spread: IndexMap<Traced<LabelKey>, Option<Vec<Traced<LabelValue>>>>,
    /// Ports to publish on the host, as `[ADDRESS:]HOST:NODE[/PROTOCOL]` or in kind's long form.
    pub ports: Additive<Traced<PortRule>>,
    /// Host paths to mount, as `HOST:NODE[:ro]` or in kind's long form.
    pub mounts: Additive<Traced<MountRule>>,
    /// Settings of this pool's kubelets.
    pub kubelet: Kubelet,
    /// Raw merge patches for kubeadm on each node, as in a kind config.
    pub kubeadm_config_patches: Additive<Traced<String>>,
    /// Raw JSON 6902 patches for kubeadm on each node, as in a kind config.
    #[serde(rename = "kubeadmConfigPatchesJSON6902")]
    pub json_patches: Additive<Traced<JsonPatch>>,
}

impl PoolFields {
    pub fn is_simulated(&self) -> bool {
        self.simulated.is_some_and(|simulated| *simulated)
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct SimulatorFields {
    /// Default: registry.k8s.io/kwok/kwok:v0.7.0.
    pub image: Option<ClusterImage>,
}

// These fields are copied into each pool before decoding, so those that start with `_` are never read.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct AllNodes {
    /// Labels of every node.
    #[serde(rename = "labels")]
    _labels: Labels,
    /// Annotations of every node.
    #[serde(rename = "annotations")]
    _annotations: Annotations,
    /// Kernel settings of every node.
    #[serde(rename = "sysctls")]
    _sysctls: Sysctls,
    /// What every node offers to pods.
    #[serde(rename = "resources")]
    _resources: Resources,
    /// Taints of every node.
    #[serde(rename = "taints")]
    _taints: Additive<TaintRule>,
    /// Ports to publish from every node.
    #[serde(rename = "ports")]
    _ports: Additive<PortRule>,
    /// Host paths to mount in every node.
    #[serde(rename = "mounts")]
    _mounts: Additive<MountRule>,
    /// The `machineTemplate` of every pool. Each pool may complete or override it.
    #[serde(rename = "machineTemplate")]
    #[schemars(with = "Option<ObjectReference>")]
    _machine_template: Option<Value>,
    /// Settings of every kubelet.
    pub kubelet: Kubelet,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Kubelet {
    /// Flags of the kubelet, such as `max-pods: 50`.
    pub args: Args,
    /// Fields of KubeletConfiguration. For one pool, this needs Kubernetes 1.25 or later.
    #[schemars(with = "Option<KubeletFields>")]
    pub config: Option<Value>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct ComponentSettings {
    /// Flags, such as `v: 4`.
    pub args: Args,
    /// Flags that name a file, each with a file of the host. Gives the flag and mounts the file.
    pub files: Args,
    /// Host paths to mount in the component's pod, through every control plane.
    pub mounts: Additive<Traced<MountRule>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "ApiServer")]
pub(crate) struct ApiServerSettings {
    /// Flags, such as `v: 4`.
    pub args: Args,
    /// Flags that name a file, each with a file of the host. Gives the flag and mounts the file.
    pub files: Args,
    /// Host paths to mount in the API server's pod, through every control plane.
    pub mounts: Additive<Traced<MountRule>>,
    /// Names and addresses for the API server's certificate, beside kind's own.
    #[serde(rename = "certSANs")]
    pub cert_sans: Additive<Traced<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct Etcd {
    /// Where etcd keeps its data in the node. A folder under /tmp is in memory.
    pub data_dir: Option<Traced<String>>,
    /// Flags, such as `unsafe-no-fsync: true`.
    pub args: Args,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct Registry {
    /// URLs to try first, in order.
    pub mirrors: Vec<MirrorUrl>,
    /// A file of the host with the certificate authority to trust, for the mirrors too.
    pub ca: Option<Traced<String>>,
    /// Whether to accept any certificate, from the mirrors too.
    pub skip_verify: bool,
    /// Whether the nodes pull through a cache that outlives clusters. It pulls from the first mirror, if there is one.
    pub cache: Option<Traced<bool>>,
}
