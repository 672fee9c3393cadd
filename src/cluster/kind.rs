//! The calls that we make to `kind`.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
    time::Duration,
};

use crate::{error::Error, host::Program, k8s::Version};

const QUERY_TIMEOUT: Duration = Duration::from_secs(20);
const DELETE_TIMEOUT: Duration = Duration::from_secs(300);
const ENGINE_HELP: &str = "check that Docker (or podman) is running and that you may use it: `docker ps`";

#[derive(Clone, Copy)]
pub(super) struct Kind<'a> {
    pub cluster: &'a str,
    /// `None` leaves the choice to kind.
    pub kubeconfig: Option<&'a Path>,
    pub interrupt: Option<&'a AtomicBool>,
}

impl<'a> Kind<'a> {
    pub(super) fn new(cluster: &'a str) -> Self {
        Self { cluster, kubeconfig: None, interrupt: None }
    }

    /// `None` for a build that does not say.
    pub(super) fn version(interrupt: Option<&AtomicBool>) -> Result<Option<Version>, Error> {
        let output = Program::new("kind", &["version"], "install kind again")
            .timeout(QUERY_TIMEOUT)
            .interrupt(interrupt)
            .run()?;
        Ok(output.split_whitespace().find_map(|word| word.parse().ok()))
    }

    pub(super) fn exists(self) -> Result<bool, Error> {
        let clusters = Program::new("kind", &["get", "clusters"], ENGINE_HELP)
            .timeout(QUERY_TIMEOUT)
            .interrupt(self.interrupt)
            .run()?;
        Ok(clusters.lines().any(|name| name == self.cluster))
    }

    /// The text of a kubeconfig for this cluster alone.
    pub(super) fn credentials(self) -> Result<String, Error> {
        let help = "check that the cluster's containers are running: `docker ps --all`";
        self.command(&["get", "kubeconfig"], help).timeout(QUERY_TIMEOUT).run().or_else(|error| match error {
            Error::Program { .. } if !self.exists()? => Err(Error::UnknownCluster(self.cluster.into())),
            other => Err(other),
        })
    }

    /// It has no time limit of ours: pulling an image takes as long as it takes.
    pub(super) fn create(self, config: &str, extra: &[OsString], on_line: &mut dyn FnMut(&str)) -> Result<(), Error> {
        let help = "to see why, run again with --retain and read `kind export logs`";
        let command =
            self.with_kubeconfig(self.command(&["create", "cluster"], help)).flag("config", "-").input(config);
        extra.iter().fold(command, Program::arg).run_with(on_line).map(drop)
    }

    pub(super) fn export_kubeconfig(self) -> Result<(), Error> {
        let command = self.command(&["export", "kubeconfig"], "check that the kubeconfig can be written");
        self.with_kubeconfig(command).timeout(QUERY_TIMEOUT).run().map(drop)
    }

    /// Succeeds if there is no such cluster.
    pub(super) fn delete(self) -> Result<(), Error> {
        self.with_kubeconfig(self.command(&["delete", "cluster"], ENGINE_HELP)).timeout(DELETE_TIMEOUT).run().map(drop)
    }

    /// The file that kind puts the cluster's context in, by its rules.
    pub(super) fn kubeconfig_path(self) -> PathBuf {
        let listed: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("KUBECONFIG").unwrap_or_default())
            .filter(|path| !path.as_os_str().is_empty())
            .collect();
        let from_variable = listed.iter().find(|path| path.is_file()).or(listed.last()).map(PathBuf::as_path);
        let path = self
            .kubeconfig
            .or(from_variable)
            .map_or_else(|| std::env::home_dir().unwrap_or_default().join(".kube/config"), PathBuf::from);
        std::path::absolute(&path).unwrap_or(path)
    }

    fn command(self, subcommand: &[&str], help: &'static str) -> Program<'a> {
        Program::new("kind", subcommand, help).flag("name", self.cluster).interrupt(self.interrupt)
    }

    fn with_kubeconfig(self, command: Program<'a>) -> Program<'a> {
        self.kubeconfig.into_iter().fold(command, |command, path| command.flag("kubeconfig", path))
    }
}
