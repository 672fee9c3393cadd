use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::Network;
use super::ownership::Claim;
use super::session::Session;
use super::steps::create::Created;
use crate::base::diagnostic::Report;
use crate::compile::plan::Plan;

/// A cluster that is up. It serializes as `up -o json`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Started {
    /// Its plan, which names its context.
    pub plan: Plan,
    /// The absolute path of the kubeconfig that has the context.
    pub kubeconfig: PathBuf,
    /// Whether it was there already.
    pub reused: bool,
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
    pub(super) created: Option<Created>,
    pub(super) claim: Option<Claim>,
}

/// Where a local registry is reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RegistryHosts {
    /// For a push from the host, and in a pod's `image`.
    pub host: String,
    /// For a program in the cluster.
    pub host_from_cluster: String,
}

impl Started {
    pub(super) fn of(session: &Session<'_>) -> Self {
        let registry = session.plan.provisioning.registry.as_ref();
        Self {
            plan: session.plan.clone(),
            kubeconfig: session.kubeconfig.clone(),
            reused: !session.is_ours(),
            warnings: session
                .target
                .map(|target| target.compiled.warnings().clone())
                .unwrap_or_default(),
            notes: session.notes.clone(),
            timings: session
                .timings
                .iter()
                .map(|(step, took)| ((*step).into(), *took))
                .collect(),
            addresses: session.addresses.clone(),
            network: session.site.network.clone(),
            registry: registry.map(|registry| RegistryHosts {
                host: registry.host(),
                host_from_cluster: registry.host_from_cluster(),
            }),
            cluster: session.target.and_then(|target| target.key.clone()),
            created: session.created.clone(),
            claim: session.claim.clone(),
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
        all["reused"] = self.reused.into();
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
