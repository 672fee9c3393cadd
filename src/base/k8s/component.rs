//! The documents of a kubeadm config, and the programs that they configure.

use super::KubeadmApi;

/// One of the documents that kind writes for kubeadm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Document {
    Cluster,
    Init,
    Join,
    Kubelet,
    KubeProxy,
}

impl Document {
    pub const ALL: [Self; 5] = [
        Self::Cluster,
        Self::Init,
        Self::Join,
        Self::Kubelet,
        Self::KubeProxy,
    ];

    pub fn kind(self) -> &'static str {
        match self {
            Self::Cluster => "ClusterConfiguration",
            Self::Init => "InitConfiguration",
            Self::Join => "JoinConfiguration",
            Self::Kubelet => "KubeletConfiguration",
            Self::KubeProxy => "KubeProxyConfiguration",
        }
    }

    pub fn from_kind(kind: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|document| document.kind() == kind)
    }

    pub fn api_version(self, api: KubeadmApi) -> &'static str {
        match self {
            Self::Kubelet => "kubelet.config.k8s.io/v1beta1",
            Self::KubeProxy => "kubeproxy.config.k8s.io/v1alpha1",
            Self::Cluster | Self::Init | Self::Join => api.api_version(),
        }
    }

    pub fn is_kubeadms(self) -> bool {
        matches!(self, Self::Cluster | Self::Init | Self::Join)
    }

    /// Whether it describes one node, and not the cluster.
    pub fn is_registration(self) -> bool {
        matches!(self, Self::Init | Self::Join)
    }
}

/// A program that takes extra arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Component {
    ApiServer,
    ControllerManager,
    Scheduler,
    Etcd,
    Kubelet,
}

impl Component {
    pub const ALL: [Self; 5] = [
        Self::ApiServer,
        Self::ControllerManager,
        Self::Scheduler,
        Self::Etcd,
        Self::Kubelet,
    ];
    /// The components that `ClusterConfiguration` configures.
    pub const CLUSTER: [Self; 4] = [
        Self::ApiServer,
        Self::ControllerManager,
        Self::Scheduler,
        Self::Etcd,
    ];
    /// The components that take feature gates and extra volumes.
    pub const CONTROL_PLANE: [Self; 3] =
        [Self::ApiServer, Self::ControllerManager, Self::Scheduler];

    pub fn program(self) -> &'static str {
        match self {
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
            Self::Etcd => "etcd",
            Self::Kubelet => "kubelet",
        }
    }

    /// Its name in a topology and, but for the kubelet, in `ClusterConfiguration`.
    pub fn field(self) -> &'static str {
        match self {
            Self::ApiServer => "apiServer",
            Self::ControllerManager => "controllerManager",
            Self::Scheduler => "scheduler",
            Self::Etcd => "etcd",
            Self::Kubelet => "kubelet",
        }
    }

    /// Where its arguments are in their document.
    pub fn args_path(self) -> &'static [&'static str] {
        match self {
            Self::ApiServer => &["apiServer", "extraArgs"],
            Self::ControllerManager => &["controllerManager", "extraArgs"],
            Self::Scheduler => &["scheduler", "extraArgs"],
            Self::Etcd => &["etcd", "local", "extraArgs"],
            Self::Kubelet => &["nodeRegistration", "kubeletExtraArgs"],
        }
    }

    pub fn arg_path(self, name: &str) -> Vec<&str> {
        [self.args_path(), &[name]].concat()
    }
}

/// Splits an argument such as `a=1,b=2` into its items.
pub(crate) fn parts(argument: &str) -> impl Iterator<Item = &str> {
    argument
        .split(',')
        .map(str::trim)
        .filter(|part| !part.is_empty())
}

/// Returns the key of an item, such as the `a` of `a=1`.
pub(crate) fn key_of(part: &str) -> &str {
    part.split_once('=').map_or(part, |(key, _)| key).trim()
}
