//! Why a cluster did not start.

use std::fmt;
use std::time::Duration;

use crate::base::diagnostic::{Diagnostic, one_line};

/// Why a cluster did not start. It displays with its place and its help.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StartFailure {
    /// What failed.
    pub cause: Cause,
    /// The last error of what failed, or nothing.
    pub said: String,
    /// The line of the topology that the error names, if it names one.
    pub diagnostic: Option<Diagnostic>,
    /// Whether it is of a node that was to join a running cluster.
    pub(crate) is_of_resize: bool,
}

/// What kept a cluster from starting.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A program in a node fails.
    #[non_exhaustive]
    Component {
        /// The node's container.
        node: String,
        /// `kubelet`, `containerd`, `kubeadm`, `etcd`, `kube-apiserver`, `kube-controller-manager` or `kube-scheduler`.
        component: String,
    },
    /// A port of the host is taken. Its number is given if it is known.
    PortInUse(Option<u16>),
    /// The host has no inotify instances or watches left.
    InotifyLimit,
    /// The engine's disk is full.
    DiskFull,
    /// The container engine does not answer.
    EngineDown,
    /// This image cannot be pulled.
    ImagePull(String),
    /// kind took longer than [`UpOptions::create_timeout`](crate::UpOptions::create_timeout).
    CreateTimeout(Duration),
}

impl StartFailure {
    pub(crate) fn new(cause: Cause, said: &str) -> Self {
        Self {
            cause,
            said: one_line(said.trim()),
            diagnostic: None,
            is_of_resize: false,
        }
    }
}

impl Cause {
    fn help(&self, is_of_resize: bool) -> &'static str {
        match self {
            Self::Component { .. } if is_of_resize => {
                "correct what its error names; `up --reuse --logs DIR` saves all logs"
            }
            Self::Component { .. } => {
                "correct what its error names; --logs DIR saves all logs, and --retain keeps the nodes"
            }
            Self::PortInUse(_) => {
                "stop what listens there (`docker ps` and `ss -ltnup` show it), or choose another port"
            }
            Self::InotifyLimit => {
                "delete other clusters, or run `sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288`"
            }
            Self::DiskFull => "free some space; `docker system df` shows what takes it",
            Self::EngineDown => {
                "start Docker (or podman), and check that you may use it: `docker ps`"
            }
            Self::ImagePull(_) => {
                "check the image's name, the network and `docker login`, or load it with `docker load`"
            }
            Self::CreateTimeout(_) => "allow longer with --create-timeout, or start fewer nodes",
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Component { node, component } => write!(f, "{component} fails on {node}"),
            Self::PortInUse(Some(port)) => write!(f, "port {port} of the host is in use"),
            Self::PortInUse(None) => f.write_str("a port of the host is in use"),
            Self::InotifyLimit => f.write_str("the host's inotify limits are exhausted"),
            Self::DiskFull => f.write_str("the container engine's disk is full"),
            Self::EngineDown => {
                f.write_str("the container engine is not running, or does not let you in")
            }
            Self::ImagePull(image) => write!(f, "the image {} cannot be pulled", one_line(image)),
            Self::CreateTimeout(limit) => write!(f, "kind did not create the cluster in {limit:?}"),
        }
    }
}

impl fmt::Display for StartFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.cause)?;
        if !self.said.is_empty() {
            writeln!(f, "  {}", self.said)?;
        }
        write!(f, "help: {}", self.cause.help(self.is_of_resize))?;
        self.diagnostic
            .iter()
            .try_for_each(|diagnostic| write!(f, "\n\n{diagnostic}"))
    }
}
