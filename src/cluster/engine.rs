//! The container engine that kind would choose.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use serde_json::Value as Json;

use crate::base::error::Error;
use crate::base::k8s::Quantity;
use crate::base::k8s::resource::{CPU, MEMORY};
use crate::cluster::system::{Executor, Program};
use crate::kind::Quantities;

const TIMEOUT: Duration = Duration::from_secs(60);
const INFO_TIMEOUT: Duration = Duration::from_secs(5);
const HELP: &str = "check that the engine is running and that you may use it: `docker ps`";
/// What we made has this label, so that `down --prune` can tell.
pub(super) const MADE_LABEL: &str = "kind-config.made";
pub(super) const CLUSTER_LABEL: &str = "io.x-k8s.kind.cluster";

/// In kind's order, each with how its `-v` starts.
const ENGINES: [(&str, &str); 5] = [
    ("docker", "Docker version"),
    ("nerdctl", "nerdctl version"),
    ("finch", "finch version"),
    ("podman", "podman version"),
    ("nerdctl.lima", ""),
];

pub(super) struct Engine<'a> {
    name: OnceLock<&'static str>,
    info: OnceLock<Json>,
    pub executor: Executor<'a>,
}

#[derive(Clone, Debug)]
pub(super) struct Container {
    pub name: String,
    pub is_paused: bool,
}

impl<'a> Engine<'a> {
    pub fn new(executor: Executor<'a>) -> Self {
        Self {
            name: OnceLock::new(),
            info: OnceLock::new(),
            executor,
        }
    }

    pub fn name(&self) -> &'static str {
        self.name.get_or_init(|| {
            let stated = self
                .executor
                .system
                .env_var("KIND_EXPERIMENTAL_PROVIDER")
                .unwrap_or_default();
            let is_there = |(name, banner): &&(&'static str, &str)| {
                let version = || {
                    Program::new(self.executor, name, &["-v"], HELP)
                        .timeout(TIMEOUT)
                        .run()
                };
                !banner.is_empty() && version().is_ok_and(|version| version.starts_with(banner))
            };
            let chosen = ENGINES
                .iter()
                .find(|(name, _)| stated == *name)
                .or_else(|| ENGINES.iter().find(is_there));
            chosen.map_or("docker", |(name, _)| name)
        })
    }

    pub fn command(&self, subcommand: &[&str]) -> Program<'a> {
        Program::new(self.executor, self.name(), subcommand, HELP).timeout(TIMEOUT)
    }

    pub fn unreadable(&self, error: &serde_json::Error) -> Error {
        let (command, output) = (
            format!("{} inspect", self.name()),
            format!("its answer cannot be read: {error}"),
        );
        Error::Program {
            command,
            output,
            help: HELP,
            was_shown: false,
        }
    }

    /// The cluster's containers that are not running.
    pub fn stopped(&self, cluster: &str) -> Result<Vec<Container>, Error> {
        let list = self
            .command(&["ps"])
            .arg("--all")
            .flag("filter", format!("label={CLUSTER_LABEL}={cluster}"));
        let list = list.flag("format", "{{.Names}} {{.Status}}").run()?;
        let mut stopped = Vec::new();
        for (name, status) in list.lines().filter_map(|line| line.split_once(' ')) {
            let is_paused = status.contains("Paused");
            if is_paused || !status.starts_with("Up") {
                stopped.push(Container {
                    name: name.into(),
                    is_paused,
                });
            }
        }
        Ok(stopped)
    }

    /// The address that kind gave a node's kubelet. The engine forgets a stopped container's.
    pub fn first_address(&self, container: &Container) -> Option<IpAddr> {
        let archive = self
            .command(&["cp"])
            .arg(format!("{}:/kind/kubeadm.conf", container.name))
            .arg("-")
            .run()
            .ok()?;
        let words = archive
            .split_once("node-ip")?
            .1
            .split([' ', '\n', ',', '"']);
        words.take(20).find_map(|word| word.parse().ok())
    }

    pub fn start(&self, container: &Container) -> Result<(), Error> {
        self.command(&[if container.is_paused {
            "unpause"
        } else {
            "start"
        }])
        .arg(&container.name)
        .run()
        .map(drop)
    }

    /// A container, a network or an image; `None` if there is none of that name.
    pub fn inspect(&self, sort: &str, name: &str) -> Result<Option<Json>, Error> {
        match self.command(&[sort, "inspect"]).arg("--").arg(name).run() {
            Ok(list) => Ok(serde_json::from_str(&list)
                .ok()
                .and_then(|list: Vec<Json>| list.into_iter().next())),
            Err(Error::Program { output, .. })
                if ["no such", "not found", "not known"].iter().any(|words| {
                    output.to_lowercase().contains(words) && !output.contains("connect")
                }) =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// The end of what a node printed as it booted.
    pub fn last_output(&self, container: &str) -> String {
        self.command(&["logs"])
            .flag("tail", "20")
            .arg(container)
            .run()
            .unwrap_or_default()
    }

    /// What it says of itself, or null.
    pub fn info(&self) -> &Json {
        self.info.get_or_init(|| {
            let info = self
                .command(&["info"])
                .flag("format", "{{json .}}")
                .timeout(INFO_TIMEOUT)
                .run();
            info.ok()
                .and_then(|info| serde_json::from_str(&info).ok())
                .unwrap_or_default()
        })
    }

    /// Its CPUs and memory, as far as it says: as Docker has them, or as podman does.
    pub fn capacity(&self) -> Quantities {
        let info = self.info();
        let fields = [(CPU, "NCPU", "cpus"), (MEMORY, "MemTotal", "memTotal")];
        let amount = |docker: &str, podman: &str| {
            info[docker]
                .as_u64()
                .or(info["host"][podman].as_u64())
                .filter(|each| *each > 0)
        };
        fields
            .into_iter()
            .filter_map(|(name, docker, podman)| {
                Some((name.into(), Quantity::whole(amount(docker, podman)?.into())))
            })
            .collect()
    }

    /// A shell script in a container, with arguments that stay text.
    pub fn script(&self, container: &str, script: &str, arguments: &[&str]) -> Program<'a> {
        self.command(&["exec"])
            .args([container, "sh", "-c", script, "sh"])
            .args(arguments)
    }
}
