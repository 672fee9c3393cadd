//! The calls that we make to `kind`.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use super::error::{ClientResult, ErrorKind, classify};
use crate::base::diagnostic::quoted;
use crate::base::error::Error;
use crate::base::k8s::Version;
use crate::cluster::system::{Executor, Program, Watcher};

const QUERY_TIMEOUT: Duration = Duration::from_secs(20);
const LOGS_TIMEOUT: Duration = Duration::from_secs(300);
pub(crate) const ENGINE_HELP: &str =
    "check that Docker (or podman) is running and that you may use it: `docker ps`";

/// The variables that name the network that kind puts the nodes on.
pub(crate) const NETWORK_VARIABLES: [&str; 2] = [
    "KIND_EXPERIMENTAL_DOCKER_NETWORK",
    "KIND_EXPERIMENTAL_PODMAN_NETWORK",
];

#[derive(Clone, Copy)]
pub(crate) struct Kind<'a> {
    pub cluster: &'a str,
    /// The user's kubeconfig. `None` leaves the choice to kind.
    pub kubeconfig: Option<&'a Path>,
    pub executor: Executor<'a>,
}

impl<'a> Kind<'a> {
    /// Returns the release of kind, or `None` for a build that does not say.
    pub fn version(executor: Executor<'_>) -> Result<Option<Version>, Error> {
        let output = Program::new(executor, "kind", &["version"], "install kind again")
            .timeout(QUERY_TIMEOUT)
            .run()?;
        Ok(output.split_whitespace().find_map(|word| word.parse().ok()))
    }

    pub fn exists(self) -> Result<bool, Error> {
        let clusters = Program::new(self.executor, "kind", &["get", "clusters"], ENGINE_HELP);
        match clusters.timeout(QUERY_TIMEOUT).run() {
            Ok(names) => Ok(names.lines().any(|name| name == self.cluster)),
            // Some releases cannot list podman's clusters, and can list a cluster's nodes.
            Err(Error::Program { .. }) => {
                let nodes = self
                    .command(&["get", "nodes"], ENGINE_HELP)
                    .timeout(QUERY_TIMEOUT)
                    .run()?;
                Ok(!nodes.trim().is_empty())
            }
            Err(other) => Err(other),
        }
    }

    /// Returns the names of the nodes' containers, without the load balancer.
    pub fn containers(self) -> Result<Vec<String>, Error> {
        let names = self
            .command(&["get", "nodes"], ENGINE_HELP)
            .timeout(QUERY_TIMEOUT)
            .run()?;
        let names: Vec<String> = names
            .lines()
            .filter(|name| !name.ends_with("-external-load-balancer"))
            .map(String::from)
            .collect();
        if names.is_empty() {
            Err(Error::UnknownCluster(self.cluster.into()))
        } else {
            Ok(names)
        }
    }

    /// Returns the text of a kubeconfig for this cluster alone.
    pub fn credentials(self) -> ClientResult<String> {
        let help = "check that the cluster's containers are running: `docker ps --all`";
        match self
            .command(&["get", "kubeconfig"], help)
            .timeout(QUERY_TIMEOUT)
            .call()
        {
            Err(failure) if failure.kind != ErrorKind::NotRun && !self.exists()? => {
                Err(Error::UnknownCluster(self.cluster.into()).into())
            }
            other => other,
        }
    }

    /// Creates the cluster. kind writes its credentials to `private`, so that the user's kubeconfig cannot
    /// fail it, and always retains the nodes of a failed cluster, since they know the cause.
    pub fn create(
        self,
        config: &str,
        private: &Path,
        extra: &[OsString],
        network: Option<&str>,
        watcher: &mut Watcher<'_>,
    ) -> Result<(), Error> {
        let help = "--verbose shows all that it says, and --logs DIR saves the nodes' logs";
        let mut command = self
            .command(&["create", "cluster"], help)
            .env("KUBECONFIG", private)
            .flag("config", "-");
        if let Some(name) = network {
            for variable in NETWORK_VARIABLES {
                command = command.env(variable, name);
            }
        }
        let outcome = command
            .input(config)
            .arg("--retain")
            .args(extra)
            .run_with(watcher);
        outcome.map(drop).map_err(|error| match error {
            Error::Program { output, .. } if classify(&output) == ErrorKind::Conflict => {
                Error::ClusterExists(self.cluster.into())
            }
            Error::Program {
                command,
                output,
                help,
                ..
            } => Error::Program {
                command,
                output,
                help,
                was_shown: true,
            },
            other => other,
        })
    }

    /// Has kind read the user's arguments for `create cluster`, and create nothing.
    pub fn check_arguments(self, extra: &[OsString]) -> Result<(), Error> {
        let help = "correct the arguments after the `--`; `kind create cluster --help` lists them";
        let command = Program::new(self.executor, "kind", &["create", "cluster"], help);
        // With `--help`, kind judges its flags and overlooks any other word.
        let mut takes_value = false;
        for argument in extra.iter().map(|argument| argument.to_string_lossy()) {
            if takes_value || argument == "--" {
                takes_value = false;
            } else if argument.starts_with("--") {
                takes_value =
                    !argument.contains('=') && argument != "--retain" && argument != "--quiet";
            } else if argument.starts_with('-') {
                takes_value = argument.ends_with('v');
            } else {
                return Err(command.failure(&format!("unknown argument {}", quoted(&argument))));
            }
        }
        command
            .arg("--help")
            .args(extra)
            .timeout(QUERY_TIMEOUT)
            .run()
            .map(drop)
    }

    pub fn export_logs(self, folder: &Path) -> Result<(), Error> {
        // A name that starts with a dash must not pass for a flag.
        let folder = Path::new(".").join(folder);
        self.command(&["export", "logs"], ENGINE_HELP)
            .arg(folder)
            .timeout(LOGS_TIMEOUT)
            .run()
            .map(drop)
    }

    pub fn export_kubeconfig(self) -> Result<(), Error> {
        let command = self.command(
            &["export", "kubeconfig"],
            "check that the kubeconfig can be written",
        );
        self.with_kubeconfig(command)
            .timeout(QUERY_TIMEOUT)
            .run()
            .map(drop)
    }

    pub fn command(self, subcommand: &[&str], help: &'static str) -> Program<'a> {
        Program::new(self.executor, "kind", subcommand, help).flag("name", self.cluster)
    }

    pub fn with_kubeconfig(self, command: Program<'a>) -> Program<'a> {
        match self.kubeconfig {
            Some(path) => command.flag("kubeconfig", path),
            None => command,
        }
    }
}
