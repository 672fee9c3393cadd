//! Advice that is right for this file: it must not revive a patch in a way that breaks something else.

use std::collections::HashSet;

use super::Case;
use crate::{
    diagnostic::{Code, Finding, Statement, did_you_mean, quoted},
    k8s::{Component, Document, NODE_LABELS, label},
    kind::{Action, Setting, arguments},
    limits,
    lint::arguments::fatal_fault,
};

const FOR_ALL_OR_ONE: &str = "for every node, move it to the top level; for this node alone, use `kubeletExtraArgs` in a JoinConfiguration patch";

impl Case<'_> {
    pub(super) fn cure(self, code: Code, lost: &[&Setting]) -> String {
        let (labels, others): (Vec<&Setting>, Vec<&Setting>) =
            lost.iter().partition(|setting| setting.is_argument(NODE_LABELS));
        let for_labels = (!labels.is_empty()).then(|| self.move_labels(&labels, code));
        let mut steps = Vec::new();
        if !others.is_empty() || labels.is_empty() {
            steps.push(self.revive(code));
            if code != Code::PatchApiVersion && code != Code::PatchMatchesNothing && !self.matches_api() {
                steps.push(self.unpin());
            }
            if self.subject.config().is_single_node()
                && others.iter().any(|setting| setting.path == "nodeRegistration.taints")
            {
                steps.push("keep kubeadm's own taints in the list, or kind fails on a lone node".into());
            }
        }
        steps.extend(for_labels);
        steps.extend(self.caveat());
        steps.join("; ")
    }

    /// An anchored patch may work on one node and not on another, and then its text must stay.
    pub(super) fn for_shared_text(self, finding: Finding, readers: &HashSet<(Statement, Document)>) -> Finding {
        let works_on = match finding.code {
            Code::InitPatchOnJoiningNode | Code::ClusterPatchOnJoiningNode => Document::Init,
            Code::JoinPatchOnFirstNode => Document::Join,
            _ => return finding,
        };
        if !readers.contains(&(self.edit.text.statement(), works_on)) {
            return finding;
        }
        let cure = &finding.help;
        let Some(alias) = self.edit.text.alias() else {
            let help = format!("an alias needs this patch as it is, so first write it out there; then, here, {cure}");
            return finding.help(help);
        };
        let help = format!(
            "another node needs the anchored patch as it is, so write it out in place of this alias; then {cure}"
        );
        Finding { origin: alias, ..finding }.related(self.edit.kind.origin, "the anchored patch").help(help)
    }

    /// What would go wrong once the patch works.
    fn caveat(self) -> Option<String> {
        let Action::Merge(body) = &self.edit.action else {
            return Some("then check again, since kind fails on an operation whose path is missing".into());
        };
        let mut body = body.clone();
        arguments::normalize(&mut body);
        let fault = Component::ALL.into_iter().find_map(|component| {
            let mut arguments = body.at(component.args_path())?.entries().take(limits::DIAGNOSTICS);
            arguments.find_map(|(name, value)| Some((name, fatal_fault(component, name, value, self.node.release)?)))
        });
        fault.map(|(name, fault)| format!("{} would then stop the cluster, so {}", quoted(name), fault.help))
    }

    fn revive(self, code: Code) -> String {
        match (code, self.edit.target()) {
            (Code::InitPatchOnJoiningNode | Code::JoinPatchOnFirstNode, _) => {
                format!("write `kind: {}`", self.node.reads.kind())
            }
            (Code::ClusterPatchOnJoiningNode, Some(Document::Kubelet)) if self.subject.is_topology() => {
                "use this pool's `kubelet.config`".into()
            }
            (Code::ClusterPatchOnJoiningNode, Some(Document::Kubelet)) => FOR_ALL_OR_ONE.into(),
            (Code::ClusterPatchOnJoiningNode, _) => "move it to the top level of the file".into(),
            (Code::PatchMatchesNothing, None) => {
                let kinds = Document::ALL.map(Document::kind);
                did_you_mean(&self.edit.kind, kinds)
                    .unwrap_or_else(|| format!("write one of these as its `kind`: {}", kinds.join(", ")))
            }
            (Code::PatchMatchesNothing, Some(Document::KubeProxy)) if self.subject.effect.kube_proxy.is_null() => {
                "remove it, or choose another `kubeProxyMode`".into()
            }
            _ => self.unpin(),
        }
    }

    pub(super) fn unpin(self) -> String {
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
            _ => "remove the `apiVersion` line, so that it matches any version".into(),
        }
    }

    fn move_labels(self, labels: &[&Setting], code: Code) -> String {
        let mut keys = labels.iter().filter_map(|setting| setting.member.as_deref());
        let them = if labels.len() == 1 { "the label" } else { "the labels" };
        let reads = self.node.reads.kind();
        let is_patched = self.siblings().any(|edit| {
            !std::ptr::eq(edit, self.edit)
                && edit.matches(self.node.reads, self.node.release.api())
                && edit.settings().iter().any(|setting| setting.is_argument(NODE_LABELS))
        });
        if self.subject.is_topology() {
            format!("put {them} under the pool's `labels:`")
        } else if let Some(reserved) = keys.find(|key| !label::kubelet_may_set(key)) {
            format!(
                "set {} with `kubectl label` once the cluster is up, since a kubelet exits on it; other labels go under `labels:`",
                quoted(reserved)
            )
        } else if is_patched {
            format!("add {them} to `node-labels` in the {reads} patch that this node reads")
        } else if self.is_top_level {
            format!("put {them} under each node's `labels:`")
        } else if self.node.node.labels.is_empty() {
            format!("put {them} under this node's `labels:`, which works on any node")
        } else {
            let patch = if code == Code::PatchApiVersion {
                "a working patch".into()
            } else {
                format!("a {reads} patch").replace("a Init", "an Init")
            };
            format!("put {them} under this node's `labels:`; {patch} would discard the labels already there")
        }
    }
}
