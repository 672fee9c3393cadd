//! The state of the container engine, and a journal of who did what to it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::api_server::ApiServer;
use super::kubeadm;

pub const CLUSTER_LABEL: &str = "io.x-k8s.kind.cluster";

pub type Pid = u32;

/// The process that `--owner` names, such as pytest.
pub const HARNESS: Pid = 1_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Container {
    pub id: String,
    pub name: String,
    pub image: String,
    pub labels: BTreeMap<String, String>,
    pub is_running: bool,
    pub networks: Vec<String>,
    /// Each port of the host, with its port in the container.
    pub ports: Vec<(u16, u16)>,
    /// `None` for something that was not made through kind-config.
    pub maker: Option<Pid>,
    /// In a node: the ID of each image, by its name.
    pub images: BTreeMap<String, String>,
    pub sysctls: BTreeMap<String, String>,
    pub binds: Vec<String>,
    pub kubelet_flags: String,
    /// The text of its files, by their paths.
    pub files: BTreeMap<String, String>,
    /// Its address on its first network, while it runs.
    pub address: Option<Ipv4Addr>,
    pub is_paused: bool,
    /// The nftables rules that cut it off.
    pub rules: String,
    pub is_kubelet_stopped: bool,
    /// The Node that its kubelet registers.
    pub registration: serde_json::Value,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    pub subnets: Vec<String>,
    pub labels: Vec<String>,
    pub maker: Option<Pid>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Cluster(String),
    /// One that is no node.
    Container(String),
    Network(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Create,
    Change,
    Delete,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub by: Pid,
    pub verb: Verb,
    pub subject: Subject,
    /// Who had made the subject.
    pub maker: Option<Pid>,
    /// The other processes that were relying on the subject.
    pub users: Vec<Pid>,
}

#[derive(Default)]
pub struct Engine {
    pub containers: Vec<Container>,
    pub networks: BTreeMap<String, Network>,
    /// The ID of each image, by its name.
    pub images: BTreeMap<String, String>,
    /// Ports that a program on the host listens on.
    pub host_ports: BTreeSet<u16>,
    /// By the name of the cluster.
    pub api_servers: BTreeMap<String, ApiServer>,
    pub journal: Vec<Event>,
    /// What each process relies on at this moment.
    pub in_use: BTreeSet<(Pid, Subject)>,
    /// Each with its start time.
    pub live_processes: BTreeMap<Pid, u32>,
    /// The machine that the next commands run on.
    pub pid_scope: &'static str,
    /// More of their environment.
    pub variables: BTreeMap<&'static str, String>,
    /// The command line of each `run` and `exec` step.
    pub steps: Vec<Vec<String>>,
    serial: u32,
}

impl Container {
    pub fn cluster(&self) -> Option<&str> {
        self.labels.get(CLUSTER_LABEL).map(String::as_str)
    }

    /// Whether its kubelet can reach the other nodes.
    pub fn is_healthy(&self) -> bool {
        self.is_running && !self.is_paused && self.rules.is_empty() && !self.is_kubelet_stopped
    }

    /// It loses all that was only in memory.
    pub fn halt(&mut self) {
        (self.is_running, self.is_paused, self.is_kubelet_stopped) = (false, false, false);
        self.sysctls.clear();
        self.rules.clear();
    }

    pub fn subject(&self) -> Subject {
        self.cluster()
            .map_or(Subject::Container(self.name.clone()), |name| {
                Subject::Cluster(name.into())
            })
    }
}

impl Engine {
    pub fn new() -> Self {
        let mut engine = Self::default();
        engine.networks.insert("bridge".into(), Network::default());
        engine.images.insert("app:dev".into(), "sha256:a11".into());
        engine.live_processes.insert(HARNESS, 0);
        engine
    }

    /// The harness ends, and another process gets its PID.
    pub fn end_harness(&mut self) {
        *self.live_processes.entry(HARNESS).or_default() += 1;
    }

    pub fn next_number(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    pub fn note(&mut self, by: Option<Pid>, verb: Verb, subject: Subject, maker: Option<Pid>) {
        let Some(by) = by else { return };
        let users = self
            .in_use
            .iter()
            .filter(|(pid, used)| *pid != by && *used == subject)
            .map(|(pid, _)| *pid)
            .collect();
        self.journal.push(Event {
            by,
            verb,
            subject,
            maker,
            users,
        });
    }

    /// By its name or its ID.
    pub fn container(&mut self, name: &str) -> Result<&mut Container, String> {
        let found = self
            .containers
            .iter_mut()
            .find(|each| each.name == name || each.id == name);
        found.ok_or(format!(
            "Error response from daemon: No such container: {name}"
        ))
    }

    /// The same, for a process that is about to change it.
    pub fn change(&mut self, by: Pid, name: &str) -> Result<&mut Container, String> {
        let container = self.container(name)?;
        let (subject, maker) = (container.subject(), container.maker);
        self.note(Some(by), Verb::Change, subject, maker);
        self.container(name)
    }

    pub fn nodes(&self, cluster: &str) -> Vec<&Container> {
        self.containers
            .iter()
            .filter(|each| each.cluster() == Some(cluster))
            .collect()
    }

    pub fn clusters(&self) -> BTreeSet<String> {
        self.containers
            .iter()
            .filter_map(Container::cluster)
            .map(String::from)
            .collect()
    }

    pub fn is_port_taken(&self, port: u16) -> bool {
        let running = self.containers.iter().filter(|each| each.is_running);
        self.host_ports.contains(&port)
            || running
                .flat_map(|each| &each.ports)
                .any(|(host, _)| *host == port)
    }

    /// As `docker run`, which leaves a container that cannot start.
    pub fn run(&mut self, mut container: Container) -> Result<(), String> {
        let name = container.name.clone();
        if let Ok(other) = self.container(&name) {
            return Err(format!(
                "docker: Error response from daemon: Conflict. The container name \"/{name}\" is already in use by container \"{}\". You have to remove (or rename) that container to be able to reuse that name.",
                other.id
            ));
        }
        container.id = format!("{:064x}", self.next_number());
        self.note(
            container.maker,
            Verb::Create,
            container.subject(),
            container.maker,
        );
        self.containers.push(container);
        self.start(&name)
    }

    pub fn start(&mut self, name: &str) -> Result<(), String> {
        let container = self.container(name)?.clone();
        if let Some(network) = container
            .networks
            .iter()
            .find(|network| !self.networks.contains_key(*network))
        {
            return Err(format!(
                "docker: Error response from daemon: network {network} not found"
            ));
        }
        if let Some((port, _)) = container
            .ports
            .iter()
            .find(|(port, _)| !container.is_running && self.is_port_taken(*port))
        {
            return Err(format!(
                "docker: Error response from daemon: Bind for 0.0.0.0:{port} failed: port is already allocated"
            ));
        }
        if !container.is_running {
            let address = container
                .networks
                .first()
                .and_then(|network| self.lowest_free_address(network));
            let container = self.container(name)?;
            (container.is_running, container.address) = (true, address);
            kubeadm::follow_address(container);
        }
        Ok(())
    }

    fn lowest_free_address(&self, network: &str) -> Option<Ipv4Addr> {
        let subnet: Ipv4Net = self.networks[network].subnets.first()?.parse().ok()?;
        let is_taken = |address| {
            self.containers
                .iter()
                .any(|each| each.is_running && each.address == Some(address))
        };
        subnet.hosts().skip(1).find(|address| !is_taken(*address))
    }

    /// Adds or removes one worker, which is a change to its cluster.
    pub fn resize(
        &mut self,
        by: Pid,
        cluster: &str,
        change: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        let first = format!("{cluster}-control-plane");
        self.change(by, &first)?;
        let (events, server, in_use) = (
            self.journal.len(),
            self.api_servers.get(cluster).cloned(),
            self.in_use.clone(),
        );
        let outcome = change(self);
        self.journal.truncate(events);
        self.api_servers
            .extend(server.map(|server| (cluster.into(), server)));
        self.in_use = in_use;
        outcome
    }

    /// The node controller looks at each cluster, as it would some time after a node has gone or come back.
    pub fn monitor_nodes(&mut self) {
        for node in &self.containers {
            let (Some(cluster), Some(name)) = (
                node.cluster(),
                node.registration["metadata"]["name"].as_str(),
            ) else {
                continue;
            };
            let first = self
                .containers
                .iter()
                .find(|each| each.name == format!("{cluster}-control-plane"));
            // The nodes on the two sides of a partition have different rules.
            let is_heard = node.is_running
                && !node.is_paused
                && !node.is_kubelet_stopped
                && first.is_some_and(|first| first.rules == node.rules);
            let path = format!("/api/v1/nodes/{name}");
            if let Some(object) = self
                .api_servers
                .get_mut(cluster)
                .and_then(|server| server.objects.get_mut(&path))
            {
                object["status"]["conditions"][0]["status"] =
                    if is_heard { "True" } else { "Unknown" }.into();
            }
        }
    }

    pub fn remove(&mut self, by: Option<Pid>, name: &str) -> Result<(), String> {
        let container = self.container(name)?.clone();
        self.note(by, Verb::Delete, container.subject(), container.maker);
        self.containers.retain(|each| each.id != container.id);
        if let Some(cluster) = container.cluster() {
            self.api_servers.remove(cluster);
            self.in_use.retain(|(_, used)| *used != container.subject());
        }
        Ok(())
    }

    pub fn create_network(
        &mut self,
        maker: Option<Pid>,
        name: &str,
        mut subnets: Vec<String>,
        labels: Vec<String>,
    ) {
        if subnets.is_empty() {
            subnets.push(format!("172.18.{}.0/24", self.next_number() % 256));
        }
        self.note(maker, Verb::Create, Subject::Network(name.into()), maker);
        self.networks.insert(
            name.into(),
            Network {
                subnets,
                labels,
                maker,
            },
        );
    }

    /// A registry has every image but those called `absent`.
    pub fn pull(&mut self, image: &str) -> Result<(), String> {
        if image.contains("absent") {
            return Err(format!(
                "Error response from daemon: manifest for {image} not found: manifest unknown"
            ));
        }
        self.images
            .entry(image.into())
            .or_insert("sha256:9d".into());
        Ok(())
    }
}
