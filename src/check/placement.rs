//! Warns of patches that kind silently drops, or that reach a node which never reads them.

mod destination;
mod fixes;

use std::cell::LazyCell;
use std::collections::HashSet;

pub(crate) use self::destination::Destination;
use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Statement, listed, quoted};
use crate::base::k8s::{Component, Document, KubeadmApi, Milestone};
use crate::kind::{Action, Edit, EffectiveNode, InEffect, Setting, settings};
use crate::kubeadm::arguments::PORTABLE_ARGUMENTS;
use crate::kubeadm::fast_start::KEY_SETTINGS;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let effect = subject.effect;
    let Some(first) = effect.first() else { return };
    let in_cluster =
        |document| LazyCell::new(move || InEffect::new(settings(effect.document(document, first))));
    let in_cluster = Document::ALL.map(in_cluster);
    let readers = LazyCell::new(|| readers(subject));
    let has_init = subject
        .config()
        .edits()
        .any(|edit| edit.target() == Some(Document::Init));
    // The nodes of a pool share their patches, and the same is true of each.
    let mut seen = HashSet::new();
    for node in subject.nodes() {
        let on_node = LazyCell::new(|| InEffect::new(settings(&node.registration)));
        for patch in patches(node, has_init, subject) {
            if !seen.insert((
                std::ptr::from_ref(patch.edit),
                node.reads,
                node.release.api(),
            )) {
                continue;
            }
            let in_effect = |setting: &Setting| match patch.edit.target() {
                Some(document) if document.is_registration() => on_node.holds(setting),
                Some(document) => in_cluster[document as usize].holds(setting),
                None => false,
            };
            if let Some(finding) = patch.check(&in_effect) {
                findings.push(patch.for_shared_text(finding, &readers));
            }
        }
    }
}

/// Returns the patches to check on `node`.
fn patches<'a>(
    node: &'a EffectiveNode<'a>,
    has_init: bool,
    subject: &'a Subject<'a>,
) -> Vec<PatchOnNode<'a>> {
    let mut patches = Vec::new();
    for edit in subject
        .config()
        .edits()
        .filter(|edit| is_checked_on(edit, node, has_init, subject))
    {
        patches.push(PatchOnNode {
            subject,
            node,
            edit,
            is_top_level: true,
        });
    }
    for edit in node.node.edits() {
        patches.push(PatchOnNode {
            subject,
            node,
            edit,
            is_top_level: false,
        });
    }
    // Generated patches always take effect, unless there is no kube-proxy.
    patches
        .retain(|patch| !patch.edit.generated || patch.edit.target() == Some(Document::KubeProxy));
    patches
}

/// Returns the text of each node's patches, with the document that the node reads. An alias puts
/// one text on several nodes.
fn readers(subject: &Subject<'_>) -> HashSet<(Statement, Document)> {
    let edits = subject.nodes().iter().flat_map(|node| {
        node.node
            .edits()
            .map(|edit| (edit.text.statement(), node.reads))
    });
    edits.collect()
}

/// Whether a top-level patch is checked on `node`. It is checked on the nodes that it is for.
fn is_checked_on(
    edit: &Edit,
    node: &EffectiveNode<'_>,
    has_init: bool,
    subject: &Subject<'_>,
) -> bool {
    match edit.target() {
        // Beside an Init patch, it is there for when workers are added.
        Some(Document::Join) if subject.config().is_single_node() => !has_init,
        Some(Document::Join) => node.reads == Document::Join,
        _ => node.reads == Document::Init,
    }
}

/// Words a loss, as in "the label a=b is lost".
pub(super) fn are_lost(descriptions: impl ExactSizeIterator<Item = String>) -> String {
    let verb = if descriptions.len() == 1 { "is" } else { "are" };
    format!("{} {verb} lost", listed(descriptions))
}

/// One document of a patch, on one node.
#[derive(Clone, Copy)]
struct PatchOnNode<'a> {
    subject: &'a Subject<'a>,
    node: &'a EffectiveNode<'a>,
    edit: &'a Edit,
    is_top_level: bool,
}

impl<'a> PatchOnNode<'a> {
    /// Returns the patches that reach the node. Each patch looks at all the others, so there is a
    /// cap that no real config reaches.
    fn siblings(self) -> impl Iterator<Item = &'a Edit> {
        self.node
            .node
            .edits()
            .chain(self.subject.config().edits())
            .take(100)
    }

    fn check(self, in_effect: &dyn Fn(&Setting) -> bool) -> Option<Finding> {
        if self.is_one_of_key_patches() {
            return None;
        }
        let Some(finding) = self.why_ignored() else {
            return self
                .dropped_arguments(in_effect)
                .or_else(|| self.ignored_by_next_api());
        };
        let all = self.edit.settings();
        let lost: Vec<&Setting> = all.iter().filter(|setting| !in_effect(setting)).collect();
        let label = match &self.edit.action {
            Action::Operations(operations) if all.is_empty() && !operations.is_empty() => {
                "its operations are lost".into()
            }
            // Each node seems to have its own, and a change to this copy would be lost.
            _ if lost.is_empty()
                && finding.code == Code::ClusterPatchOnJoiningNode
                && self.is_kubelet_copy(&all) =>
            {
                let label = "the node has these settings only because the first control plane does";
                return Some(
                    finding
                        .label(label)
                        .help("say it once, at the top level of the file"),
                );
            }
            _ if lost.is_empty() => return None,
            _ => are_lost(lost.iter().map(|setting| setting.describe())),
        };
        let fixes = self.fixes(finding.code, &lost);
        Some(finding.loses(label).fixes(fixes))
    }

    /// Whether this is one of a set of patches that choose the type of keys. Each API version has
    /// its own way to do so, so a config for all versions has a patch for each.
    fn is_one_of_key_patches(self) -> bool {
        let chooses_keys = |edit: &Edit| matches!(&edit.settings()[..], [only] if KEY_SETTINGS.contains(&only.path.as_str()));
        let is_covered = |api| {
            self.siblings()
                .any(|other| other.pinned() == Some(api) && chooses_keys(other))
        };
        self.edit.pinned().is_some()
            && chooses_keys(self.edit)
            && KubeadmApi::ALL.into_iter().all(is_covered)
    }

    fn is_kubelet_copy(self, settings: &[Setting]) -> bool {
        self.edit.target() == Some(Document::Kubelet) && !settings.is_empty()
    }

    fn matches_api(self) -> bool {
        let api = self.edit.tried_on(
            self.node.release.api(),
            self.subject.config().any_current_api,
        );
        self.edit
            .target()
            .is_some_and(|target| self.edit.matches(target, api))
    }

    /// Returns a warning that says why the patch does nothing, or `None` if it takes effect.
    fn why_ignored(self) -> Option<Finding> {
        let Self { node, edit, .. } = self;
        let ignored = |code, origin, cause: String| {
            Finding::warning(code, origin, format!("this patch does nothing: {cause}"))
        };
        let first = self.subject.effect.first()?;
        let runs_init = |finding: Finding| {
            finding.related(
                first.node.role.origin.or(first.node.origin),
                "only this node runs `kubeadm init`",
            )
        };
        let (origin, name) = (edit.kind.origin, &node.container);
        Some(match edit.target() {
            None if edit.kind.is_empty() => {
                ignored(Code::PatchMatchesNothing, origin, "it has no `kind`".into())
            }
            None => ignored(
                Code::PatchMatchesNothing,
                origin,
                format!("kind writes no {}", quoted(&edit.kind)),
            ),
            Some(Document::KubeProxy) if self.subject.effect.kube_proxy.is_null() => ignored(
                Code::PatchMatchesNothing,
                origin,
                "`kubeProxyMode: none` leaves out kube-proxy".into(),
            ),
            Some(Document::Init) if node.reads == Document::Join => runs_init(ignored(
                Code::InitPatchOnJoiningNode,
                origin,
                format!("{name} runs `kubeadm join`"),
            )),
            Some(Document::Join) if node.reads == Document::Init => ignored(
                Code::JoinPatchOnFirstNode,
                origin,
                format!("{name} runs `kubeadm init`"),
            ),
            Some(target) if !target.is_registration() && node.reads == Document::Join => {
                runs_init(ignored(
                    Code::ClusterPatchOnJoiningNode,
                    origin,
                    format!("{name} takes its {} from the cluster", target.kind()),
                ))
            }
            Some(_) if self.matches_api() => return None,
            Some(target) => {
                let (pinned, written) = (
                    edit.api_version.as_ref()?,
                    target.api_version(node.release.api()),
                );
                let is_half = pinned.starts_with('/') || pinned.ends_with('/');
                if is_half && edit.is_json() {
                    ignored(
                        Code::PatchMatchesNothing,
                        pinned.origin,
                        "`group` and `version` only work together".into(),
                    )
                } else {
                    ignored(
                        Code::PatchApiVersion,
                        pinned.origin,
                        format!("it is for {}, and kind writes {written}", quoted(pinned)),
                    )
                    .assuming(edit.pinned().and(node.release.api_assumption()))
                }
            }
        })
    }

    /// Warns of a map of arguments in a patch for v1beta4. kind converts such a map only in a patch
    /// that names no version.
    fn dropped_arguments(self, in_effect: &dyn Fn(&Setting) -> bool) -> Option<Finding> {
        let Action::Merge(body) = &self.edit.action else {
            return None;
        };
        if !self.edit.pinned()?.has_argument_lists() {
            return None;
        }
        let as_map = |component: Component| {
            body.at(component.args_path())
                .filter(|arguments| arguments.as_map().is_some())
        };
        let mut lost = self.edit.settings();
        lost.retain(|setting| {
            setting
                .argument()
                .is_some_and(|(component, _)| as_map(component).is_some())
                && !in_effect(setting)
        });
        let finding = Finding::warning(
            Code::ArgsShape,
            lost.first()?.origin,
            "kind drops these arguments: in a patch that names v1beta4, they must be a list",
        );
        let fixes = self.fixes(Code::PatchApiVersion, &lost.iter().collect::<Vec<_>>());
        Some(
            finding
                .loses(are_lost(lost.iter().map(Setting::describe)))
                .fixes(fixes),
        )
    }

    fn ignored_by_next_api(self) -> Option<Finding> {
        let Self { node, edit, .. } = self;
        let target = edit.target()?;
        let next = node.release.api().next()?;
        let when = if next.has_argument_lists() {
            let (kubernetes, kind) = (
                Milestone::WritesV1beta4.first(),
                Milestone::KindWritesV1beta4.first(),
            );
            format!("from Kubernetes {kubernetes} with kind v{kind}")
        } else {
            format!("from Kubernetes {}", Milestone::WritesV1beta3.first())
        };
        if edit.pinned().is_none() {
            let Action::Operations(operations) = &edit.action else {
                return None;
            };
            let path = operations
                .iter()
                .filter_map(|operation| operation.get("path"))
                .find(|path| path.as_str().is_some_and(|path| path.contains("xtraArgs/")))?;
            if !next.has_argument_lists() {
                return None;
            }
            let message = format!("this works now, and fails {when}, where arguments are a list");
            return Some(
                Finding::warning(Code::PatchApiVersion, path.origin, message)
                    .help(PORTABLE_ARGUMENTS),
            );
        }
        let successors = self.siblings().filter(|other| other.matches(target, next));
        let covered = InEffect::new(successors.flat_map(Edit::settings));
        let lost: Vec<String> = edit
            .settings()
            .iter()
            .filter(|setting| !covered.mentions(setting) && !covered.holds(setting))
            .map(Setting::describe)
            .collect();
        if lost.is_empty() {
            return None;
        }
        let finding = Finding::warning(
            Code::PatchApiVersion,
            edit.api_version.as_ref()?.origin,
            format!("this patch works now, and does nothing {when}, where kind writes {next}"),
        );
        Some(
            finding
                .label(format!("{} will be lost", listed(lost)))
                .help(self.unpin()),
        )
    }
}
