//! A layout as a kind config: kubeadm's patches, and all that it takes to get them through kind.

mod cluster;
mod fast_start;
mod kubelet;
mod nodes;
mod raw_patches;
mod registries;
mod releases;
mod scale;
mod side_files;

use std::collections::BTreeMap;
use std::rc::Rc;

use self::nodes::SharedMounts;
pub(crate) use self::registries::HOSTS_FOLDER;
use self::releases::Releases;
pub(crate) use self::side_files::GeneratedFolder;
use super::{Config, DEFAULT_NAME, Patch};
use crate::base::common::Networking;
use crate::base::diagnostic::{Findings, Origin, Traced};
use crate::base::k8s::Version;
use crate::base::yaml::Reader;
use crate::kubeadm::DesiredNode;
use crate::topology::layout::{Layout, Paths, RawPatches};

pub(crate) struct Lowered {
    pub config: Config,
    /// One for each node of the config.
    pub intents: Vec<DesiredNode>,
    pub generated_folders: Vec<GeneratedFolder>,
}

/// Who will read the config.
#[derive(Clone, Copy, Default)]
pub(crate) struct Target {
    /// The release of kind, if it has been asked.
    pub installed: Option<Version>,
}

impl Target {
    pub fn installed(installed: Option<Version>) -> Self {
        Self { installed }
    }
}

/// What the parts of a lowering share.
struct Lowering<'a, 'r> {
    layout: &'a Layout,
    releases: Releases,
    paths: &'a Paths<'a>,
    generated_folders: BTreeMap<String, GeneratedFolder>,
    reader: &'a mut Reader<'r>,
    findings: &'a mut Findings,
}

/// Gives `None` past the limits.
pub(crate) fn lower(
    layout: &Layout,
    target: Target,
    paths: &Paths<'_>,
    reader: &mut Reader<'_>,
    findings: &mut Findings,
) -> Option<Lowered> {
    let releases = Releases::resolve(layout, target.installed, findings);
    let mut config = Config {
        name: layout
            .name
            .clone()
            .unwrap_or(Traced::new(DEFAULT_NAME.into(), Origin::DEFAULT)),
        kind_version: releases.kind,
        needs_kind: releases.needs_kind,
        networking: Networking {
            dns_domain: None,
            ..layout.networking.clone()
        },
        feature_gates: layout.feature_gates.clone(),
        runtime_config: layout.runtime_config.clone(),
        ..Config::default()
    };
    let mut lowering = Lowering {
        layout,
        releases,
        paths,
        generated_folders: BTreeMap::new(),
        reader,
        findings,
    };
    let mounts = SharedMounts {
        control_planes: cluster::add_patches(layout, &mut config),
        all: lowering.registries(&mut config),
    };
    let raw = lowering.read(&layout.patches);
    let intents = lowering.nodes(&mounts, &raw, &mut config)?;

    lowering
        .findings
        .accept(raw_patches::add(&mut config, raw))?;
    if let Some(simulation) = &layout.simulation {
        scale::derive(simulation, &mut config);
    }
    if layout.fast_start {
        fast_start::add_patches(layout, &mut config);
    }
    config
        .containerd_patches
        .extend_from_slice(&layout.containerd_patches.merge);
    config
        .containerd_json_patches
        .clone_from(&layout.containerd_patches.json);
    Some(Lowered {
        config,
        intents,
        generated_folders: lowering.generated_folders.into_values().collect(),
    })
}

impl Lowering<'_, '_> {
    fn read(&mut self, patches: &RawPatches) -> Vec<Rc<Patch>> {
        Patch::read_all(&patches.merge, &patches.json, self.reader, self.findings)
    }
}
