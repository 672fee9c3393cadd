//! The result of `up`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::create::Created;
use crate::base::diagnostic::Report;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::deletion::ownership::Claim;
use crate::cluster::handle::{ClusterHandle, Network};
use crate::cluster::reporter::Summary;
use crate::compile::plan::Plan;

/// A cluster that is up. It serializes as `up -o json`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Started {
    /// Its plan, which names its context.
    pub plan: Plan,
    /// The absolute path of the kubeconfig that has the context.
    pub kubeconfig: PathBuf,
    /// For one of several clusters, a kubeconfig in which it is the current context. It is removed with the cluster.
    pub own_kubeconfig: Option<PathBuf>,
    /// Whether it was there already.
    pub reused: bool,
    /// Whether it was there already, and was returned to its baseline.
    pub was_reset: bool,
    /// What is doubtful in the topology.
    pub warnings: Report,
    /// Each [`Progress::Warning`](crate::Progress::Warning) about the cluster itself.
    pub notes: Vec<String>,
    /// How long each step took, in order. It serializes as a map to seconds.
    pub timings: Vec<(String, Duration)>,
    /// Each node's addresses, by its name.
    pub addresses: BTreeMap<String, Vec<String>>,
    /// The engine's network that the nodes are on.
    pub network: Network,
    /// The `localRegistry`.
    pub registry: Option<RegistryHosts>,
    /// Its key in `clusters`, if [`up_all`](crate::up_all) started it as one of those.
    pub cluster: Option<String>,
    pub(in crate::cluster) created: Option<Created>,
    pub(in crate::cluster) claim: Option<Claim>,
}

/// Where a local registry is reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RegistryHosts {
    /// The address for a push from the host, and in a pod's `image`.
    pub host: String,
    /// The address for a program in the cluster.
    pub host_from_cluster: String,
}

impl Started {
    /// Describes a running cluster. The caller fills in how it was obtained.
    pub(in crate::cluster) fn observe(
        cluster: &ClusterHandle<'_>,
        kubeconfig: PathBuf,
        summary: &Summary,
    ) -> ClientResult<Self> {
        Ok(Self::new(
            cluster,
            cluster.addresses()?,
            kubeconfig,
            summary,
        ))
    }

    pub(in crate::cluster) fn new(
        cluster: &ClusterHandle<'_>,
        addresses: BTreeMap<String, Vec<String>>,
        kubeconfig: PathBuf,
        summary: &Summary,
    ) -> Self {
        let plan = cluster.plan;
        let network = match cluster.network() {
            Ok(found) => found.network.clone(),
            Err(_) => Network {
                name: cluster.expected_network().into(),
                subnets: Vec::new(),
            },
        };
        let registry = plan.provisioning.registry.as_ref();
        Self {
            plan: plan.clone(),
            kubeconfig,
            own_kubeconfig: None,
            reused: false,
            was_reset: false,
            warnings: Report::default(),
            notes: summary.warnings.clone(),
            timings: summary
                .timings
                .iter()
                .map(|(step, took)| ((*step).into(), *took))
                .collect(),
            addresses,
            network,
            registry: registry.map(|registry| RegistryHosts {
                host: registry.host(),
                host_from_cluster: registry.host_from_cluster(),
            }),
            cluster: None,
            created: None,
            claim: None,
        }
    }
}

impl Serialize for Started {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut all = json!(self.plan);
        for (index, node) in self.plan.nodes.iter().enumerate() {
            all["nodes"][index]["addresses"] =
                json!(self.addresses.get(&node.name).cloned().unwrap_or_default());
        }
        all["kubeconfig"] = serde_json::to_value(&self.kubeconfig).map_err(S::Error::custom)?;
        if let Some(own) = &self.own_kubeconfig {
            all["sharedKubeconfig"] = all["kubeconfig"].take();
            all["kubeconfig"] = serde_json::to_value(own).map_err(S::Error::custom)?;
        }
        let of_topology = self.warnings.diagnostics().iter().map(|each| {
            format!(
                "{}:{}: {} [{}]",
                each.file,
                each.line,
                each.message,
                each.code.as_str()
            )
        });
        all["warnings"] = of_topology.chain(self.notes.iter().cloned()).collect();
        all["reused"] = self.reused.into();
        all["reset"] = self.was_reset.into();
        all["network"] = json!(self.network);
        all["registry"] = json!(self.registry);
        let seconds = |took: &Duration| (took.as_secs_f64() * 1000.0).round() / 1000.0;
        all["timings"] = self
            .timings
            .iter()
            .map(|(step, took)| (step.clone(), seconds(took)))
            .collect();
        all.serialize(serializer)
    }
}
