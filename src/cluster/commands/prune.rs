//! Removes the registries and networks that we made, once no cluster uses them.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::Error;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::engine::{Engine, MADE_LABEL};
use crate::cluster::locks;
use crate::cluster::system::{Executor, System};

pub(crate) fn prune(system: &dyn System) -> Result<Vec<String>, Error> {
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
    let mut containers = engine.containers(None)?;
    let is_registry = |container: &Container| {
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
                .keys()
                .any(|network| registry.networks.contains_key(network))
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
            .filter(|container| container.networks.contains_key(name))
            .collect();
        if members.iter().all(|member| is_registry(member)) {
            for registry in members {
                engine.disconnect(name, &registry.id)?;
            }
            engine.command(&["network", "rm"]).arg(name).run()?;
            removed.push(format!("the network {name}"));
        }
    }
    Ok(removed)
}
