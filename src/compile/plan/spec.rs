//! What the input sets or turns off, which is all that `apply` and `verify` look at.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::{IpAdd, IpNet};
use serde_json::{Value as Json, json};

use super::documents::{DocumentSpec, explicit_part};
use super::values;
use crate::base::common::{IpFamily, PortMapping};
use crate::base::k8s::{Taint, Version, control_plane};
use crate::kind::{EffectiveConfig, EffectiveNode, KubeletSettings, Reservations};
use crate::kubeadm::DesiredNode;
use crate::topology::layout::Layout;
use crate::topology::layout::provisioning::SetupAction;
use crate::topology::placeholders;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClusterSpec {
    pub ip_family: IpFamily,
    pub has_cni: bool,
    pub has_fast_start: bool,
    /// The addresses of the Services `kubernetes` and `kube-dns`. Without kube-proxy, nothing answers at them.
    pub api_service: Option<IpAddr>,
    pub dns_service: Option<IpAddr>,
    pub dns_domain: String,
    /// Where the API server is published, if its port is set.
    pub api_port: Option<PortMapping>,
    /// The address on which the API server is published.
    pub api_address: String,
    /// The address on which a port is published that names none.
    pub wildcard_address: &'static str,
    pub dns_search: Option<Vec<String>>,
    /// Fields of `KubeletConfiguration`.
    pub kubelet: Json,
    /// The kubeadm documents that all nodes share.
    pub documents: Vec<DocumentSpec>,
    pub has_containerd_patches: bool,
    /// The key of the label that names each node's pool.
    pub pool_label: Option<String>,
    /// How each real pool can be resized, by its name.
    pub pools: BTreeMap<String, PoolSpec>,
    /// Containers that are not in the plan and are no difference, such as those that are about to be removed.
    pub ignored_containers: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PoolSpec {
    /// The number of combinations of the values of `zones` and `spread`.
    pub combinations: usize,
    /// Whether a node's index decides more than those values, so that only the last nodes can be removed.
    pub depends_on_index: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NodeSpec {
    pub label_keys: Vec<String>,
    pub absent_labels: Vec<String>,
    pub taints: Vec<Taint>,
    pub absent_taints: Vec<Taint>,
    /// The release, which may be a minor alone.
    pub kubernetes: Option<Version>,
    /// A merge patch for the cluster's kubelet config.
    pub kubelet_patch: Option<Json>,
    /// What its kubelet reserves. It is empty unless the node has a size.
    pub reservations: Reservations,
}

impl ClusterSpec {
    pub(super) fn new(effect: &EffectiveConfig<'_>, layout: Option<&Layout>) -> Self {
        let networking = &effect.config.networking;
        let kubelet = explicit_part(&effect.kubelet).unwrap_or_else(|| json!({}));
        let api_port = networking.api_mapping().map(|mapping| mapping.value);
        let setting = |name| effect.cluster.str_at(&["networking", name]);
        let mut services = None;
        if networking.has_kube_proxy() {
            let first = setting("serviceSubnet").and_then(|subnets| subnets.split(',').next());
            services = first.and_then(|subnet| subnet.trim().parse().ok());
        }
        Self {
            has_fast_start: layout.is_some_and(|layout| layout.fast_start),
            api_service: services.map(|subnet| nth_address(subnet, 1)),
            dns_service: services.map(|subnet| nth_address(subnet, 10)),
            dns_domain: setting("dnsDomain").unwrap_or("cluster.local").into(),
            api_port,
            api_address: networking.api_address().into(),
            wildcard_address: networking.wildcard_address(),
            dns_search: networking.dns_search.clone(),
            ip_family: networking.family(),
            has_cni: networking.has_default_cni(),
            kubelet,
            documents: DocumentSpec::all(effect),
            has_containerd_patches: layout.is_some_and(|layout| {
                !layout.containerd_patches.merge.is_empty()
                    || !layout.containerd_patches.json.is_empty()
            }),
            pool_label: layout.and_then(|layout| layout.pool_label.clone()),
            pools: layout.map(pools).unwrap_or_default(),
            ignored_containers: Vec::new(),
        }
    }
}

impl NodeSpec {
    pub(super) fn new(
        cluster: &EffectiveConfig<'_>,
        effect: &EffectiveNode<'_>,
        intent: Option<&DesiredNode>,
        layout: Option<&Layout>,
    ) -> Self {
        let metadata = intent.map_or_else(|| Self::of_config(effect), Self::of_topology);
        let is_sized = intent.is_some_and(|intent| !intent.resources.is_empty());
        Self {
            reservations: if is_sized || Reservations::are_stated(cluster, effect) {
                Reservations::of(&KubeletSettings::of(cluster, effect))
            } else {
                Reservations::default()
            },
            kubernetes: release(effect, layout),
            kubelet_patch: effect
                .node
                .kubelet_patch
                .as_ref()
                .map(|patch| patch.to_json()),
            ..metadata
        }
    }

    fn of_topology(intent: &DesiredNode) -> Self {
        Self {
            label_keys: intent.labels.keys().cloned().collect(),
            absent_labels: values(&intent.absent_labels),
            taints: values(&intent.taints),
            absent_taints: intent.absent_taints.clone(),
            ..Self::default()
        }
    }

    /// Leaves out kubeadm's own labels and taints, which depend on a release that the config may not name.
    fn of_config(effect: &EffectiveNode<'_>) -> Self {
        let kubeadms = if effect.node.is_control_plane() {
            control_plane::labels(effect.release.kubernetes)
        } else {
            &[]
        };
        Self {
            label_keys: effect
                .labels
                .keys()
                .filter(|key| !kubeadms.contains(&key.as_str()))
                .cloned()
                .collect(),
            taints: values(
                effect
                    .taints
                    .iter()
                    .filter(|taint| taint.origin.is_stated()),
            ),
            ..Self::default()
        }
    }
}

fn pools(layout: &Layout) -> BTreeMap<String, PoolSpec> {
    let mut steps = layout.provisioning.setup.iter();
    let exec_uses_index = steps.any(|step| match &step.action {
        SetupAction::Exec { command, .. } => {
            command.iter().any(|word| placeholders::has_index(word))
        }
        _ => false,
    });
    let mut pools = BTreeMap::new();
    for pool in &layout.pools {
        let spec = PoolSpec {
            combinations: pool.combinations,
            depends_on_index: pool.depends_on_index || exec_uses_index,
        };
        pools.insert(pool.name.value.clone(), spec);
    }
    pools
}

/// Returns the release that a node must have. Where the image is our choice, any patch release of the minor will do.
fn release(effect: &EffectiveNode<'_>, layout: Option<&Layout>) -> Option<Version> {
    let Some(image) = &effect.node.image else {
        return effect.node.version;
    };
    match layout.and_then(|layout| layout.kubernetes_version.as_ref()) {
        Some(stated) if stated.origin.statement() == image.origin.statement() => {
            Some(stated.version)
        }
        _ => Version::of_image(image).or(effect.node.version),
    }
}

fn nth_address(subnet: IpNet, offset: u32) -> IpAddr {
    match subnet {
        IpNet::V4(subnet) => subnet.network().saturating_add(offset).into(),
        IpNet::V6(subnet) => subnet.network().saturating_add(u128::from(offset)).into(),
    }
}
