//! Chooses the fixes for an ignored patch. A fix must not make the patch take effect in a way that
//! breaks something else.

use std::collections::HashSet;

use super::{Destination, PatchOnNode};
use crate::base::diagnostic::{Code, Finding, Fix, Statement, quoted};
use crate::base::k8s::flag_line::label_pairs;
use crate::base::k8s::{Component, Document, NODE_LABELS, label};
use crate::base::limits;
use crate::check::kubeadm::arguments::fatal_error;
use crate::kind::{Action, Edit, Setting};
use crate::kubeadm::arguments;

const FOR_ALL_OR_ONE: &str = "for every node, move it to the top level; for this node alone, use `kubeletExtraArgs` in a JoinConfiguration patch";

impl PatchOnNode<'_> {
    pub(super) fn fixes(self, code: Code, lost: &[&Setting]) -> Vec<Fix> {
        let (labels, others): (Vec<&Setting>, Vec<&Setting>) = lost
            .iter()
            .partition(|setting| setting.is_argument(NODE_LABELS));
        let for_labels = self.move_labels(&labels);
        let mut steps = Vec::new();
        if !others.is_empty() || for_labels.is_none() {
            steps.push(self.make_effective(code));
            if code != Code::PatchApiVersion
                && code != Code::PatchMatchesNothing
                && !self.matches_api()
            {
                steps.push(self.unpin());
            }
            if self.subject.config().is_single_node()
                && others
                    .iter()
                    .any(|setting| setting.path == "nodeRegistration.taints")
            {
                steps.push(
                    "keep kubeadm's own taints in the list, or kind fails on a lone node".into(),
                );
            }
        }
        steps.extend(for_labels);
        steps.extend(self.caveat().map(Fix::ByHand));
        if self.conflicts_with_ignored_patch(lost) || self.conflicts_with_effective_patch(&others) {
            steps.push("first choose between its value and another patch's".into());
        }
        steps
    }

    /// Adjusts the help for a patch with an anchor. It may work on one node and not on another, and
    /// then its text must stay.
    pub(super) fn for_shared_text(
        self,
        finding: Finding,
        readers: &HashSet<(Statement, Document)>,
    ) -> Finding {
        let works_on = match finding.code {
            Code::InitPatchOnJoiningNode | Code::ClusterPatchOnJoiningNode => Document::Init,
            Code::JoinPatchOnFirstNode => Document::Join,
            _ => return finding,
        };
        if !readers.contains(&(self.edit.text.statement(), works_on)) {
            return finding;
        }
        let advice = finding.help_text();
        let Some(alias) = self.edit.text.alias() else {
            let help = format!(
                "an alias needs this patch as it is, so first write it out there; then, here, {advice}"
            );
            return finding.help(help);
        };
        let help = format!(
            "another node needs the anchored patch as it is, so write it out in place of this alias; then {advice}"
        );
        Finding {
            origin: alias,
            ..finding
        }
        .related(self.edit.kind.origin, "the anchored patch")
        .help(help)
    }

    /// Whether another ignored patch has a different value for the same setting.
    fn conflicts_with_ignored_patch(self, lost: &[&Setting]) -> bool {
        let is_for_cluster = self
            .edit
            .target()
            .is_some_and(|target| !target.is_registration());
        let nodes = self
            .subject
            .nodes()
            .iter()
            .filter(|node| is_for_cluster || std::ptr::eq(*node, self.node));
        let own = nodes.flat_map(|node| {
            node.node.edits().map(move |edit| PatchOnNode {
                node,
                edit,
                is_top_level: false,
                ..self
            })
        });
        let mut candidates = Vec::new();
        if self.is_top_level {
            let top_level = self.subject.config().edits().take(limits::DIAGNOSTICS);
            candidates.extend(top_level.map(|edit| PatchOnNode { edit, ..self }));
        }
        candidates.extend(own.take(limits::DIAGNOSTICS - candidates.len()));
        let others = candidates.into_iter().filter(|other| {
            other.edit.target() == self.edit.target() && other.why_ignored().is_some()
        });
        let differs = |one: &Setting, other: &Setting| {
            one.path == other.path && one.member == other.member && one.value != other.value
        };
        others.flat_map(|other| other.edit.settings()).any(|other| {
            lost.iter()
                .take(limits::DIAGNOSTICS)
                .any(|one| differs(one, &other))
        })
    }

    /// Whether a patch that works has another value for the same setting. One of the two would override the other.
    fn conflicts_with_effective_patch(self, lost: &[&Setting]) -> bool {
        let (config, Some(first)) = (self.subject.config(), self.subject.effect.first()) else {
            return false;
        };
        let (document, node) = match Destination::on_node(self.edit, self.node.reads) {
            Some(Destination::Here(document)) => (document, self.node),
            Some(Destination::TopLevel(document)) => (document, first),
            _ => return false,
        };
        let is_effective = |edit: &&Edit| {
            edit.matches(
                document,
                edit.tried_on(node.release.api(), config.any_current_api),
            )
        };
        // The patches of `fastStart` come first, and are meant to be overridden.
        let effective = config
            .edits_for(node.node)
            .skip(config.tunings().count())
            .take(limits::DIAGNOSTICS)
            .filter(is_effective);
        let overrides = |other: &Setting, one: &Setting| {
            let removes_its_map =
                other.value.is_none() && one.path.starts_with(&format!("{}.", other.path));
            removes_its_map
                || (one.path == other.path
                    && one.member == other.member
                    && one.value != other.value)
        };
        effective.flat_map(Edit::settings).any(|other| {
            lost.iter()
                .take(limits::DIAGNOSTICS)
                .any(|one| overrides(&other, one))
        })
    }

    /// Returns what would go wrong once the patch takes effect.
    fn caveat(self) -> Option<String> {
        let Action::Merge(body) = &self.edit.action else {
            return Some(
                "then check again, since kind fails on an operation whose path is missing".into(),
            );
        };
        let mut body = body.clone();
        arguments::normalize(&mut body);
        let error = Component::ALL.into_iter().find_map(|component| {
            let mut arguments = body
                .at(component.args_path())?
                .entries()
                .take(limits::DIAGNOSTICS);
            arguments.find_map(|(name, value)| {
                Some((
                    name,
                    fatal_error(component, name, value, self.node.release.kubeadm())?,
                ))
            })
        });
        error.map(|(name, error)| {
            format!(
                "{} would then stop the cluster, so {}",
                quoted(name),
                error.help_text()
            )
        })
    }

    fn make_effective(self, code: Code) -> Fix {
        let (typed, kinds) = (self.edit.kind.as_str(), Document::ALL.map(Document::kind));
        let write = |document: Document| Fix::Write {
            key: "kind",
            from: typed.into(),
            to: document.kind().into(),
        };
        match (code, Destination::on_node(self.edit, self.node.reads)) {
            (
                Code::InitPatchOnJoiningNode | Code::JoinPatchOnFirstNode,
                Some(Destination::Here(kind)),
            ) => write(kind),
            (Code::ClusterPatchOnJoiningNode, Some(Destination::TopLevel(_))) => Fix::Lift,
            (Code::ClusterPatchOnJoiningNode, _) if self.subject.is_topology() => {
                "use this pool's `kubelet.config`".into()
            }
            (Code::ClusterPatchOnJoiningNode, _) => FOR_ALL_OR_ONE.into(),
            (Code::PatchMatchesNothing, meant) if self.edit.target().is_none() => {
                match (Fix::of_typo(typed, kinds), meant) {
                    (Some(Fix::Respell { to, .. }), Some(Destination::Here(kind)))
                        if to != kind.kind() && !self.is_top_level =>
                    {
                        write(kind)
                    }
                    (Some(fix), _) => fix,
                    (None, _) => {
                        format!("write one of these as its `kind`: {}", kinds.join(", ")).into()
                    }
                }
            }
            (Code::PatchMatchesNothing, _)
                if self.edit.target() == Some(Document::KubeProxy)
                    && self.subject.effect.kube_proxy.is_null() =>
            {
                "remove it, or choose another `kubeProxyMode`".into()
            }
            _ => self.unpin(),
        }
    }

    /// Returns the fix that frees a patch from its API version.
    pub(super) fn unpin(self) -> Fix {
        let Action::Merge(body) = &self.edit.action else {
            let settings = self.edit.settings();
            return if settings.iter().any(|setting| setting.argument().is_some()) {
                "say all this in a merge patch with no `apiVersion`, with the arguments as a map"
                    .into()
            } else {
                "remove `group` and `version`, so that it matches any version".into()
            };
        };
        let has_argument_list = Component::ALL
            .iter()
            .filter_map(|component| body.at(component.args_path()))
            .any(|arguments| arguments.as_list().is_some());
        if has_argument_list {
            let help = "remove the `apiVersion` line and write the arguments as a map, which works on every release";
            return help.into();
        }
        Fix::Unpin(
            self.edit
                .api_version
                .as_ref()
                .unwrap_or(&self.edit.kind)
                .origin,
        )
    }

    /// Returns a fix that moves the patch's labels, or `None` if they can stay because they would
    /// discard no others.
    fn move_labels(self, lost: &[&Setting]) -> Option<Fix> {
        let argument = lost.first()?.origin;
        let pairs = lost
            .iter()
            .filter_map(|setting| setting.value.as_deref())
            .flat_map(label_pairs);
        let labels: Vec<(String, String)> = pairs
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        let (is_pool, kind) = (self.subject.is_topology(), self.node.reads.kind());
        if let Some((reserved, _)) = labels
            .iter()
            .find(|(key, _)| !is_pool && !label::kubelet_may_set(key))
        {
            return Some(format!(
                "set {} with `kubectl label` once the cluster is up, since a kubelet exits on it; other labels go under `labels:`",
                quoted(reserved)
            ).into());
        }
        let patched = self
            .node
            .kubelet_arg(NODE_LABELS)
            .map(|flag| flag.origin)
            .filter(|origin| origin.is_stated() && !origin.is_derived());
        match patched {
            Some(into) if !is_pool => Some(Fix::JoinLabels {
                argument,
                labels,
                into,
                kind,
            }),
            _ if self.is_top_level && !is_pool => {
                let any_labelled = self
                    .subject
                    .nodes()
                    .iter()
                    .any(|node| !node.node.labels.is_empty());
                if !any_labelled {
                    return None;
                }
                Some("put the labels under each node's `labels:`".into())
            }
            _ if is_pool || !self.node.node.labels.is_empty() => Some(Fix::MoveLabels {
                argument,
                labels,
                is_pool,
                kind,
            }),
            _ => None,
        }
    }
}
