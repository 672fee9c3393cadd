//! Lowering turns a topology's layout into a kind config, with its kubeadm patches and mounts.

mod cluster;
mod context;
mod fast_failover;
mod fast_start;
mod generated_files;
mod kubelet;
mod nodes;
mod raw_patches;
mod registries;
mod releases;
mod scale;
mod target;

use std::collections::BTreeMap;

use self::context::Lowering;
pub(crate) use self::generated_files::GeneratedFolder;
use self::nodes::SharedMounts;
pub(crate) use self::releases::Releases;
pub(crate) use self::target::Target;
use super::{Config, DEFAULT_NAME};
use crate::base::common::Networking;
use crate::base::diagnostic::{Findings, Origin, Traced};
use crate::base::yaml::Reader;
use crate::kubeadm::DesiredNode;
use crate::topology::layout::{Layout, Paths};

pub(crate) struct Lowered {
    pub config: Config,
    /// The desired state of each node, in the order of the config.
    pub intents: Vec<DesiredNode>,
    pub generated_folders: Vec<GeneratedFolder>,
}

/// Builds the kind config for a layout. Returns `None` if it would exceed a limit.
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
    let raw = lowering.read_patches(&layout.patches);
    let intents = lowering.nodes(&mounts, &raw, &mut config)?;

    lowering
        .findings
        .accept(raw_patches::add(&mut config, raw))?;
    if layout.fast_failover {
        fast_failover::add_patches(layout, &mut config);
    }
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
