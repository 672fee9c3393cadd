//! Reports settings that a later patch replaces.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::Subject;
use super::placement::are_lost;
use crate::base::diagnostic::{Code, Finding, Findings, Fix, Origin, Statement};
use crate::base::k8s::flag_line::label_pairs;
use crate::base::k8s::{Component, Document, NODE_LABELS};
use crate::kind::{Edit, EffectiveNode, InEffect, Setting, defaults, settings};

/// The source of a setting.
#[derive(Clone, Copy, PartialEq)]
enum Author {
    Kind,
    /// A field of a kind config, such as `labels:`.
    Field,
    /// A field of a topology.
    Topology,
    RawPatch,
}

/// A setting, with who made it and when.
struct Write {
    /// The position of its edit, from 1. kind's own settings have 0.
    order: usize,
    author: Author,
    setting: Setting,
}

/// Settings that one place in the input replaces.
struct Loss<'a> {
    replaced_at: Origin,
    lost: Vec<&'a Setting>,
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

fn check_document(
    document: Document,
    node: &EffectiveNode<'_>,
    subject: &Subject<'_>,
    findings: &mut Findings,
) {
    let config = subject.config();
    let is_live = |edit: &&Edit| {
        edit.matches(
            document,
            edit.tried_on(node.release.api(), config.any_current_api),
        )
    };
    // The patches of `fastStart` come first, and are meant to be overridden.
    let edits: Vec<&Edit> = config
        .edits_for(node.node)
        .skip(config.tunings().count())
        .filter(is_live)
        .collect();
    let Some(last_raw) = edits.iter().rfind(|edit| !edit.generated) else {
        return;
    };
    if edits.len() == 1 && node.node.labels.is_empty() && last_raw.only_describes_the_node() {
        return;
    }

    let mut writes = initial(document, node, subject);
    for (order, edit) in (1..).zip(&edits) {
        let author = if edit.generated {
            Author::Topology
        } else {
            Author::RawPatch
        };
        writes.extend(edit.settings().into_iter().map(|setting| Write {
            order,
            author,
            setting,
        }));
    }
    let last_writes: HashMap<&str, &Write> = writes
        .iter()
        .map(|write| (write.setting.path.as_str(), write))
        .collect();
    let in_effect = InEffect::new(settings(subject.effect.document(document, node)));

    let mut losses: IndexMap<(Statement, bool), Loss<'_>> = IndexMap::new();
    for write in &writes {
        if write.setting.value.is_none() || in_effect.holds(&write.setting) {
            continue;
        }
        let later = overwriter(write, &last_writes);
        let is_fatal = conflicts_with_topology(write, later);
        if is_fatal || later.is_some_and(|later| is_lost_by_accident(write, later, &in_effect)) {
            let replaced_at = later.map_or(last_raw.kind.origin, |later| later.setting.origin);
            let loss = losses
                .entry((replaced_at.statement(), is_fatal))
                .or_insert(Loss {
                    replaced_at,
                    lost: Vec::new(),
                });
            loss.lost.push(&write.setting);
        }
    }
    for ((_, is_fatal), loss) in losses {
        if let Some(finding) = report(loss.replaced_at, &loss.lost, subject) {
            findings.push(
                suggest_keeping_labels(finding, &loss.lost, node, subject).fatal_if(is_fatal),
            );
        }
    }
}

/// Replaces the help of a finding on lost labels with a fix that puts the patch's labels beside
/// them.
fn suggest_keeping_labels(
    finding: Finding,
    lost: &[&Setting],
    node: &EffectiveNode<'_>,
    subject: &Subject<'_>,
) -> Finding {
    let (Some(first), Some(flag)) = (lost.first(), node.kubelet_arg(NODE_LABELS)) else {
        return finding;
    };
    let is_nodes_own = node.node.edits().any(|edit| {
        !edit.generated
            && edit
                .settings()
                .iter()
                .any(|setting| setting.origin.statement() == flag.origin.statement())
    });
    if finding.code != Code::LabelsOverwritten || !is_nodes_own {
        return finding;
    }
    let pairs = label_pairs(flag.as_str().unwrap_or_default());
    let (argument, labels) = (
        flag.origin,
        pairs
            .map(|(key, value)| (key.into(), value.into()))
            .collect(),
    );
    let kind = node.reads.kind();
    if first.origin.is_derived() {
        finding.help(Fix::MoveLabels {
            argument,
            labels,
            is_pool: subject.is_topology(),
            kind,
        })
    } else {
        finding.help(Fix::JoinLabels {
            argument,
            labels,
            into: first.origin,
            kind,
        })
    }
}

/// Returns the last write after `write` to its path, or to a map above it.
fn overwriter<'a>(write: &Write, last_writes: &HashMap<&str, &'a Write>) -> Option<&'a Write> {
    let path = write.setting.path.as_str();
    let above = path.match_indices('.').map(|(at, _)| &path[..at]);
    let candidates = above
        .chain([path])
        .filter_map(|path| last_writes.get(path).copied());
    candidates
        .filter(|later| later.order > write.order)
        .max_by_key(|later| later.order)
}

/// Whether one of the two writes is a topology's field and the other a raw patch. Both cannot take
/// effect.
fn conflicts_with_topology(write: &Write, later: Option<&Write>) -> bool {
    let by = later.map_or(Author::RawPatch, |later| later.author);
    matches!(
        (write.author, by),
        (Author::Topology, Author::RawPatch) | (Author::RawPatch, Author::Topology)
    )
}

/// Whether `later` drops a setting as a side effect. Changing a value, or removing it by name, is
/// what patches are for.
fn is_lost_by_accident(write: &Write, later: &Write, in_effect: &InEffect) -> bool {
    let is_removed_by_name =
        later.setting.value.is_none() && later.setting.path == write.setting.path;
    if is_removed_by_name || in_effect.mentions(&write.setting) {
        return false;
    }
    write.setting.member.is_some() || write.author == Author::Kind
}

/// Returns the settings that the document has before any patch, and whose loss would matter.
fn initial(document: Document, node: &EffectiveNode<'_>, subject: &Subject<'_>) -> Vec<Write> {
    let config = subject.config();
    let tree = if document.is_registration() {
        defaults::registration(config, node.node, &node.container, document, node.release)
    } else {
        defaults::shared(config, document, node.release).unwrap_or_default()
    };
    let is_needed = |setting: &Setting| {
        setting.path == "skipPhases"
            || defaults::OWN_KUBELET_ARGS
                .iter()
                .any(|name| setting.is_argument(name))
            || (setting.path == "apiServer.certSANs"
                && setting.member.as_deref() == Some(config.networking.api_address()))
    };
    let mut writes = Vec::new();
    for setting in settings(&tree) {
        let author = match (setting.origin.is_stated(), subject.is_topology()) {
            (true, true) => Author::Topology,
            (true, false) => Author::Field,
            (false, _) if is_needed(&setting) => Author::Kind,
            (false, _) => continue,
        };
        writes.push(Write {
            order: 0,
            author,
            setting,
        });
    }
    writes
}

fn report(origin: Origin, lost: &[&Setting], subject: &Subject<'_>) -> Option<Finding> {
    let first = lost
        .iter()
        .find(|setting| setting.origin.is_stated())
        .or(lost.first())?;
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
        _ if !first.origin.is_stated() => (
            Code::PatchOverwrites,
            "this list replaces kind's own",
            "repeat the lost items in this list",
        ),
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
    let finding =
        Finding::warning(code, origin, message).loses(are_lost(lost.iter().map(describe)));
    // `import` lists only the user's own settings as left out, and not kind's.
    Some(
        Finding {
            loses_setting: first.origin.is_stated(),
            ..finding
        }
        .related(first.origin, "set here")
        .help(help),
    )
}
