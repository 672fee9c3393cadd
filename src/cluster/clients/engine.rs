//! The container engine that kind would choose, and what it says of itself.

use std::sync::OnceLock;
use std::time::Duration;

use serde_json::Value as Json;

use super::error::{ClientResult, ErrorKind};
use crate::base::error::Error;
use crate::base::k8s::Quantity;
use crate::base::k8s::resource::{CPU, MEMORY};
use crate::cluster::system::{Executor, Program};
use crate::kind::Quantities;

const TIMEOUT: Duration = Duration::from_secs(60);
const INFO_TIMEOUT: Duration = Duration::from_secs(5);
const HELP: &str = "check that the engine is running and that you may use it: `docker ps`";
/// What we made has this label, so that `down --prune` can tell.
pub(crate) const MADE_LABEL: &str = "kind-config.made";
pub(crate) const CLUSTER_LABEL: &str = "io.x-k8s.kind.cluster";
pub(crate) const ROLE_LABEL: &str = "io.x-k8s.kind.role";

/// The engines in the order in which kind tries them, each with how the output of its `-v` starts.
const ENGINES: [(&str, &str); 5] = [
    ("docker", "Docker version"),
    ("nerdctl", "nerdctl version"),
    ("finch", "finch version"),
    ("podman", "podman version"),
    ("nerdctl.lima", ""),
];

pub(crate) struct Engine<'a> {
    name: OnceLock<&'static str>,
    info: OnceLock<Json>,
    pub executor: Executor<'a>,
}

impl<'a> Engine<'a> {
    pub fn new(executor: Executor<'a>) -> Self {
        Self {
            name: OnceLock::new(),
            info: OnceLock::new(),
            executor,
        }
    }

    /// Returns a client for the same engine, whose programs Ctrl-C does not stop.
    pub fn for_cleanup(&self) -> Self {
        Self {
            name: self.name.clone(),
            ..Self::new(self.executor.for_cleanup())
        }
    }

    pub fn name(&self) -> &'static str {
        self.name.get_or_init(|| self.detect())
    }

    fn detect(&self) -> &'static str {
        let chosen = self
            .executor
            .system
            .env_var("KIND_EXPERIMENTAL_PROVIDER")
            .unwrap_or_default();
        if let Some((name, _)) = ENGINES.iter().find(|(name, _)| chosen == *name) {
            return name;
        }
        for (name, banner) in ENGINES.into_iter().filter(|(_, banner)| !banner.is_empty()) {
            let version = Program::new(self.executor, name, &["-v"], HELP)
                .timeout(TIMEOUT)
                .run();
            if version.is_ok_and(|version| version.starts_with(banner)) {
                return name;
            }
        }
        "docker"
    }

    pub fn is_podman(&self) -> bool {
        self.name() == "podman"
    }

    pub fn is_docker_or_podman(&self) -> bool {
        self.name() == "docker" || self.is_podman()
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

    /// Describes a container, a network or an image. Returns `None` if there is none of that name.
    pub fn inspect(&self, kind: &str, name: &str) -> ClientResult<Option<Json>> {
        match self.command(&[kind, "inspect"]).args(["--", name]).call() {
            Ok(list) => {
                let list: Vec<Json> = serde_json::from_str(&list).unwrap_or_default();
                Ok(list.into_iter().next())
            }
            Err(failure) if failure.kind == ErrorKind::NotFound => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    /// Returns what the engine says of itself, or null.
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

    /// Returns the engine's CPUs and memory, as far as it says.
    pub fn capacity(&self) -> Quantities {
        let info = self.info();
        let mut capacity = Quantities::new();
        for (name, of_docker, of_podman) in
            [(CPU, "NCPU", "cpus"), (MEMORY, "MemTotal", "memTotal")]
        {
            let amount = info[of_docker]
                .as_u64()
                .or(info["host"][of_podman].as_u64());
            if let Some(amount) = amount.filter(|amount| *amount > 0) {
                capacity.insert(name.into(), Quantity::whole(amount.into()));
            }
        }
        capacity
    }

    /// Builds a call to a shell script in a container, with arguments that stay text.
    pub fn script(&self, container: &str, script: &str, arguments: &[&str]) -> Program<'a> {
        self.command(&["exec"])
            .args([container, "sh", "-c", script, "sh"])
            .args(arguments)
    }

    /// Builds a call to a script that reads `input`.
    pub fn script_with_input(
        &self,
        container: &str,
        script: &str,
        arguments: &[&str],
        input: &str,
    ) -> Program<'a> {
        self.command(&["exec"])
            .args(["--interactive", container, "sh", "-c", script, "sh"])
            .args(arguments)
            .input(input)
    }
}
