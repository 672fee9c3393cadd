//! Removes the registries and networks that we made, once no cluster uses them.

use std::collections::{BTreeMap, BTreeSet};

use super::containers::ContainerInfo;
use super::engine::{Engine, MADE_LABEL};
use super::locks;
use crate::base::error::Error;
use crate::cluster::system::{Executor, Machine, System};

/// Removes each registry and network that kind-config made and that no cluster uses, and names them.
/// A registry is in use while it shares a network with any node, and so is all that a starting cluster needs.
/// A registry's images go with it.
///
/// # Errors
///
/// [`Error::MissingProgram`] or [`Error::Program`].
pub fn prune() -> Result<Vec<String>, Error> {
    prune_on(&Machine)
}

pub(crate) fn prune_on(system: &dyn System) -> Result<Vec<String>, Error> {
    let executor = Executor::new(system, None);
    let engine = Engine::new(executor);
    let _shared = locks::take_shared(executor)?;
    let ours = format!("label={MADE_LABEL}");
    let registries = engine
        .command(&["ps"])
        .arg("--all")
        .flag("filter", &ours)
        .flag("format", "{{.Names}}")
        .run()?;
    let networks = engine
        .command(&["network", "ls"])
        .flag("filter", &ours)
        .flag("format", "{{.Name}}")
        .run()?;

    // The locks come before the look at the nodes, or a cluster could come up in between.
    let mut unneeded = BTreeMap::new();
    let names: BTreeSet<&str> = registries.lines().chain(networks.lines()).collect();
    for name in names {
        unneeded.extend(locks::take_unneeded(name, system)?.map(|lock| (name, lock)));
    }
    let mut containers = engine.containers()?;
    let is_registry = |container: &ContainerInfo| {
        registries.lines().any(|name| name == container.name) && container.cluster().is_none()
    };

    let mut removed = Vec::new();
    for registry in containers
        .clone()
        .iter()
        .filter(|container| is_registry(container))
    {
        let mut nodes = containers
            .iter()
            .filter(|container| container.cluster().is_some());
        let is_used = nodes.any(|node| {
            node.networks
                .iter()
                .any(|network| registry.networks.contains(network))
        });
        if !is_used && unneeded.contains_key(registry.name.as_str()) {
            engine
                .command(&["rm"])
                .args(["--force", "--volumes", &registry.id])
                .run()?;
            containers.retain(|container| container.id != registry.id);
            removed.push(format!("the registry {}", registry.name));
        }
    }
    for name in networks.lines().filter(|name| unneeded.contains_key(name)) {
        let members: Vec<_> = containers
            .iter()
            .filter(|container| container.networks.iter().any(|own| own == name))
            .collect();
        if members.iter().all(|member| is_registry(member)) {
            for registry in members {
                engine
                    .command(&["network", "disconnect"])
                    .args([name, &registry.id])
                    .run()?;
            }
            engine.command(&["network", "rm"]).arg(name).run()?;
            removed.push(format!("the network {name}"));
        }
    }
    Ok(removed)
}
