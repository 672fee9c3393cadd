//! What the host lacks for a new cluster, found before anything is made.

use std::path::Path;

use super::engine::Engine;
use crate::{
    error::Error,
    failure::{Cause, StartFailure},
    host::System,
    plan::Plan,
    terms::IpFamily,
};

/// Both are well below what a node takes, so that no cluster that could start is refused.
const BYTES_FOR_A_NODE: u64 = 20 << 20;
const INOTIFY_INSTANCES_FOR_A_NODE: usize = 3;

pub(super) fn check(plan: &Plan, engine: &Engine<'_>) -> Result<(), Error> {
    let system = engine.executor.system;
    let taken = taken_port(plan, system);
    let lacks_inotify = system.lacks_inotify_instances(plan.nodes.len() * INOTIFY_INSTANCES_FOR_A_NODE);
    let info = engine.info();
    let is_desktop = info["OperatingSystem"] == "Docker Desktop";
    let is_remote = system
        .env_var("DOCKER_HOST")
        .is_some_and(|host| ["tcp:", "ssh:"].iter().any(|scheme| host.to_string_lossy().starts_with(scheme)));
    let is_here = info["Name"].as_str().map_or(!is_remote, |name| system.has_host_name(name));

    // Docker Desktop has a kernel and a disk of its own, and publishes on this machine's ports.
    if let Some(port) = taken.filter(|_| is_here || is_desktop) {
        return Err(StartFailure::new(Cause::PortInUse(Some(port)), "").into());
    }
    if !is_here {
        return Ok(());
    }
    if lacks_inotify {
        return Err(StartFailure::new(Cause::InotifyLimit, "").into());
    }
    let Some(folder) = info["DockerRootDir"].as_str() else { return Ok(()) };
    match system.free_bytes(Path::new(folder)) {
        Some(free) if free < BYTES_FOR_A_NODE * plan.nodes.len() as u64 => {
            Err(StartFailure::new(Cause::DiskFull, &format!("{folder} has {} MiB free", free >> 20)).into())
        }
        _ => Ok(()),
    }
}

fn taken_port(plan: &Plan, system: &dyn System) -> Option<u16> {
    let mut mappings = plan.nodes.iter().flat_map(|node| &node.ports).chain(&plan.stated.api_port);
    let any_address = if plan.stated.ip_family == IpFamily::Ipv6 { "::" } else { "0.0.0.0" };
    mappings.find_map(|mapping| {
        let port = u16::try_from(mapping.host_port).ok().filter(|port| *port != 0)?;
        let address = mapping.listen_address.as_deref().unwrap_or(any_address);
        system.is_port_taken(address, port, mapping.protocol).then_some(port)
    })
}
