//! Turns a topology into a kind config, and into what each node is meant to have.

mod components;
mod intent;
mod kubelet;
mod nodes;
mod paths;
mod pools;
mod registries;
mod side_files;
mod versions;

use std::rc::Rc;

pub(crate) use self::{
    intent::Intent,
    paths::{Paths, normalized, resolved},
    registries::HOSTS_FOLDER,
    side_files::SideFolder,
};
use self::{side_files::SideFiles, versions::Releases};
use crate::{
    diagnostic::{Finding, Findings, Origin, Traced},
    k8s::{Document, Version},
    kind::{
        Config, Patch, Written, {self},
    },
    terms::JsonPatch,
    topology::TopologyFile,
    yaml::{Budget, Reader, Size, parse_bool},
};

pub(crate) struct Compilation {
    pub config: Config,
    /// One for each node of the config.
    pub intents: Vec<Intent>,
    pub side_folders: Vec<SideFolder>,
}

/// What the steps of a compilation share.
struct Compiler<'a, 'r> {
    topology: &'a TopologyFile,
    paths: &'a Paths<'a>,
    side_files: SideFiles,
    reader: &'a mut Reader<'r>,
    findings: &'a mut Findings,
}

/// `installed_kind` is the release that will read the config, if it has been asked.
pub(crate) fn compile(
    topology: &TopologyFile,
    installed_kind: Option<Version>,
    paths: &Paths<'_>,
    reader: &mut Reader<'_>,
    findings: &mut Findings,
) -> Option<Compilation> {
    let releases = Releases::resolve(topology, installed_kind, findings);
    let mut config = Config {
        name: topology.name.clone().unwrap_or(Traced::new(kind::DEFAULT_NAME.into(), Origin::DEFAULT)),
        kind_version: releases.kind,
        networking: topology.networking.clone(),
        feature_gates: topology
            .feature_gates
            .iter()
            .filter_map(|(gate, value)| Some((gate.clone(), (*value)?)))
            .collect(),
        runtime_config: topology
            .runtime_config
            .iter()
            .filter_map(|(api, value)| Some((api.clone(), switch(value.as_ref()?))))
            .collect(),
        needs_kind: releases.needs_kind,
        ..Config::default()
    };

    let mut compiler = Compiler { topology, paths, side_files: SideFiles::default(), reader, findings };
    let shared = nodes::Shared {
        releases,
        control_plane_mounts: compiler.components(&mut config),
        mounts: compiler.registries(&mut config),
        kubelet_config: compiler.cluster_kubelet(&mut config),
        raw_patches: Patch::read_all(
            &topology.kubeadm_config_patches,
            &topology.json_patches,
            compiler.reader,
            compiler.findings,
        ),
    };
    let intents = compiler.nodes(&shared, &mut config)?;

    compiler.findings.accept(add_raw_patches(&mut config, shared.raw_patches))?;
    config.containerd_patches.extend_from_slice(&topology.containerd_config_patches);
    config.containerd_json_patches.clone_from(&topology.containerd_json_patches);
    Some(Compilation { config, intents, side_folders: compiler.side_files.into_folders() })
}

/// The API server takes `true` and `false`, and not YAML's other words for them.
fn switch(value: &str) -> String {
    parse_bool(value).map_or_else(|| value.into(), |value| value.to_string())
}

/// kind applies top-level patches before a node's. Operations on what a node's generated patch sets
/// must come after it, so they move to the nodes that read them.
fn add_raw_patches(config: &mut Config, raw: Vec<Rc<Patch>>) -> Result<(), Box<Finding>> {
    let first = config.first_control_plane();
    let has_generated = config.nodes.iter().any(|node| node.edits().any(|edit| edit.generated));
    let has_joiners = !config.is_single_node();
    let reader_of =
        |patch: &Patch| match patch.edits.first().filter(|edit| has_generated && edit.is_json())?.target()? {
            Document::Init => Some(Document::Init),
            Document::Join if has_joiners => Some(Document::Join),
            _ => None,
        };
    let (moved, kept): (Vec<_>, Vec<_>) = raw.into_iter().partition(|patch| reader_of(patch).is_some());
    let mut budget = Budget::new("the patches, once for each node that they reach,");
    for patch in &moved {
        if let Written::Json(JsonPatch { patch: text, kind: Some(kind), .. }) = &patch.written {
            let copies = if reader_of(patch) == Some(Document::Join) { config.nodes.len() } else { 1 };
            let size = Size::text(text.as_ref().map_or("", |text| text)).at_least(Size::LONG_FORM);
            budget.spend(size.times(copies), kind.origin)?;
        }
    }
    for (index, node) in config.nodes.iter_mut().enumerate() {
        let reads = if index == first { Document::Init } else { Document::Join };
        let at = node.patches.partition_point(|patch| !patch.edits.iter().any(kind::Edit::is_json));
        node.patches.splice(at..at, moved.iter().filter(|patch| reader_of(patch) == Some(reads)).cloned());
    }
    config.patches.extend(kept);
    Ok(())
}
