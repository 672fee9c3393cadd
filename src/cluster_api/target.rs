//! Where the objects go, and which infrastructure provider makes the machines.

use crate::base::diagnostic::{Code, Finding, Origin, Traced};
use crate::base::yaml::Value;
use crate::topology::{ObjectReference, TopologyFile};

/// The kinds of the Docker provider's cluster object. The second is deprecated.
const DOCKER_CLUSTERS: [&str; 2] = ["DevCluster", "DockerCluster"];

pub(crate) struct Target {
    pub(super) namespace: Option<String>,
    /// The user's own cluster object. Without one, a `DevCluster` is generated.
    pub(super) infrastructure: Option<Traced<ObjectReference>>,
    /// The merged topology, which knows the place of each field.
    written: Value,
}

impl Target {
    pub fn take_from(topology: &mut TopologyFile) -> Self {
        let fields = std::mem::take(&mut topology.cluster_api);
        Self {
            namespace: fields.namespace.map(|name| name.0),
            infrastructure: fields.infrastructure,
            written: std::mem::take(&mut topology.written),
        }
    }

    /// Whether the machines are containers of kind's node images.
    pub(super) fn is_docker(&self) -> bool {
        self.infrastructure
            .as_ref()
            .is_none_or(|object| DOCKER_CLUSTERS.contains(&object.kind.0.as_str()))
    }

    /// Returns the warnings of a layout that are not true of this target.
    pub fn irrelevant_warnings(&self) -> Vec<Code> {
        let mut codes = vec![Code::NeedsApply, Code::NeedsUp, Code::MissingInput];
        if !self.is_docker() {
            codes.extend([Code::HostSysctl, Code::UnlistedVersion]);
        }
        codes
    }

    /// Returns the place of the field at `path`, or of the nearest one above it that is written.
    pub(super) fn origin_of(&self, path: &[&str]) -> Origin {
        let (mut parent, mut origin) = (&self.written, self.written.origin);
        for key in path {
            let Some(child) = parent.get(key) else { break };
            origin = parent.key_origin(key).unwrap_or_default().or(origin);
            parent = child;
        }
        origin
    }
}

/// Warns that the machines will not have something that the topology says.
pub(super) fn not_carried(origin: Origin, message: impl Into<String>, help: &str) -> Finding {
    Finding::warning(Code::NotInClusterApi, origin, message).help(help)
}
