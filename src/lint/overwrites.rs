//! Settings that a later patch replaces.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Subject, placement::are_lost};
use crate::{
    diagnostic::{Code, Finding, Findings, Origin, Statement},
    k8s::{Component, Document, NODE_LABELS},
    kind::{Edit, InEffect, NodeEffect, Setting, defaults, settings},
};

/// Who set something.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Kind,
    /// A field of a kind config, such as `labels:`.
    Field,
    /// A field of a topology.
    Topology,
    RawPatch,
}

/// The last edit to touch a path.
#[derive(Clone, Copy)]
struct Culprit {
    order: usize,
    origin: Origin,
    author: Author,
    /// It names the very thing that it removes, and so means to.
    is_removal: bool,
}

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let effect = subject.effect;
    if let Some(first) = effect.first() {
        for document in [Document::Cluster, Document::Kubelet, Document::KubeProxy] {
            check_document(document, first, subject, findings);
        }
    }
    for node in subject.hand_patched_nodes() {
        check_document(node.reads, node, subject, findings);
    }
}

fn check_document(document: Document, node: &NodeEffect<'_>, subject: &Subject<'_>, findings: &mut Findings) {
    let config = subject.config();
    let is_live = |edit: &&Edit| edit.matches(document, edit.tried_on(node.release.api(), config.any_current_api));
    let edits: Vec<&Edit> = config.edits_for(node.node).filter(is_live).collect();
    let Some(last_raw) = edits.iter().rfind(|edit| !edit.generated) else { return };
    if edits.len() == 1 && node.node.labels.is_empty() && last_raw.only_describes_the_node() {
        return;
    }

    // In the order in which they are applied, from 1; 0 is what kind starts with.
    let mut all: Vec<(usize, Author, Setting)> =
        initial(document, node, subject).into_iter().map(|(author, setting)| (0, author, setting)).collect();
    let mut culprits = HashMap::new();
    for (order, edit) in (1..).zip(&edits) {
        let author = if edit.generated { Author::Topology } else { Author::RawPatch };
        for setting in edit.settings() {
            culprits.insert(
                setting.path.clone(),
                Culprit { order, origin: setting.origin, author, is_removal: setting.value.is_none() },
            );
            all.push((order, author, setting));
        }
    }

    let in_effect = InEffect::new(settings(subject.effect.document(document, node)));
    let mut losses: IndexMap<(Statement, bool), (Origin, Vec<&Setting>)> = IndexMap::new();
    for (order, author, setting) in
        all.iter().filter(|(.., setting)| setting.value.is_some() && !in_effect.holds(setting))
    {
        let paths = setting.path.match_indices('.').map(|(at, _)| &setting.path[..at]).chain([setting.path.as_str()]);
        let culprit = paths
            .filter_map(|path| Some((path, *culprits.get(path)?)))
            .filter(|(_, culprit)| culprit.order > *order)
            .max_by_key(|(_, culprit)| culprit.order);
        let by = culprit.map_or(Author::RawPatch, |(_, culprit)| culprit.author);
        let breaks_promise =
            matches!((author, by), (Author::Topology, Author::RawPatch) | (Author::RawPatch, Author::Topology));
        // To change a value, or to remove it by name, is what patches are for. To lose it by the way is not.
        let is_by_the_way = culprit.is_some_and(|(path, culprit)| !(culprit.is_removal && path == setting.path))
            && !in_effect.mentions(setting)
            && (setting.member.is_some() || *author == Author::Kind);
        if breaks_promise || is_by_the_way {
            let origin = culprit.map_or(last_raw.kind.origin, |(_, culprit)| culprit.origin);
            losses.entry((origin.statement(), breaks_promise)).or_insert((origin, Vec::new())).1.push(setting);
        }
    }
    findings.extend(
        losses.iter().filter_map(|((_, fatal), (origin, lost))| Some(report(*origin, lost, subject)?.fatal_if(*fatal))),
    );
}

/// What the document has before any patch, as far as its loss would matter.
fn initial(document: Document, node: &NodeEffect<'_>, subject: &Subject<'_>) -> Vec<(Author, Setting)> {
    let config = subject.config();
    let tree = if document.is_registration() {
        defaults::registration(config, node.node, &node.container, document, node.release)
    } else {
        defaults::shared(config, document, node.release).unwrap_or_default()
    };
    let is_needed = |setting: &Setting| {
        setting.path == "skipPhases"
            || defaults::OWN_KUBELET_ARGS.iter().any(|name| setting.is_argument(name))
            || (setting.path == "apiServer.certSANs"
                && setting.member.as_deref() == Some(config.networking.api_address()))
    };
    let author = |setting: &Setting| match (setting.origin.is_stated(), subject.is_topology()) {
        (true, true) => Some(Author::Topology),
        (true, false) => Some(Author::Field),
        (false, _) => is_needed(setting).then_some(Author::Kind),
    };
    settings(&tree).into_iter().filter_map(|setting| Some((author(&setting)?, setting))).collect()
}

fn report(origin: Origin, lost: &[&Setting], subject: &Subject<'_>) -> Option<Finding> {
    let first = lost.iter().find(|setting| setting.origin.is_stated()).or(lost.first())?;
    let is_topology = subject.is_topology();
    let (code, message, help) = match first.argument() {
        Some((_, NODE_LABELS)) => (
            Code::LabelsOverwritten,
            "this replaces all the node's other labels",
            "put every label under `labels:`, and none in a patch",
        ),
        Some((_, "feature-gates" | "runtime-config")) if is_topology => (
            Code::FeatureGate,
            "this replaces the component's whole list",
            "use the component's `args`, which merge with the top-level field",
        ),
        Some((_, "feature-gates" | "runtime-config")) => (
            Code::FeatureGate,
            "this replaces the component's whole list",
            "repeat the lost entries here, or move these to the top-level field",
        ),
        Some((Component::Kubelet, _)) if !first.origin.is_stated() => (
            Code::PatchOverwrites,
            "this removes the arguments that kind gives the kubelet",
            "write `kubeletExtraArgs` as a map with at least one entry, or leave it out",
        ),
        _ if !first.origin.is_stated() => {
            (Code::PatchOverwrites, "this list replaces kind's own", "repeat the lost items in this list")
        }
        _ if is_topology => (
            Code::PatchOverwrites,
            "a raw patch and another setting replace one another",
            "say it in one place: in the topology's field if there is one",
        ),
        _ => (
            Code::PatchOverwrites,
            "this list replaces an earlier one",
            "a patch never adds to a list: put all the items in one",
        ),
    };
    let describe = |setting: &&Setting| match setting.argument() {
        // The values are stand-ins.
        Some((_, name)) if !setting.origin.is_stated() => format!("--{name}"),
        _ => setting.describe(),
    };
    let finding = Finding::warning(code, origin, message).loses(are_lost(lost.iter().map(describe)));
    // What kind would have set is no setting of the user's for `import` to leave out.
    Some(Finding { loses_setting: first.origin.is_stated(), ..finding }.related(first.origin, "stated here").help(help))
}
