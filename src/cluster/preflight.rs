//! The checks that come before a cluster is created, and so before the one that it replaces is deleted.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value as Json;

use super::clients::containers::Container;
use super::clients::engine::Engine;
use super::handle::ClusterHandle;
use super::locks::ClusterLocks;
use super::system::{System, check_folder};
use super::up::UpTarget;
use super::{diagnosis, resources};
use crate::base::common::{IpFamily, Role};
use crate::base::error::Error;
use crate::base::failure::{Cause, StartFailure};
use crate::base::k8s::Version;
use crate::compile::plan::Plan;
use crate::kind::images;

/// These two are well below what a node takes, so that no cluster that could start is refused.
const BYTES_FOR_A_NODE: u64 = 20 << 20;
const INOTIFY_INSTANCES_FOR_A_NODE: usize = 3;

/// Proof that the checks of a command have passed, for all of its clusters. Only this file can make one.
pub(super) struct Passed(());

pub(super) fn for_down(logs: Option<&Path>) -> Result<Passed, Error> {
    if let Some(folder) = logs {
        check_folder(folder)?;
    }
    Ok(Passed(()))
}

/// A cluster that is to be created.
pub(super) struct Candidate<'a> {
    pub target: &'a UpTarget,
    pub cluster: &'a ClusterHandle<'a>,
    /// Whether a cluster of its name is to be deleted first.
    pub replaces: bool,
}

/// Checks that the clusters can be created, once those that they replace are gone.
pub(super) fn for_up(candidates: &[Candidate<'_>], locks: &ClusterLocks) -> Result<Passed, Error> {
    let Some(first) = candidates.first() else {
        return Ok(Passed(()));
    };
    let system = first.cluster.executor.system;
    let mut replaced = Vec::new();
    for candidate in candidates.iter().filter(|candidate| candidate.replaces) {
        let name = candidate.target.name();
        check_unused(name, locks, system)?;
        replaced.push(name);
    }
    let containers = match first.cluster.engine.containers(None) {
        // With nothing to lose, kind may as well find out. `KIND` may also lead to an engine that we cannot run.
        Err(Error::Program { .. }) if replaced.is_empty() => Vec::new(),
        Err(Error::MissingProgram { .. }) => Vec::new(),
        other => other?,
    };
    let (old, others): (Vec<_>, Vec<_>) = containers.into_iter().partition(|container| {
        container
            .cluster()
            .is_some_and(|name| replaced.contains(&name))
    });
    let new_nodes = candidates
        .iter()
        .map(|candidate| candidate.cluster.plan.nodes.len())
        .sum();
    for Candidate {
        target, cluster, ..
    } in candidates
    {
        let checks = Checks {
            plan: cluster.plan,
            cluster,
            old: &old,
            others: &others,
            deletes: !replaced.is_empty(),
        };
        checks
            .all(target, new_nodes)
            .map_err(|error| target.locate(diagnosis::of_host(error)))?;
    }
    Ok(Passed(()))
}

/// Checks that the nodes of `joining` can be added to a running cluster, once the containers in `gone` are removed.
pub(super) fn for_new_workers(
    joining: &Plan,
    gone: &[&str],
    all_containers: Vec<Container>,
    cluster: &ClusterHandle<'_>,
) -> Result<(), Error> {
    if joining.nodes.is_empty() {
        return Ok(());
    }
    let is_own = |container: &Container| container.cluster() == Some(&joining.name);
    let (old, others): (Vec<_>, Vec<_>) = all_containers
        .into_iter()
        .partition(|container| is_own(container) && gone.contains(&container.name.as_str()));
    for container in others.iter().filter(|container| is_own(container)) {
        if joining
            .nodes
            .iter()
            .any(|node| node.container == container.name)
        {
            return Err(Error::NameTaken(format!(
                "a new node needs the name of the container {}, which kind-config did not add",
                container.name
            )));
        }
    }
    let mut plan = joining.clone();
    // The cluster itself has this port.
    plan.spec.api_port = None;
    let checks = Checks {
        plan: &plan,
        cluster,
        old: &old,
        others: &others,
        deletes: !gone.is_empty(),
    };
    checks.check_host(plan.nodes.len())?;
    checks.pull_node_images(plan.input.installed)
}

/// Refuses a plan if a container outside its cluster has the name of one of its nodes.
pub(super) fn check_names(plan: &Plan, containers: &[Container]) -> Result<(), Error> {
    let has_balancer = plan
        .nodes
        .iter()
        .filter(|node| node.role == Role::ControlPlane)
        .count()
        > 1;
    let balancer = format!("{}-external-load-balancer", plan.name);
    for container in containers
        .iter()
        .filter(|container| container.cluster() != Some(&plan.name))
    {
        if plan
            .nodes
            .iter()
            .any(|node| node.container == container.name)
            || (has_balancer && container.name == balancer)
        {
            let what = format!(
                "the cluster {} needs the name of the container {}, which is not one of its nodes",
                plan.name, container.name
            );
            return Err(Error::NameTaken(what));
        }
    }
    Ok(())
}

struct Checks<'c> {
    /// The plan of the nodes that are to be made.
    plan: &'c Plan,
    cluster: &'c ClusterHandle<'c>,
    /// The containers that are about to be deleted. What they hold will be free.
    old: &'c [Container],
    others: &'c [Container],
    /// Whether anything is about to be deleted.
    deletes: bool,
}

impl Checks<'_> {
    fn all(&self, target: &UpTarget, new_nodes: usize) -> Result<(), Error> {
        let cluster = self.cluster;
        self.check_host(new_nodes)?;
        resources::check_contents(cluster)?;
        // kind finds these out soon enough, unless that is after a deletion.
        if self.deletes {
            if !target.options.kind_args.is_empty() {
                cluster.kind.check_arguments(&target.options.kind_args)?;
            }
            self.pull_node_images(target.installed)?;
        }
        Ok(())
    }

    fn check_host(&self, new_nodes: usize) -> Result<(), Error> {
        let (engine, system) = (&self.cluster.engine, self.cluster.executor.system);
        let info = engine.info();
        let address = system
            .env_var("DOCKER_HOST")
            .or(system.env_var("CONTAINER_HOST"))
            .unwrap_or_default();
        let is_remote = ["tcp:", "ssh:"]
            .iter()
            .any(|scheme| address.to_string_lossy().starts_with(scheme));
        let is_here = info["Name"]
            .as_str()
            .map_or(!is_remote, |name| system.has_host_name(name));

        check_names(self.plan, self.others)?;
        // Docker Desktop has a kernel and a disk of its own, and publishes on this machine's ports.
        self.check_ports(is_here || info["OperatingSystem"] == "Docker Desktop")?;
        if is_here {
            self.check_room(new_nodes)?;
        }
        if self.deletes && is_here && cfg!(target_os = "linux") {
            check_mounts(self.plan, engine.name())?;
        }
        Ok(())
    }

    fn check_ports(&self, publishes_here: bool) -> Result<(), Error> {
        let plan = self.plan;
        let any_address = if plan.spec.ip_family == IpFamily::Ipv6 {
            "::"
        } else {
            "0.0.0.0"
        };
        for mapping in plan
            .nodes
            .iter()
            .flat_map(|node| &node.ports)
            .chain(&plan.spec.api_port)
        {
            let port = u16::try_from(mapping.host_port).unwrap_or_default();
            let is_held_by = |containers: &[Container]| {
                port != 0
                    && containers
                        .iter()
                        .flat_map(|container| &container.ports)
                        .any(|held| held.conflicts_with(mapping))
            };
            let address = mapping.listen_address.as_deref().unwrap_or(any_address);
            let error = if publishes_here {
                self.cluster
                    .executor
                    .system
                    .bind_error(address, port, mapping.protocol)
            } else {
                None
            };
            if is_held_by(self.others)
                || (error == Some(ErrorKind::AddrInUse) && !is_held_by(self.old))
            {
                return Err(StartFailure::new(Cause::PortInUse(Some(port)), "").into());
            }
            if error == Some(ErrorKind::AddrNotAvailable)
                && self.deletes
                && mapping.listen_address.is_some()
            {
                return Err(Error::Unusable {
                    place: format!("the port {mapping}"),
                    what: format!("this machine has no address {address}; choose one that it has"),
                });
            }
        }
        Ok(())
    }

    fn check_room(&self, new_nodes: usize) -> Result<(), Error> {
        let system = self.cluster.executor.system;
        let more_running = new_nodes.saturating_sub(
            self.old
                .iter()
                .filter(|container| container.is_running)
                .count(),
        );
        if system.lacks_inotify_instances(more_running * INOTIFY_INSTANCES_FOR_A_NODE) {
            return Err(StartFailure::new(Cause::InotifyLimit, "").into());
        }
        let Some(folder) = self.cluster.engine.info()["DockerRootDir"].as_str() else {
            return Ok(());
        };
        match system.free_bytes(Path::new(folder)) {
            Some(free)
                if free < BYTES_FOR_A_NODE * new_nodes.saturating_sub(self.old.len()) as u64 =>
            {
                Err(StartFailure::new(
                    Cause::DiskFull,
                    &format!("{folder} has {} MiB free", free >> 20),
                )
                .into())
            }
            _ => Ok(()),
        }
    }

    fn pull_node_images(&self, installed: Option<Version>) -> Result<(), Error> {
        // An engine that has no node of the old cluster is not the one that kind uses.
        if self.old.is_empty() {
            return Ok(());
        }
        let default = installed
            .and_then(images::default_of)
            .map(|image| image.reference());
        let mut wanted = BTreeSet::new();
        for node in &self.plan.nodes {
            wanted.extend(node.image.as_ref().or(default.as_ref()));
        }
        for image in wanted {
            if self.old.iter().all(|container| container.image != *image) {
                pull(image, &self.cluster.engine)?;
            }
        }
        Ok(())
    }
}

/// Refuses a cluster that another command's tests are using.
pub(super) fn check_unused(
    name: &str,
    locks: &ClusterLocks,
    system: &dyn System,
) -> Result<(), Error> {
    if locks.is_in_use(name, system)? && !is_under_its_run(name, system) {
        return Err(Error::InUse(name.into()));
    }
    Ok(())
}

/// Whether this process is the command of the `run` that uses the cluster, and so may do as it likes with it.
fn is_under_its_run(name: &str, system: &dyn System) -> bool {
    let content = system
        .env_var("KIND_CONFIG_CLUSTER")
        .and_then(|file| std::fs::read(file).ok());
    let started: Json = serde_json::from_slice(&content.unwrap_or_default()).unwrap_or_default();
    started["name"] == name
        || started["clusters"]
            .as_object()
            .into_iter()
            .flatten()
            .any(|(_, each)| each["name"] == name)
}

/// Refuses a mount that the engine would refuse. Docker makes a missing source, unless a file is in the way. podman refuses it.
fn check_mounts(plan: &Plan, engine: &str) -> Result<(), Error> {
    let is_refused = |source: &Path| match source.try_exists() {
        Ok(exists) => !exists && engine == "podman",
        Err(error) => error.kind() == ErrorKind::NotADirectory,
    };
    let mut mounts = plan.nodes.iter().flat_map(|node| &node.mounts);
    match mounts.find(|mount| is_refused(mount.host_path.as_ref())) {
        Some(mount) => Err(Error::Missing {
            place: format!("the mount at {}", mount.container_path),
            what: format!("there is no {}", mount.host_path),
        }),
        None => Ok(()),
    }
}

pub(super) fn pull(image: &str, engine: &Engine<'_>) -> Result<(), Error> {
    if engine
        .inspect("image", &engine.pulled_name(image))?
        .is_some()
    {
        return Ok(());
    }
    match engine.pull(image) {
        Err(Error::Program { output, .. }) => Err(StartFailure::new(
            Cause::ImagePull(image.into()),
            output.lines().last().unwrap_or_default(),
        )
        .into()),
        other => other,
    }
}
