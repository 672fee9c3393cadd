//! The local registry as the cluster sees it: on the nodes' network, and announced as KEP-1755 says.

use serde_json::{Value as Json, json};

use crate::cluster::clients::error::ErrorKind;
use crate::cluster::clients::kubectl::config_maps;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::LocalRegistry;

const NAMESPACE: &str = "kube-public";
const CONFIG_MAP: &str = "local-registry-hosting";
const HELP: &str = "https://kind.sigs.k8s.io/docs/user/local-registry/";

pub(super) struct RegistryHosting;

pub(super) struct Hosting {
    registry: LocalRegistry,
    /// The nodes' network, if the registry is not on it.
    network_to_join: Option<String>,
    announcement: Option<Json>,
}

impl Hosting {
    fn wanted_data(&self) -> Json {
        let (host, inner) = (self.registry.host(), self.registry.host_from_cluster());
        let text = format!(
            "host: \"{host}\"\nhostFromClusterNetwork: \"{inner}\"\nhostFromContainerRuntime: \"{host}\"\nhelp: \"{HELP}\"\n"
        );
        json!({"localRegistryHosting.v1": text})
    }

    fn is_announced(&self) -> bool {
        self.announcement
            .as_ref()
            .is_some_and(|found| found["data"] == self.wanted_data())
    }
}

impl Resource for RegistryHosting {
    type State = Option<Hosting>;
    type Action = Hosting;

    fn step(&self) -> Step {
        Step::titled("attach", "Connecting the registry")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let Some(registry) = &cluster.plan.provisioning.registry else {
            return Ok(None);
        };
        let network = &cluster.network()?.network.name;
        let container = cluster.engine.container(&registry.name)?;
        let is_connected =
            container.is_some_and(|container| container.networks.contains_key(network));
        Ok(Some(Hosting {
            registry: registry.value.clone(),
            network_to_join: if is_connected {
                None
            } else {
                Some(network.clone())
            },
            announcement: cluster.kubectl.find(&config_maps(NAMESPACE), CONFIG_MAP)?,
        }))
    }

    fn diff(&self, _: &Plan, hosting: Self::State) -> Diff<Hosting> {
        let mut diff = Diff::default();
        let Some(hosting) = hosting else { return diff };
        if let Some(network) = &hosting.network_to_join {
            diff.add_task(&format!(
                "{}: join the network {network}",
                hosting.registry.name
            ));
        }
        if !hosting.is_announced() {
            diff.add_task(&format!(
                "announce the registry at {}",
                hosting.registry.host()
            ));
        }
        if !diff.changes.is_empty() {
            diff.action = Some(hosting);
        }
        diff
    }

    fn apply(
        &mut self,
        hosting: Hosting,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        if let Some(network) = &hosting.network_to_join {
            match cluster.engine.connect(network, &hosting.registry.name) {
                // Another cluster's `up` has just connected it.
                Err(failure) if failure.kind == ErrorKind::Conflict => {}
                other => other?,
            }
        }
        if !hosting.is_announced() {
            let exists = hosting.announcement.is_some();
            cluster.kubectl.put_config_map(
                NAMESPACE,
                CONFIG_MAP,
                &hosting.wanted_data(),
                exists,
            )?;
        }
        Ok(())
    }
}
