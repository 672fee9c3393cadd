//! Defines the registry, networks, images and setup steps of a cluster, with every path resolved.

mod core_dns;
mod helm;
mod images;
mod jsonpath;
mod manifest;
mod read;
mod reader;
mod step;
mod steps;
mod wait;
mod wrappers;
mod written;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

pub(super) use self::read::{needs_apply, read};
pub(crate) use self::step::{
    HelmRelease, Manifest, ManifestSource, SetupAction, SetupStep, SkippedStep, StepList, WaitSpec,
    is_url,
};
use crate::base::diagnostic::Traced;
use crate::topology::Siblings;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Provisioning {
    pub registry: Option<Traced<LocalRegistry>>,
    pub caches: Vec<RegistryCache>,
    /// The mirrors that the user runs.
    pub mirrors: Vec<Mirror>,
    pub network: Option<EngineNetwork>,
    pub extra_networks: Vec<EngineNetwork>,
    pub images: Vec<ImageLoad>,
    pub core_dns: CoreDns,
    pub setup: StepList,
    pub shared_setup: StepList,
    pub on_failure: StepList,
    pub teardown: StepList,
    /// It is `None` for a topology with no `clusters`.
    pub siblings: Option<Siblings>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LocalRegistry {
    pub name: String,
    pub port: u16,
    pub image: String,
}

/// The container of a pull-through cache.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RegistryCache {
    pub name: String,
    /// The registry's key in `registries`.
    pub registry: String,
    pub upstream: String,
    /// The absolute path of a file of the host.
    pub ca: Option<String>,
    pub image: String,
}

impl RegistryCache {
    /// Returns its URL on the nodes' network.
    pub fn url(&self) -> String {
        format!("http://{}:{}", self.name, LocalRegistry::INNER_PORT)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mirror {
    pub registry: String,
    pub url: String,
    pub ca_in_node: Option<String>,
    pub skip_verify: bool,
}

/// Whether a registry's URL names the machine that asks for it, which in a container is that container.
pub(crate) fn is_loopback(url: &str) -> bool {
    let authority = url.split('/').nth(2).unwrap_or_default();
    let address = authority.rsplit('@').next().unwrap_or_default();
    let host = address.split(':').next().unwrap_or_default();
    address.starts_with("[::1]")
        || host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|ip: Ipv4Addr| ip.is_loopback())
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub(crate) struct EngineNetwork {
    pub name: String,
    pub subnets: Vec<String>,
    pub options: BTreeMap<String, String>,
}

impl Provisioning {
    /// Whether a step has `${network.freeRange}`.
    pub fn has_free_range(&self) -> bool {
        let lists = [
            &self.setup,
            &self.shared_setup,
            &self.on_failure,
            &self.teardown,
        ];
        lists
            .iter()
            .flat_map(|list| list.iter())
            .any(|step| step.action.has_free_range())
    }

    pub fn cluster_count(&self) -> usize {
        self.siblings.as_ref().map_or(1, |siblings| siblings.count)
    }

    /// Whether `sharedSetup` works on this cluster, which is so for the first.
    pub fn has_shared_setup(&self) -> bool {
        !self.shared_setup.is_empty()
            && self
                .siblings
                .as_ref()
                .is_none_or(|siblings| siblings.position == 0)
    }
}

impl LocalRegistry {
    pub const INNER_PORT: u16 = 5000;

    pub fn host(&self) -> String {
        format!("localhost:{}", self.port)
    }

    pub fn host_from_cluster(&self) -> String {
        format!("{}:{}", self.name, Self::INNER_PORT)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ImageLoad {
    /// An image of the engine, or an archive's absolute path.
    pub source: String,
    pub is_archive: bool,
    /// The pools that get it, or `None` for all.
    pub pools: Option<Vec<String>>,
    pub is_optional: bool,
    /// How the engine gets the image. Without one, it must have it already.
    pub origin: Option<ImageOrigin>,
    /// The `FILE:LINE` of its item in the topology.
    pub place: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ImageOrigin {
    Build(ImageBuild),
    Pull,
}

/// The settings of a build, with absolute paths.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ImageBuild {
    pub context: String,
    pub dockerfile: Option<String>,
    pub args: BTreeMap<String, String>,
    pub target: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CoreDns {
    pub forward: Vec<String>,
    pub hosts: Vec<(String, IpAddr)>,
    /// Lines for the main server block.
    pub extra: Vec<String>,
}

impl CoreDns {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
