//! The kubeadm config that kind writes for a node before any patch. Addresses are stand-ins, and
//! arguments are maps, whatever the API version.

use ipnet::{IpAdd, IpNet};
use serde_json::json;

use super::{Config, ConfigNode, Release};
use crate::base::common::IpFamily;
use crate::base::diagnostic::Origin;
use crate::base::k8s::{Component, Document, Milestone, NODE_LABELS};
use crate::base::yaml::Value;
use crate::kubeadm::list_flags::{gate_pairs, join_pairs};

const TOKEN: &str = "abcdef.0123456789abcdef";
const ADDRESS: &str = "172.18.0.2";

/// kind's own kubelet arguments, which it cannot do without.
pub(crate) const OWN_KUBELET_ARGS: [&str; 2] = ["node-ip", "provider-id"];

/// Returns kind's `ClusterConfiguration`, `KubeletConfiguration` or `KubeProxyConfiguration`, if it
/// writes that document.
pub(crate) fn shared(config: &Config, document: Document, release: Release) -> Option<Value> {
    let mut tree = match document {
        Document::Cluster => return Some(cluster(config, release)),
        Document::Kubelet => kubelet_without_gates(config, release),
        Document::KubeProxy if config.networking.has_kube_proxy() => kube_proxy(config),
        _ => return None,
    };
    if !config.feature_gates.is_empty() {
        let gates = config
            .feature_gates
            .iter()
            .map(|(gate, value)| (gate.clone(), Value::plain(value.to_string(), gate.origin)));
        tree.set(
            &["featureGates"],
            Value::from_entries(gates, Origin::DEFAULT),
        );
    }
    Some(tree)
}

/// Returns kind's `InitConfiguration` or `JoinConfiguration` for a node. A cluster may have
/// thousands, so fields that none of the node's patches can touch are left out.
pub(crate) fn registration(
    config: &Config,
    node: &ConfigNode,
    container: &str,
    document: Document,
    release: Release,
) -> Value {
    let text = |text: &str| Value::text(text, Origin::DEFAULT);
    let arguments = [
        ("node-ip", text(ADDRESS)),
        (
            "provider-id",
            text(&format!("kind://docker/{}/{container}", *config.name)),
        ),
        (
            NODE_LABELS,
            join_pairs(node.labels.iter().map(|(key, value)| (key, value.as_str()))),
        ),
    ];
    let mut tree = Value::default();
    tree.set(
        Component::Kubelet.args_path(),
        Value::map(arguments, Origin::DEFAULT),
    );
    if config
        .edits_for(node)
        .any(|edit| edit.target() == Some(document) && !edit.only_describes_the_node())
    {
        tree.merge_patch(&rest_of_registration(config, node, document, release));
    }
    tree
}

pub(super) fn rest_of_registration(
    config: &Config,
    node: &ConfigNode,
    document: Document,
    release: Release,
) -> Value {
    let endpoint = || json!({"advertiseAddress": ADDRESS, "bindPort": 6443});
    let mut tree =
        json!({"nodeRegistration": {"criSocket": "unix:///run/containerd/containerd.sock"}});
    if document == Document::Init {
        tree["bootstrapTokens"] = json!([{"token": TOKEN}]);
        tree["localAPIEndpoint"] = endpoint();
    } else {
        tree["discovery"] = json!({"bootstrapToken": {"apiServerEndpoint": ADDRESS, "token": TOKEN, "unsafeSkipCAVerification": true}});
        if node.is_control_plane() {
            tree["controlPlane"] = json!({"localAPIEndpoint": endpoint()});
        }
    }
    if release.writes_skip_phases() {
        let without_proxy = document == Document::Init && !config.networking.has_kube_proxy();
        tree["skipPhases"] = if without_proxy {
            json!(["preflight", "addon/kube-proxy"])
        } else {
            json!(["preflight"])
        };
    }
    Value::from_json(tree, Origin::DEFAULT)
}

fn cluster(config: &Config, release: Release) -> Value {
    let networking = &config.networking;
    let mut tree = Value::from_json(
        json!({
            "apiServer": {"certSANs": ["localhost", networking.api_address()]},
            "controllerManager": {"extraArgs": {"enable-hostpath-provisioner": "true"}},
            "scheduler": {"extraArgs": null},
            "clusterName": *config.name,
            "controlPlaneEndpoint": ADDRESS,
            "kubernetesVersion": format!("v{}", release.kubernetes),
        }),
        Origin::DEFAULT,
    );
    for (field, subnet) in [
        ("podSubnet", networking.pods()),
        ("serviceSubnet", networking.services()),
    ] {
        tree.set(
            &["networking", field],
            Value::text(subnet.value, subnet.origin),
        );
    }
    let runtime_config = join_pairs(
        config
            .runtime_config
            .iter()
            .map(|(key, value)| (key, value.as_str())),
    );
    tree.set(
        &Component::ApiServer.arg_path("runtime-config"),
        runtime_config,
    );
    if !config.feature_gates.is_empty() {
        let gates = join_pairs(gate_pairs(&config.feature_gates));
        for component in Component::CONTROL_PLANE {
            tree.set(&component.arg_path("feature-gates"), gates.clone());
        }
    }
    if networking.family() == IpFamily::Ipv6 {
        for (component, address) in [
            (Component::ControllerManager, "::"),
            (Component::Scheduler, "::1"),
        ] {
            tree.set(
                &component.arg_path("bind-address"),
                Value::text(address, Origin::DEFAULT),
            );
        }
    }
    tree
}

pub(crate) fn kubelet_without_gates(config: &Config, release: Release) -> Value {
    let mut tree = json!({
        "cgroupDriver": if release.kubernetes.has(Milestone::UsesSystemdCgroups) { "systemd" } else { "cgroupfs" },
        "cgroupRoot": "/kubelet",
        "evictionHard": {"imagefs.available": "0%", "nodefs.available": "0%", "nodefs.inodesFree": "0%"},
        "failSwapOn": false,
        "imageGCHighThresholdPercent": 100,
    });
    if config.networking.family() == IpFamily::Ipv6 {
        tree["address"] = "::".into();
        tree["healthzBindAddress"] = "::".into();
    }
    Value::from_json(tree, Origin::DEFAULT)
}

/// Returns the defaults that kubeadm gives the kubelet under this `ClusterConfiguration`.
pub(crate) fn kubeadm_kubelet_defaults(cluster: &Value) -> Value {
    const DNS_OFFSET: u32 = 10;
    let services = cluster
        .str_at(&["networking", "serviceSubnet"])
        .and_then(|subnets| subnets.split(',').next());
    let dns_servers = match services.and_then(|subnet| subnet.parse().ok()) {
        Some(IpNet::V4(subnet)) => vec![subnet.network().saturating_add(DNS_OFFSET).to_string()],
        Some(IpNet::V6(subnet)) => {
            let address = subnet.network().saturating_add(u128::from(DNS_OFFSET));
            vec![address.to_string()]
        }
        None => Vec::new(),
    };
    let certificates = cluster
        .str_at(&["certificatesDir"])
        .unwrap_or("/etc/kubernetes/pki");
    let tree = json!({
        "authentication": {
            "anonymous": {"enabled": false},
            "webhook": {"enabled": true},
            "x509": {"clientCAFile": format!("{certificates}/ca.crt")},
        },
        "authorization": {"mode": "Webhook"},
        "clusterDNS": dns_servers,
        "clusterDomain": cluster.str_at(&["networking", "dnsDomain"]).unwrap_or("cluster.local"),
        "healthzBindAddress": "127.0.0.1",
        "healthzPort": 10248,
        "rotateCertificates": true,
        "staticPodPath": "/etc/kubernetes/manifests",
    });
    Value::from_json(tree, Origin::DEFAULT)
}

fn kube_proxy(config: &Config) -> Value {
    let mode = config.networking.kube_proxy_mode.unwrap_or_default();
    let tree =
        json!({"conntrack": {"maxPerCore": 0}, "iptables": {"minSyncPeriod": "1s"}, "mode": mode});
    Value::from_json(tree, Origin::DEFAULT)
}
