//! The options of `up`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::base::error::Error;

/// What [`up`](crate::up) does if the cluster exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Existing {
    /// Fails, and leaves it alone.
    #[default]
    Refuse,
    /// Takes it if it was made from the same settings, starts its stopped nodes, and corrects what has changed in it.
    Reuse,
    /// Deletes it first.
    Recreate,
    /// Reuses it if it can, and else deletes it first.
    ReuseOrRecreate,
}

/// Which address of the API server a kubeconfig gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KubeconfigServer {
    /// The port that is published on the host.
    #[default]
    Host,
    /// The first control plane's, on the engine's network.
    Container,
}

/// When a cluster's logs are saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogsWhen {
    /// If the cluster, or the command of [`run`](crate::run), fails.
    #[default]
    Failure,
    /// Also once the cluster is up, or once the command of [`run`](crate::run) has succeeded.
    Always,
}

/// How [`up`](crate::up) works.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct UpOptions {
    /// The kubeconfig that gets the cluster's context. Default: the one that kind chooses.
    pub kubeconfig: Option<PathBuf>,
    /// How long each wait may take once kind is done, retries included. Default: five minutes.
    pub timeout: Duration,
    /// What to do if the cluster exists.
    pub existing: Existing,
    /// Whether a cluster that failed is kept.
    pub retain: bool,
    /// More arguments for `kind create cluster`.
    pub kind_args: Vec<OsString>,
    /// A flag that makes `up` stop, clean up and return [`Error::Interrupted`]. A signal handler may set it.
    pub interrupt: Option<Arc<AtomicBool>>,
    /// The folder that gets `kind export logs` if the cluster fails.
    pub logs: Option<PathBuf>,
    /// When [`UpOptions::logs`] gets them.
    pub logs_when: LogsWhen,
    /// How long each `kind create cluster` may take, pulling the image included. Default: no limit.
    pub create_timeout: Option<Duration>,
    /// How many more clusters to try after a failure that may pass. One that the topology causes never does.
    pub retries: u32,
    /// Which address the kubeconfig gets.
    pub kubeconfig_server: KubeconfigServer,
    /// The ID of the process that a new cluster is for. Once that has ended, [`down_orphans`](crate::down_orphans)
    /// deletes the cluster. [`run`](crate::run) and [`Cluster`](crate::Cluster) use their own process.
    pub owner: Option<u32>,
    /// Whether a cluster that exists is first returned to its baseline, as by [`reset`](crate::reset). It is then
    /// reused, so [`Existing::Refuse`] acts as [`Existing::Reuse`], and [`Existing::Recreate`] as
    /// [`Existing::ReuseOrRecreate`].
    pub reset: bool,
    /// Whether the `run` and `exec` steps that a reused cluster has already had run again.
    pub rerun: bool,
    /// Whether the command is `reset` itself, which never creates a cluster.
    pub(crate) must_exist: bool,
    /// Whether a new cluster stays after its [`UpOptions::owner`] has ended, as that of `run --reset` does.
    pub(crate) keeps_new_cluster: bool,
}

impl Default for UpOptions {
    fn default() -> Self {
        Self {
            kubeconfig: None,
            timeout: Duration::from_secs(300),
            existing: Existing::Refuse,
            retain: false,
            kind_args: Vec::new(),
            interrupt: None,
            logs: None,
            logs_when: LogsWhen::Failure,
            create_timeout: None,
            retries: 0,
            kubeconfig_server: KubeconfigServer::Host,
            owner: None,
            reset: false,
            rerun: false,
            must_exist: false,
            keeps_new_cluster: false,
        }
    }
}

impl UpOptions {
    /// Whether a cluster that failed is kept, for [`UpOptions::retain`] or for kind's own `--retain`.
    pub fn retains(&self) -> bool {
        let last = self
            .kind_args
            .iter()
            .rev()
            .find_map(|argument| argument.to_str()?.strip_prefix("--retain"));
        self.retain
            || last.is_some_and(|value| {
                ["", "=1", "=t", "=T", "=true", "=True", "=TRUE"].contains(&value)
            })
    }

    /// Returns what to do if the cluster exists, once [`UpOptions::reset`] is taken into account.
    pub(in crate::cluster) fn on_existing(&self) -> Existing {
        match self.existing {
            Existing::Refuse if self.reset => Existing::Reuse,
            Existing::Recreate if self.reset => Existing::ReuseOrRecreate,
            other => other,
        }
    }

    /// Returns the options with which `up` does what `reset` does.
    pub(crate) fn for_reset(&self) -> Self {
        Self {
            existing: Existing::Reuse,
            owner: None,
            reset: true,
            logs_when: LogsWhen::Failure,
            rerun: false,
            must_exist: true,
            ..self.clone()
        }
    }

    /// Refuses arguments with which kind would not make the cluster of the plan.
    pub(super) fn check_kind_args(&self) -> Result<(), Error> {
        for argument in self
            .kind_args
            .iter()
            .map(|argument| argument.to_string_lossy())
        {
            let flag = argument.split('=').next().unwrap_or_default();
            // Short flags may be run together, as in `-qn`.
            let letter = flag
                .strip_prefix('-')
                .and_then(|letters| letters.trim_start_matches('q').chars().next());
            let reserved = match (flag, letter) {
                (_, Some('n')) => "--name",
                (_, Some('h')) => "--help",
                ("--name" | "--image" | "--config" | "--kubeconfig" | "--help", _) => flag,
                _ => continue,
            };
            return Err(Error::ReservedArgument(reserved.into()));
        }
        Ok(())
    }
}

impl Existing {
    pub(in crate::cluster) fn may_reuse(self) -> bool {
        matches!(self, Self::Reuse | Self::ReuseOrRecreate)
    }
}
