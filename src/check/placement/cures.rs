//! Advice that is right for this file: it must not revive a patch in a way that breaks something else.

use std::collections::HashSet;

use super::{Case, Destination};
use crate::base::diagnostic::{Code, Finding, Fix, Statement, quoted};
use crate::base::k8s::flag_line::label_pairs;
use crate::base::k8s::{Component, Document, NODE_LABELS, label};
use crate::base::limits;
use crate::check::arguments::fatal_fault;
use crate::kind::{Action, Edit, Setting, arguments};

const FOR_ALL_OR_ONE: &str = "for every node, move it to the top level; for this node alone, use `kubeletExtraArgs` in a JoinConfiguration patch";

impl Case<'_> {
    pub(super) fn cure(self, code: Code, lost: &[&Setting]) -> Vec<Fix> {
        let (labels, others): (Vec<&Setting>, Vec<&Setting>) = lost
            .iter()
            .partition(|setting| setting.is_argument(NODE_LABELS));
        let for_labels = self.move_labels(&labels);
        let mut steps = Vec::new();
        if !others.is_empty() || for_labels.is_none() {
            steps.push(self.revive(code));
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
        if self.has_a_rival(lost) || self.has_a_live_rival(&others) {
            steps.push("first choose between its value and another patch's".into());
        }
        steps
    }

    /// An anchored patch may work on one node and not on another, and then its text must stay.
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
        let cure = finding.help_text();
        let Some(alias) = self.edit.text.alias() else {
            let help = format!(
                "an alias needs this patch as it is, so first write it out there; then, here, {cure}"
            );
            return finding.help(help);
        };
        let help = format!(
            "another node needs the anchored patch as it is, so write it out in place of this alias; then {cure}"
        );
        Finding {
            origin: alias,
            ..finding
        }
        .related(self.edit.kind.origin, "the anchored patch")
        .help(help)
    }

    /// Whether a patch that does nothing either has another value for the same setting.
    fn has_a_rival(self, lost: &[&Setting]) -> bool {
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
            node.node.edits().map(move |edit| Case {
                node,
                edit,
                is_top_level: false,
                ..self
            })
        });
        let top_level = self
            .subject
            .config()
            .edits()
            .filter(|_| self.is_top_level)
            .map(|edit| Case { edit, ..self });
        let others = top_level
            .chain(own)
            .take(limits::DIAGNOSTICS)
            .filter(|other| {
                other.edit.target() == self.edit.target() && other.why_dead().is_some()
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
    fn has_a_live_rival(self, lost: &[&Setting]) -> bool {
        let (config, Some(first)) = (self.subject.config(), self.subject.effect.first()) else {
            return false;
        };
        let (document, node) = match Destination::on_node(self.edit, self.node.reads) {
            Some(Destination::Here(document)) => (document, self.node),
            Some(Destination::TopLevel(document)) => (document, first),
            _ => return false,
        };
        let is_live = |edit: &&Edit| {
            edit.matches(
                document,
                edit.tried_on(node.release.api(), config.any_current_api),
            )
        };
        // Tunings come first, and are there to be replaced.
        let live = config
            .edits_for(node.node)
            .skip(config.tunings().count())
            .take(limits::DIAGNOSTICS)
            .filter(is_live);
        let overrides = |other: &Setting, one: &Setting| {
            let removes_its_map =
                other.value.is_none() && one.path.starts_with(&format!("{}.", other.path));
            removes_its_map
                || (one.path == other.path
                    && one.member == other.member
                    && one.value != other.value)
        };
        live.flat_map(Edit::settings).any(|other| {
            lost.iter()
                .take(limits::DIAGNOSTICS)
                .any(|one| overrides(&other, one))
        })
    }

    /// What would go wrong once the patch works.
    fn caveat(self) -> Option<String> {
        let Action::Merge(body) = &self.edit.action else {
            return Some(
                "then check again, since kind fails on an operation whose path is missing".into(),
            );
        };
        let mut body = body.clone();
        arguments::normalize(&mut body);
        let fault = Component::ALL.into_iter().find_map(|component| {
            let mut arguments = body
                .at(component.args_path())?
                .entries()
                .take(limits::DIAGNOSTICS);
            arguments.find_map(|(name, value)| {
                Some((
                    name,
                    fatal_fault(component, name, value, self.node.release)?,
                ))
            })
        });
        fault.map(|(name, fault)| {
            format!(
                "{} would then stop the cluster, so {}",
                quoted(name),
                fault.help_text()
            )
        })
    }

    fn revive(self, code: Code) -> Fix {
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
                match (Fix::of_slip(typed, kinds), meant) {
                    (Some(Fix::Respell { to, .. }), Some(Destination::Here(kind)))
                        if to != kind.kind() && !self.is_top_level =>
                    {
                        write(kind)
                    }
                    (Some(cure), _) => cure,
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

    pub(super) fn unpin(self) -> Fix {
        match &self.edit.action {
            Action::Operations(_) if self.edit.settings().iter().any(|setting| setting.argument().is_some()) => {
                "say all this in a merge patch with no `apiVersion`, with the arguments as a map".into()
            }
            Action::Operations(_) => "remove `group` and `version`, so that it matches any version".into(),
            Action::Merge(body)
                if Component::ALL.iter().any(|component| {
                    body.at(component.args_path()).is_some_and(|arguments| arguments.as_list().is_some())
                }) =>
            {
                "remove the `apiVersion` line and write the arguments as a map, which works on every release".into()
            }
            _ => Fix::Unpin(self.edit.api_version.as_ref().unwrap_or(&self.edit.kind).origin),
        }
    }

    /// `None` if the labels can stay in the patch, since it would discard no others.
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
                any_labelled.then(|| "put the labels under each node's `labels:`".into())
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
