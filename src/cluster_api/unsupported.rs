//! Reports the fields that Cluster API has no place for, whatever the provider.

use super::target::not_carried;
use crate::base::common::ProxyMode;
use crate::base::diagnostic::{Code, Finding, Findings};
use crate::base::yaml::{Value, parse_bool};
use crate::topology::TopologyFile;

/// Paths of fields, with why they are left out and what to do.
type Row = (&'static [&'static str], &'static str, &'static str);

const USE_KUSTOMIZE: &str = "use the topology's own fields, or patch the manifests with kustomize";
const KUBE_PROXY_HELP: &str = "edit the ConfigMap kube-proxy once the cluster is up";

const OF_THE_CLUSTER: [Row; 11] = [
    (
        &["fastStart"],
        "its tuning is safe only in a cluster that is thrown away",
        "set it in a layer that you use only with kind",
    ),
    (
        &["networking.apiServerAddress", "networking.apiServerPort"],
        "the provider chooses the API server's endpoint",
        "set the endpoint in the provider's cluster object",
    ),
    (
        &["networking.dnsSearch"],
        "a machine takes its search domains from its own network",
        "set them in that network, or in the machine's image",
    ),
    (
        &["kubeProxy"],
        "Cluster API has no field for kube-proxy's config",
        KUBE_PROXY_HELP,
    ),
    (
        &["localRegistry"],
        "Cluster API starts no registry",
        "run one that the machines can reach, and name it under `registries`",
    ),
    (
        &["coreDNS"],
        "Cluster API has no field for the Corefile",
        "edit the ConfigMap coredns once the cluster is up",
    ),
    (
        &["engine"],
        "the provider chooses the machines' networks",
        "set them in the provider's objects",
    ),
    (
        &["simulator"],
        "Cluster API makes no simulated nodes",
        "install KWOK once the cluster is up",
    ),
    (
        &["setup", "sharedSetup", "onFailure", "teardown"],
        "Cluster API runs no steps",
        "run them yourself, or put their manifests in a ClusterResourceSet",
    ),
    (
        &["kubeadmConfigPatches", "kubeadmConfigPatchesJSON6902"],
        "a raw patch is for the documents that kind writes",
        USE_KUSTOMIZE,
    ),
    (
        &["containerdConfigPatches", "containerdConfigPatchesJSON6902"],
        "containerd's config comes with the machine's image",
        "use `registries` for mirrors, and change the image for the rest",
    ),
];

const OF_A_POOL: [Row; 4] = [
    (
        &["nodeName"],
        "Cluster API names each machine as it makes it",
        "select the nodes by their labels",
    ),
    (
        &["ports"],
        "Cluster API publishes no ports",
        "use a Service of the type LoadBalancer or NodePort",
    ),
    (
        &["resources"],
        "a machine's node reports the machine's own capacity",
        "choose the machine's size in a `machineTemplate`",
    ),
    (
        &["kubeadmConfigPatches", "kubeadmConfigPatchesJSON6902"],
        "a raw patch is for the documents that kind writes",
        USE_KUSTOMIZE,
    ),
];

/// Warns of each such field, and removes those that would change what the others come to.
pub(crate) fn leave_out_unsupported(topology: &mut TopologyFile, findings: &mut Findings) {
    report(&topology.written, &OF_THE_CLUSTER, findings);
    check_networking(topology, findings);
    check_pools(topology, findings);

    // Both would become mirrors that nothing serves.
    topology.local_registry = None;
    for registry in topology.registries.values_mut() {
        if let Some(cache) = registry.cache.take().filter(|is_on| **is_on) {
            findings.push(not_carried(
                cache.origin,
                "`cache` is left out: Cluster API starts no cache",
                "run one that the machines can reach, and name it in `mirrors`",
            ));
        }
    }
}

fn report(parent: &Value, rows: &[Row], findings: &mut Findings) {
    for (fields, reason, help) in rows {
        for field in *fields {
            let (holder, key) = match field.split_once('.') {
                Some((outer, key)) => (parent.get(outer), key),
                None => (Some(parent), *field),
            };
            if let Some(holder) = holder
                && holder.get(key).is_some_and(asks_for_something)
            {
                let origin = holder.key_origin(key).unwrap_or_default();
                let message = format!("`{field}` is left out: {reason}");
                findings.push(not_carried(origin, message, help));
            }
        }
    }
}

fn asks_for_something(value: &Value) -> bool {
    match value.as_str() {
        Some(text) => !text.is_empty() && parse_bool(text) != Some(false),
        None => value.entries().next().is_some() || !value.items().is_empty(),
    }
}

fn check_networking(topology: &TopologyFile, findings: &mut Findings) {
    let networking = &topology.networking;
    let origin_of = |field| {
        let written = topology.written.get("networking");
        written
            .and_then(|fields| fields.key_origin(field))
            .unwrap_or_default()
    };
    if let Some(mode) = networking.kube_proxy_mode
        && matches!(*mode, ProxyMode::Ipvs | ProxyMode::Nftables)
    {
        findings.push(not_carried(
            mode.origin,
            "kube-proxy keeps its default mode: Cluster API has no field for it",
            KUBE_PROXY_HELP,
        ));
    }
    if networking.disable_default_cni == Some(false) {
        findings.push(not_carried(
            origin_of("disableDefaultCNI"),
            "there is no default CNI plugin: Cluster API installs none",
            "install one once the cluster is up",
        ));
    }
    // Unlike other lists, this one means something when it is empty.
    if networking.dns_search.as_ref().is_some_and(Vec::is_empty) {
        findings.push(not_carried(
            origin_of("dnsSearch"),
            "a machine keeps the search domains of its own network",
            "remove them in that network, or in the machine's image",
        ));
    }
}

fn check_pools(topology: &TopologyFile, findings: &mut Findings) {
    for (name, pool) in &topology.pools {
        if pool.count.is_some_and(|count| *count == 0) {
            continue;
        }
        if let Some(simulated) = pool.simulated.filter(|is_on| **is_on) {
            findings.push(not_carried(
                simulated.origin,
                format!(
                    "the pool {} is left out: Cluster API makes no simulated nodes",
                    name.0
                ),
                "install KWOK once the cluster is up, or remove `simulated` for real machines",
            ));
            continue;
        }
        if let Some(written) = topology.written.at(&["pools", &name.0]) {
            report(written, &OF_A_POOL, findings);
        }
        if let Some(origin) = pool.placeholders.name {
            let message =
                "`${node.name}` has no value, since Cluster API names each machine as it makes it";
            findings.push(
                Finding::error(Code::InvalidVariable, origin, message)
                    .focus("${node.name}")
                    .help("use `${pool.name}` or `${node.index}`"),
            );
        }
    }
}
