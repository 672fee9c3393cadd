//! Removes the registries and networks that we made, once no cluster uses them.

use super::{
    engine::{CLUSTER_LABEL, Engine, MADE_LABEL},
    runner,
};
use crate::{
    error::Error,
    host::{Executor, Machine, System},
};

/// Held by whoever makes or removes something shared. No cluster can have this name.
pub(super) const SHARED_LOCK: &str = "_shared";

/// Removes each registry and network that kind-config made and that no cluster uses, and names them.
/// A registry is in use while it shares a network with any node. Its images go with it.
///
/// # Errors
///
/// [`Error::MissingProgram`] or [`Error::Program`].
pub fn prune() -> Result<Vec<String>, Error> {
    prune_on(&Machine)
}

pub(crate) fn prune_on(system: &dyn System) -> Result<Vec<String>, Error> {
    let executor = Executor::new(system, None);
    let _lock = runner::lock(SHARED_LOCK, executor, &mut |_| {})?;
    let engine = Engine::new(executor);
    let containers = |filters: &[String]| -> Result<Vec<String>, Error> {
        let list = engine.command(&["ps"]).arg("--all").flag("format", "{{.Names}}");
        Ok(filters
            .iter()
            .fold(list, |list, filter| list.flag("filter", filter))
            .run()?
            .lines()
            .map(String::from)
            .collect())
    };
    let ours = format!("label={MADE_LABEL}");
    let (mut removed, mut kept) = (Vec::new(), Vec::new());
    for name in containers(std::slice::from_ref(&ours))? {
        let registry = engine.inspect("container", &name)?.unwrap_or_default();
        let mut users = Vec::new();
        for (network, _) in registry["NetworkSettings"]["Networks"].as_object().into_iter().flatten() {
            users.extend(containers(&[format!("network={network}"), format!("label={CLUSTER_LABEL}")])?);
        }
        if users.is_empty() {
            engine.command(&["rm"]).arg("--force").arg("--volumes").arg(&name).run()?;
            removed.push(format!("the registry {name}"));
        } else {
            kept.push(name);
        }
    }
    for name in engine.command(&["network", "ls"]).flag("filter", &ours).flag("format", "{{.Name}}").run()?.lines() {
        let members = containers(&[format!("network={name}")])?;
        if members.iter().all(|member| kept.contains(member)) {
            for registry in members {
                engine.command(&["network", "disconnect"]).arg(name).arg(registry).run()?;
            }
            engine.command(&["network", "rm"]).arg(name).run()?;
            removed.push(format!("the network {name}"));
        }
    }
    Ok(removed)
}
