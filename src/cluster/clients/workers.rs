//! Makes and removes the container of a worker, as kind does with those of a new cluster.

use super::containers::Container;
use super::engine::{CLUSTER_LABEL, Engine, ROLE_LABEL};
use super::error::{ClientResult, ErrorKind};
use crate::base::common::{IpFamily, Mount, PortMapping, Propagation, Protocol, Role};
use crate::cluster::system::Program;
use crate::compile::plan::{Plan, PlannedNode};

/// A node that joined a running cluster has this label.
pub(crate) const ADDED_LABEL: &str = "kind-config.added";

const COMMON: [&str; 7] = [
    "--detach",
    "--tty",
    "--privileged",
    "--cgroupns=private",
    "--tmpfs=/tmp",
    "--tmpfs=/run",
    "--volume=/lib/modules:/lib/modules:ro",
];
const FOR_DOCKER: [&str; 5] = [
    "--restart=on-failure:1",
    "--init=false",
    "--security-opt=seccomp=unconfined",
    "--security-opt=apparmor=unconfined",
    "--volume=/var",
];
const FOR_IPV6: [&str; 2] = [
    "--sysctl=net.ipv6.conf.all.disable_ipv6=0",
    "--sysctl=net.ipv6.conf.all.forwarding=1",
];

/// A worker's container, before it is made.
pub(crate) struct NewWorker<'a> {
    pub plan: &'a Plan,
    pub node: &'a PlannedNode,
    pub image: &'a str,
    pub network: &'a str,
    /// A node that kind made, from which it gets all that kind takes from the host.
    pub sibling: &'a Container,
}

impl Engine<'_> {
    pub fn run_worker(&self, worker: &NewWorker<'_>) -> ClientResult {
        let NewWorker { plan, node, .. } = worker;
        let mut run = self
            .command(&["run"])
            .flag("name", &node.container)
            .flag("hostname", &node.container)
            .flag("network", worker.network)
            .flag("label", format!("{CLUSTER_LABEL}={}", plan.name))
            .flag("label", format!("{ROLE_LABEL}={}", Role::Worker.as_str()))
            .flag("label", ADDED_LABEL)
            .args(COMMON);
        if self.is_podman() {
            // kind finds a node's volume by this label.
            let create = self.command(&["volume", "create"]);
            let volume = create
                .flag("label", format!("{}=true", node.container))
                .call()?;
            run = run.flag("volume", format!("{}:/var:suid,exec,dev", volume.trim()));
        } else {
            run = run.args(FOR_DOCKER);
        }
        if plan.spec.ip_family != IpFamily::Ipv4 {
            run = run.args(FOR_IPV6);
        }
        for mount in &node.mounts {
            run = run.flag("volume", volume_flag(mount));
        }
        for port in &node.ports {
            run = run.flag("publish", publish_flag(port, plan.spec.wildcard_address));
        }
        with_settings_of(worker.sibling, run)
            .arg(worker.image)
            .execute()
    }

    /// Removes containers with their volumes. It succeeds if they are gone already.
    pub fn remove_containers(&self, names: &[&str]) -> ClientResult {
        let outcomes = self.executor.each(names, |name| {
            let remove = self.command(&["rm"]).args(["--force", "--volumes"]);
            // podman would first wait 10 s for a node to shut down.
            let remove = if self.is_podman() {
                remove.flag("time", "0")
            } else {
                remove
            };
            match remove.arg(name).execute() {
                Err(failure) if failure.kind != ErrorKind::NotFound => Err(failure),
                _ if self.is_podman() => self.remove_labelled_volumes(name),
                _ => Ok(()),
            }
        });
        outcomes.into_iter().collect()
    }

    fn remove_labelled_volumes(&self, node: &str) -> ClientResult {
        let list = self.command(&["volume", "ls"]).arg("--quiet");
        for volume in list
            .flag("filter", format!("label={node}=true"))
            .call()?
            .lines()
        {
            self.command(&["volume", "rm"]).arg(volume).execute()?;
        }
        Ok(())
    }
}

/// Adds what kind gives a node for a proxy, a rootless engine, a remapped user or a storage driver.
fn with_settings_of<'p>(sibling: &Container, mut run: Program<'p>) -> Program<'p> {
    for variable in sibling.environment.iter().flatten() {
        let Some((name, value)) = variable.split_once('=') else {
            continue;
        };
        if name.to_lowercase().ends_with("_proxy")
            || name.starts_with("KIND_")
            || name == "container"
        {
            run = run.flag("env", format!("{name}={value}"));
        }
    }
    if sibling.has_hosts_users {
        run = run.flag("userns", "host");
    }
    if sibling.devices.iter().any(|path| path == "/dev/fuse") {
        run = run.flag("device", "/dev/fuse");
    }
    if sibling
        .binds
        .iter()
        .flatten()
        .any(|bind| bind.target == "/dev/mapper")
    {
        run = run.flag("volume", "/dev/mapper:/dev/mapper");
    }
    run
}

fn volume_flag(mount: &Mount) -> String {
    let mut options = Vec::new();
    for (option, is_set) in [
        ("ro", mount.read_only),
        ("Z", mount.selinux_relabel),
        (
            "rslave",
            mount.propagation == Some(Propagation::HostToContainer),
        ),
        (
            "rshared",
            mount.propagation == Some(Propagation::Bidirectional),
        ),
    ] {
        if is_set {
            options.push(option);
        }
    }
    let paths = format!("{}:{}", mount.host_path, mount.container_path);
    if options.is_empty() {
        paths
    } else {
        format!("{paths}:{}", options.join(","))
    }
}

fn publish_flag(port: &PortMapping, wildcard: &str) -> String {
    let address = match port.listen_address.as_deref().unwrap_or(wildcard) {
        address if address.contains(':') => format!("[{address}]"),
        address => address.into(),
    };
    // With no number, the engine chooses a free port.
    let on_host = match port.host_port {
        ..=0 => String::new(),
        number => number.to_string(),
    };
    let protocol = match port.protocol {
        Protocol::Tcp => "tcp",
        Protocol::Udp => "udp",
        Protocol::Sctp => "sctp",
    };
    format!("{address}:{on_host}:{}/{protocol}", port.container_port)
}
