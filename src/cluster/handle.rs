//! The handle to one cluster: its plan, its clients, and the answers that several resources share.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde_json::Value as Json;

use super::clients::containers::Container;
use super::clients::engine::Engine;
use super::clients::error::ClientResult;
use super::clients::kind::Kind;
use super::clients::kubectl::{Kubectl, config_maps};
use super::clients::node::LiveNode;
use super::retry::RetryPolicy;
use super::system::Executor;
use crate::base::common::{IpFamily, Role};
use crate::base::diagnostic::listed;
use crate::base::error::Error;
use crate::compile::plan::Plan;

const API_PORT: u16 = 6443;
/// The namespace of the ConfigMaps in which we keep what cannot be observed.
const NAMESPACE: &str = "kube-system";

/// The engine's network that a cluster's nodes are on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Network {
    /// The network's name.
    pub name: String,
    /// Its subnets. There are none if the engine did not say.
    pub subnets: Vec<String>,
}

/// Where a cluster is on the engine.
#[derive(Clone, Debug, Default)]
pub(super) struct ClusterNetwork {
    pub network: Network,
    /// The first control plane's API server on that network.
    pub api_server: Option<SocketAddr>,
}

pub(super) struct ClusterHandle<'a> {
    pub plan: &'a Plan,
    pub executor: Executor<'a>,
    pub kind: Kind<'a>,
    pub kubectl: Kubectl<'a>,
    pub engine: Engine<'a>,
    nodes: Cached<Vec<LiveNode>>,
    containers: Cached<Vec<Container>>,
    network: Cached<ClusterNetwork>,
    /// The data of each ConfigMap in [`NAMESPACE`], by its name.
    config_maps: Cached<BTreeMap<String, Json>>,
    /// Whether a resource has written to the cluster's objects.
    has_written: AtomicBool,
}

impl<'a> ClusterHandle<'a> {
    /// Makes a handle to a cluster that need not exist yet. `kubeconfig` is the one that the user named.
    pub fn new(
        plan: &'a Plan,
        kubeconfig: Option<&'a Path>,
        executor: Executor<'a>,
    ) -> Result<Self, Error> {
        Ok(Self {
            plan,
            executor,
            kind: Kind {
                cluster: &plan.name,
                kubeconfig,
                executor,
            },
            kubectl: Kubectl::new(executor, plan.simulator.is_some())?,
            engine: Engine::new(executor),
            nodes: Cached::default(),
            containers: Cached::default(),
            network: Cached::default(),
            config_maps: Cached::default(),
            has_written: AtomicBool::new(false),
        })
    }

    /// Makes another handle to the same cluster, which has this one's credentials.
    pub fn sibling(&self, plan: &'a Plan, executor: Executor<'a>) -> Result<Self, Error> {
        let other = Self::new(plan, self.kind.kubeconfig, executor)?;
        if let Some(credentials) = self.kubectl.credentials() {
            other.kubectl.set_credentials(&credentials)?;
        }
        Ok(other)
    }

    /// Gives kubectl the cluster's credentials, unless kind has written them already.
    pub fn fetch_credentials(&self) -> ClientResult {
        if self.kubectl.credentials().is_some() {
            return Ok(());
        }
        let containers = self.containers().unwrap_or_default();
        let kubeconfig = match self.engine.credentials(self.plan, &containers) {
            Some(kubeconfig) => kubeconfig,
            None => self.kind.credentials()?,
        };
        Ok(self.kubectl.set_credentials(&kubeconfig)?)
    }

    /// Gets the credentials, and succeeds once the API server lists the nodes.
    pub fn connect(&self) -> ClientResult {
        self.fetch_credentials()?;
        // The ConfigMaps are wanted next, and whoever needs them asks again if this fails.
        let (_, nodes) = self
            .executor
            .both(|| self.config_maps().is_ok(), || self.nodes());
        nodes.map(drop)
    }

    /// Points our own kubeconfig at the control plane's container, if that can be reached.
    ///
    /// From another container only that address works, and from outside a desktop's VM only the host's does.
    pub fn use_containers_address(&self) -> ClientResult {
        self.fetch_credentials()?;
        if let Some(address) = self.network().unwrap_or_default().api_server
            && self.executor.system.can_connect(address)
        {
            let command = self
                .kubectl
                .command(&["config", "set-cluster"])
                .arg(&self.plan.context);
            command
                .flag("server", format!("https://{address}"))
                .execute()?;
        }
        Ok(())
    }

    /// Connects to a cluster for which it is not known which address works.
    pub fn connect_by_any_address(&self) -> ClientResult {
        self.fetch_credentials()?;
        if self.nodes().is_err() {
            self.use_containers_address()?;
        }
        self.nodes().map(drop)
    }

    /// Fetches at once what most steps want. Whoever needs an answer that failed asks again.
    pub fn prefetch(&self) {
        let _ = self.executor.both(|| self.network(), || self.connect());
    }

    /// Connects to a cluster that should be running. If it is not, the error names its stopped containers.
    pub fn connect_briefly(&self) -> Result<(), Error> {
        let mut outcome = RetryPolicy::QUERY.run(self.executor, || Ok(self.connect()?));
        if let Err(Error::Program { output, help, .. }) = &mut outcome {
            let containers = self.containers().unwrap_or_default();
            let stopped = listed(
                containers
                    .iter()
                    .filter(|each| !each.is_up())
                    .map(|each| &each.name),
            );
            if !stopped.is_empty() {
                *help = "`kind-config up --reuse` starts the stopped nodes";
                *output = format!(
                    "the API server cannot be reached, and these containers are not running: {stopped}"
                );
            }
        }
        outcome
    }

    /// Forgets the nodes and containers, after a change or before another attempt.
    pub fn refresh(&self) {
        self.nodes.set(None);
        self.containers.set(None);
    }

    /// Forgets all that the API server has said, after a write that went around it.
    pub fn forget_objects(&self) {
        self.nodes.set(None);
        self.config_maps.set(None);
    }

    /// Returns the container of the first control plane.
    pub fn first_control_plane(&self) -> &str {
        let mut nodes = self.plan.nodes.iter();
        let first = nodes.find(|node| node.role == Role::ControlPlane);
        first.map_or("", |node| &node.container)
    }

    pub fn nodes(&self) -> ClientResult<Arc<Vec<LiveNode>>> {
        self.nodes
            .get_or_fetch(|| self.kubectl.list("/api/v1/nodes"))
    }

    /// Returns the addresses of each real node, by its name.
    pub fn addresses(&self) -> ClientResult<BTreeMap<String, Vec<String>>> {
        let mut addresses = BTreeMap::new();
        for live in self.nodes()?.iter() {
            let name = &live.metadata.name;
            if self.plan.nodes.iter().any(|node| node.name == *name) {
                addresses.insert(name.clone(), live.internal_addresses().cloned().collect());
            }
        }
        Ok(addresses)
    }

    /// Returns the cluster's containers, running or not.
    pub fn containers(&self) -> ClientResult<Arc<Vec<Container>>> {
        self.containers
            .get_or_fetch(|| Ok(self.engine.containers(Some(&self.plan.name))?))
    }

    /// Returns where the running cluster is on the engine, as far as the engine says.
    pub fn network(&self) -> ClientResult<Arc<ClusterNetwork>> {
        self.network.get_or_fetch(|| {
            let containers = self.containers()?;
            let first = containers
                .iter()
                .find(|container| container.name == self.first_control_plane());

            let name = first
                .and_then(|first| first.first_network.as_deref())
                .unwrap_or(self.expected_network());
            let address = match first.and_then(|first| first.networks.get(name)) {
                Some(endpoint) if self.plan.spec.ip_family == IpFamily::Ipv6 => endpoint.ipv6,
                Some(endpoint) => endpoint.ipv4,
                None => None,
            };
            let subnets = self.engine.network(name)?.map(|network| network.subnets);
            Ok(ClusterNetwork {
                network: Network {
                    name: name.into(),
                    subnets: subnets.unwrap_or_default(),
                },
                api_server: address.map(|address| SocketAddr::new(address, API_PORT)),
            })
        })
    }

    /// Returns the name of the network that the plan puts the nodes on.
    pub fn expected_network(&self) -> &str {
        self.plan
            .provisioning
            .network
            .as_ref()
            .map_or("kind", |network| &network.name)
    }

    /// Reads a text that we stored in one of our ConfigMaps.
    pub fn stored(&self, config_map: &str, key: &str) -> ClientResult<Option<String>> {
        let all = self.config_maps()?;
        Ok(all
            .get(config_map)
            .and_then(|data| data[key].as_str())
            .map(String::from))
    }

    /// Stores a value as JSON in one of our ConfigMaps, beside what else that holds.
    pub fn store(&self, config_map: &str, key: &str, value: &impl Serialize) -> ClientResult {
        let mut all = BTreeMap::clone(&*self.config_maps()?);
        let exists = all.contains_key(config_map);
        let data = all.entry(config_map.into()).or_default();
        data[key] = serde_json::to_string(value).unwrap_or_default().into();
        self.note_write();
        // A write that fails may have arrived all the same.
        self.config_maps.set(None);
        self.kubectl
            .put_config_map(NAMESPACE, config_map, data, exists)?;
        self.config_maps.set(Some(all));
        Ok(())
    }

    pub fn note_write(&self) {
        self.has_written.store(true, Ordering::Relaxed);
    }

    pub fn forget_writes(&self) {
        self.has_written.store(false, Ordering::Relaxed);
    }

    pub fn has_written(&self) -> bool {
        self.has_written.load(Ordering::Relaxed)
    }

    /// Notes that the cluster has just been created, so that nothing is stored in it.
    pub fn assume_new(&self) {
        self.refresh();
        self.config_maps.set(Some(BTreeMap::new()));
    }

    fn config_maps(&self) -> ClientResult<Arc<BTreeMap<String, Json>>> {
        self.config_maps.get_or_fetch(|| {
            let mut by_name = BTreeMap::new();
            for object in self.kubectl.list::<Json>(&config_maps(NAMESPACE))? {
                let name = object["metadata"]["name"].as_str().unwrap_or_default();
                let data = object["data"].as_object().cloned().unwrap_or_default();
                by_name.insert(name.into(), data.into());
            }
            Ok(by_name)
        })
    }
}

/// An answer that is kept, since each costs a process. Threads that want it at once share one call.
#[derive(Default)]
struct Cached<T>(Mutex<Option<Arc<T>>>);

impl<T> Cached<T> {
    fn get_or_fetch(&self, fetch: impl FnOnce() -> ClientResult<T>) -> ClientResult<Arc<T>> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = &*kept {
            return Ok(value.clone());
        }
        Ok(kept.insert(Arc::new(fetch()?)).clone())
    }

    fn set(&self, value: Option<T>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = value.map(Arc::new);
    }
}
