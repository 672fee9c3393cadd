//! Starts a cluster's stopped containers, each at its old address.
//!
//! One of several control planes works at no other, since etcd's members and certificates have it. Any other node
//! copes with a new one.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::order::{self, Start};
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::error::{ClientResult, ErrorKind};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks;
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepError, StepResult};
use crate::cluster::runner::{Failure, Runner, Step};

/// Addresses by the names of containers.
type Addresses = BTreeMap<String, IpAddr>;

/// Starts or unpauses the chosen containers, and returns the names of those that it did that to.
pub(super) fn start(
    is_chosen: &dyn Fn(&String) -> bool,
    runner: &mut Runner<'_, '_>,
) -> Result<Vec<String>, Failure> {
    let cluster = runner.cluster;
    let step = Step {
        needs_new_cluster: |error| matches!(error, Error::Program { .. } | Error::Unusable { .. }),
        ..Step::titled("resume", "Resuming the stopped nodes")
    };
    let mut started = Vec::new();
    runner.run(&step, |reporter| {
        // Where the engine cannot be asked, the nodes' state will tell.
        let own = cluster.containers().unwrap_or_default();
        let required = required_addresses(&own, cluster)?;
        let mut due: Vec<&Container> = own.iter().filter(|each| is_chosen(&each.name)).collect();
        due.retain(|each| !each.is_up() || is_misplaced(each, &required));
        if due.is_empty() {
            return Ok(());
        }
        reporter.begin();
        let mut starter = Starter {
            cluster,
            required,
            started: &mut started,
            placeholders: Vec::new(),
        };
        // Clusters that start at once would take each other's addresses.
        let _lock = locks::take_shared(cluster.executor)?;
        let outcome = starter.start_all(&due, reporter);
        starter.remove_placeholders();
        cluster.refresh();
        outcome
    })?;
    Ok(started)
}

fn required_addresses(own: &[Container], cluster: &ClusterHandle<'_>) -> ClientResult<Addresses> {
    let control_planes: Vec<&Container> =
        own.iter().filter(|each| each.is_control_plane()).collect();
    let mut required = Addresses::new();
    if control_planes.len() > 1 && cluster.engine.is_docker_or_podman() {
        let read = |node: &&Container| cluster.engine.etcd_address(&node.name);
        for (node, address) in control_planes
            .iter()
            .zip(cluster.executor.each(&control_planes, read))
        {
            required.extend(address?.map(|address| (node.name.clone(), address)));
        }
    }
    Ok(required)
}

/// Whether a control plane runs at another address than etcd knows, as after the engine has restarted.
fn is_misplaced(container: &Container, required: &Addresses) -> bool {
    let address = required.get(&container.name);
    container.is_running && address.is_some_and(|address| !container.addresses().contains(address))
}

struct Starter<'s> {
    cluster: &'s ClusterHandle<'s>,
    required: Addresses,
    started: &'s mut Vec<String>,
    placeholders: Vec<String>,
}

impl Starter<'_> {
    fn start_all(&mut self, due: &[&Container], reporter: &mut Reporter<'_>) -> StepResult {
        let engine = &self.cluster.engine;
        let all = engine.containers(None)?;
        let in_the_way = self.in_the_way(due, &all)?;
        for container in due.iter().filter(|each| each.is_paused) {
            self.start_one(container, reporter)?;
        }
        let mut stopped: Vec<&Container> = due.to_vec();
        stopped.retain(|each| !each.is_running);
        if !in_the_way.is_empty() {
            let names: Vec<&str> = in_the_way.iter().map(|each| each.name.as_str()).collect();
            reporter.say(&format!(
                "Stopping {}, so that the control planes get their old addresses",
                names.join(", ")
            ));
            engine.halt("stop", &names)?;
            stopped.extend(in_the_way);
        }
        if stopped.is_empty() {
            return Ok(());
        }

        let old = self.old_addresses(&stopped)?;
        let mut taken = BTreeSet::new();
        for container in all
            .iter()
            .filter(|each| !stopped.iter().any(|own| own.id == each.id))
        {
            taken.extend(container.addresses());
        }
        let mut claimed: BTreeSet<IpAddr> = self.required.values().copied().collect();
        let mut wishes = Vec::new();
        for container in &stopped {
            let name = container.name.as_str();
            let address = old.get(name).copied().filter(|address| {
                self.required.contains_key(name)
                    || (!taken.contains(address) && claimed.insert(*address))
            });
            wishes.push((name, address));
        }
        let (network, subnets) = self.network(&stopped, &old)?;
        // podman takes an address as an argument, and so needs no order.
        let to_fill = if engine.name() == "docker" {
            &subnets[..]
        } else {
            &[]
        };
        for start in order::of(&wishes, to_fill, taken) {
            match start {
                Start::Placeholders(count) => {
                    self.add_placeholders(count, &network, &stopped[0].image_id)?;
                }
                Start::Container(name, address) => {
                    if engine.is_podman() && old.contains_key(name) && !subnets.is_empty() {
                        engine.set_address(name, &network, address)?;
                    }
                    for container in stopped.iter().filter(|each| each.name == name) {
                        self.start_one(
                            &Container {
                                is_paused: false,
                                ..(*container).clone()
                            },
                            reporter,
                        )?;
                    }
                }
            }
        }
        self.check_addresses(&old, reporter)
    }

    /// Returns the running containers of this cluster that must stop first. It fails if one of someone else's would have to.
    fn in_the_way<'c>(
        &self,
        due: &[&Container],
        all: &'c [Container],
    ) -> Result<Vec<&'c Container>, Error> {
        let name = &self.cluster.plan.name;
        let mut found = Vec::new();
        for container in all {
            let is_due = due.iter().any(|each| each.id == container.id);
            let wanted_by = self.required.iter().find(|(node, address)| {
                **node != container.name
                    && container.addresses().contains(address)
                    && due.iter().any(|each| each.name == **node)
            });
            if let Some((node, address)) = wanted_by
                && container.cluster() != Some(name)
            {
                return Err(address_held(node, *address, container));
            }
            if wanted_by.is_some() || (is_due && is_misplaced(container, &self.required)) {
                found.push(container);
            }
        }
        Ok(found)
    }

    fn old_addresses(&self, stopped: &[&Container]) -> ClientResult<Addresses> {
        let engine = &self.cluster.engine;
        let answers = engine.executor.each(stopped, |container| {
            match self.required.get(&container.name) {
                Some(address) => Ok(Some(*address)),
                None if !engine.is_docker_or_podman() => Ok(None),
                None => engine.last_address(&container.name),
            }
        });
        let mut old = Addresses::new();
        for (container, address) in stopped.iter().zip(answers) {
            old.extend(address?.map(|address| (container.name.clone(), address)));
        }
        Ok(old)
    }

    /// Finds the network that the old addresses are of, and its subnets.
    fn network(
        &self,
        stopped: &[&Container],
        old: &Addresses,
    ) -> ClientResult<(String, Vec<IpNet>)> {
        let Some(address) = old.values().next() else {
            return Ok((String::new(), Vec::new()));
        };
        let mut names = BTreeSet::from([self.cluster.expected_network()]);
        for container in stopped {
            names.extend(container.networks.keys().map(String::as_str));
        }
        for name in names {
            let network = self.cluster.engine.network(name)?;
            let subnets = network.iter().flat_map(|network| &network.subnets);
            let subnets: Vec<IpNet> = subnets.filter_map(|text| text.parse().ok()).collect();
            if subnets.iter().any(|subnet| subnet.contains(address)) {
                return Ok((name.into(), subnets));
            }
        }
        Ok((String::new(), Vec::new()))
    }

    fn add_placeholders(&mut self, count: usize, network: &str, image: &str) -> ClientResult {
        // An interrupted call could leave a container whose name we never learn.
        let engine = &self.cluster.engine.for_cleanup();
        let mut outcome = Ok(());
        for started in engine.executor.each(&vec![(); count], |()| {
            engine.start_placeholder(network, image)
        }) {
            match started {
                Ok(name) => self.placeholders.push(name),
                Err(failure) => outcome = Err(failure),
            }
        }
        outcome
    }

    fn remove_placeholders(&self) {
        let names: Vec<&str> = self.placeholders.iter().map(String::as_str).collect();
        // They end by themselves if this fails.
        let _ = self.cluster.engine.for_cleanup().remove_containers(&names);
    }

    /// Starts a container, even if one of its extra networks was removed while it was stopped.
    fn start_one(&mut self, container: &Container, reporter: &mut Reporter<'_>) -> StepResult {
        let engine = &self.cluster.engine;
        let mut outcome = engine.start(container);
        if matches!(&outcome, Err(failure) if failure.kind == ErrorKind::NotFound) {
            // The container remembers the old network's ID. It joins the new network once it runs.
            for network in &self.cluster.plan.provisioning.extra_networks {
                if container.networks.contains_key(&network.name) {
                    engine.disconnect(&network.name, &container.name)?;
                }
            }
            outcome = engine.start(container);
        }
        match outcome {
            Err(mut failure) if failure.kind == ErrorKind::NotFound => {
                if let Error::Program { help, .. } = &mut failure.error {
                    *help = "the node or its network was removed; make the cluster again with `kind-config up --recreate`";
                }
                return Err(StepError::Fatal(failure.error));
            }
            other => other?,
        }
        if !self.started.contains(&container.name) {
            self.started.push(container.name.clone());
            reporter.changed(Difference::StoppedNode {
                node: container.name.clone(),
            });
        }
        Ok(())
    }

    fn check_addresses(&self, old: &Addresses, reporter: &mut Reporter<'_>) -> StepResult {
        if old.is_empty() {
            return Ok(());
        }
        let all = self.cluster.engine.containers(None)?;
        for (name, address) in old {
            let holder = all.iter().find(|each| each.addresses().contains(address));
            match (holder, self.required.contains_key(name)) {
                (Some(holder), _) if holder.name == *name => {}
                (Some(holder), true) => return Err(address_held(name, *address, holder).into()),
                (None, true) => {
                    return Err(Error::Unusable {
                        place: name.clone(),
                        what: format!("the engine did not give it its old address {address}, at which etcd knows it; run this again, or make the cluster again with `kind-config up --recreate`"),
                    }
                    .into());
                }
                (Some(holder), false) if holder.cluster() != Some(&self.cluster.plan.name) => {
                    reporter.warn(format!(
                        "{name} has a new address, since {} has {address}",
                        described(holder)
                    ));
                }
                (_, false) => {
                    reporter.warn(format!("{name} has a new address in place of {address}"));
                }
            }
        }
        Ok(())
    }
}

fn address_held(node: &str, address: IpAddr, holder: &Container) -> Error {
    Error::Unusable {
        place: node.into(),
        what: format!(
            "etcd knows it at {address}, which {} now has; stop that container, run this again, and then start it",
            described(holder)
        ),
    }
}

fn described(container: &Container) -> String {
    match container.cluster() {
        Some(cluster) => format!("the container {} of cluster \"{cluster}\"", container.name),
        None => format!("the container {}", container.name),
    }
}
