//! Rewrites a config's patches so that each does what its author meant.

use std::rc::Rc;

use crate::base::diagnostic::{Code, Finding, Traced};
use crate::base::k8s::{Component, Document, Milestone, NODE_LABELS, key_of, parts};
use crate::base::yaml::Value;
use crate::check::Destination;
use crate::kind::{Action, Config, ConfigNode, Edit, Patch, Release, Written};
use crate::kubeadm::arguments;

/// Retargets each edit at the document that is really read, for any API version, and makes its
/// lists add to earlier ones.
pub(super) fn repair(config: &mut Config) {
    let phases = config.phases();
    let releases: Vec<Release> = config
        .nodes
        .iter()
        .map(|node| Release::of(config, node))
        .collect();
    let Some(first_release) = releases.get(phases.init).copied() else {
        return;
    };
    let is_single_node = config.is_single_node();
    let has_init = config
        .edits()
        .any(|edit| edit.target() == Some(Document::Init));
    let mut top_level = Scope::new(first_release);
    for edit in config.edits() {
        top_level.add(
            edit,
            Destination::at_top_level(edit, is_single_node && !has_init),
        );
    }

    for (index, (node, release)) in config.nodes.iter_mut().zip(releases).enumerate() {
        let reads = phases.document(index);
        let mut own = Scope::new(release);
        let mut kubelet = Value::default();
        for edit in node.edits() {
            match (Destination::on_node(edit, reads), &edit.action) {
                (Some(Destination::Here(target)), _) => own.add(edit, Some(target)),
                (Some(Destination::TopLevel(target)), _) => top_level.revive(edit, target),
                (Some(Destination::OwnKubelet), Action::Merge(body))
                    if release.kubernetes.has(Milestone::PatchesOneKubelet) =>
                {
                    kubelet.merge_patch(body);
                }
                (Some(Destination::OwnKubelet), _) => own.add(edit, Some(Document::Kubelet)),
                (None, _) => own.add(edit, None),
            }
        }
        for edit in &mut own.revived {
            yield_to_labels(edit, node);
        }
        node.patches = own.into_patches();
        node.kubelet_patch = if kubelet.is_null() {
            None
        } else {
            Some(Rc::new(kubelet))
        };
    }
    config.patches = top_level.into_patches();
    config.any_current_api = true;
}

/// Drops from a revived patch the labels that the node's `labels:` set, since those work today.
fn yield_to_labels(edit: &mut Edit, node: &ConfigNode) {
    let Action::Add(body) = &mut edit.action else {
        return;
    };
    arguments::normalize(body);
    if let Some(flag) = body.at_mut(&Component::Kubelet.arg_path(NODE_LABELS)) {
        let kept = parts(flag.as_str().unwrap_or_default())
            .filter(|label| !node.labels.contains_key(key_of(label)));
        *flag = Value::text(kept.collect::<Vec<_>>().join(","), flag.origin);
    }
}

/// Whether a topology keeps a setting that the repaired config still loses.
pub(super) fn is_kept_anyway(finding: &Finding) -> bool {
    // A topology sets the label that kind removes from a single node as a deferred change.
    finding.code == Code::LabelsOverwritten
}

/// The edits of the top level or of one node.
struct Scope {
    release: Release,
    /// The edits that did nothing before. They come first, so that an edit that works today wins.
    revived: Vec<Edit>,
    live: Vec<Edit>,
}

impl Scope {
    fn new(release: Release) -> Self {
        Self {
            release,
            revived: Vec::new(),
            live: Vec::new(),
        }
    }

    fn add(&mut self, edit: &Edit, target: Option<Document>) {
        match target {
            Some(target) if edit.matches(target, self.release.api()) => {
                self.live.push(retargeted(edit, target));
            }
            Some(target) => self.revive(edit, target),
            None => self.live.push(edit.clone()),
        }
    }

    fn revive(&mut self, edit: &Edit, target: Document) {
        // Operations may count on what the merge patches before them set.
        if edit.is_json() {
            self.live.push(retargeted(edit, target));
        } else {
            self.revived.push(retargeted(edit, target));
        }
    }

    fn into_patches(self) -> Vec<Rc<Patch>> {
        vec![Rc::new(Patch {
            written: Written::Generated,
            edits: [self.revived, self.live].concat(),
        })]
    }
}

fn retargeted(edit: &Edit, target: Document) -> Edit {
    let action = match &edit.action {
        Action::Merge(body) => Action::Add(body.clone()),
        other => other.clone(),
    };
    Edit {
        kind: Traced::new(target.kind().into(), edit.kind.origin),
        api_version: None,
        action,
        text: edit.text,
        generated: false,
    }
}
