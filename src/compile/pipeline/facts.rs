//! What the nodes get, as lines of text, so that `--fix` can compare a file before and after an edit.

use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::{Document, NODE_LABELS};
use crate::kind::{EffectiveConfig, settings};

/// Lists each label, taint and explicit setting of each node. `cluster` is its key in `clusters`, if it has one.
pub(super) fn of(effect: &EffectiveConfig<'_>, cluster: &str) -> Vec<Traced<String>> {
    let mut all = Vec::new();
    for (index, node) in effect.nodes.iter().enumerate() {
        let mut add = |fact: String, origin| {
            all.push(Traced::new(format!("{cluster} {index} {fact}"), origin));
        };
        for (key, value) in &node.labels {
            add(format!("{key}={value}"), Origin::DEFAULT);
        }
        for taint in &node.taints {
            add(taint.to_string(), Origin::DEFAULT);
        }

        let mut documents = Vec::new();
        if index == 0 {
            for shared in [Document::Cluster, Document::Kubelet, Document::KubeProxy] {
                documents.push(effect.document(shared, node));
            }
        }
        documents.push(effect.document(node.reads, node));
        documents.extend(node.node.kubelet_patch.as_deref());
        for setting in documents.into_iter().flat_map(settings) {
            if setting.origin.is_stated() && !setting.is_argument(NODE_LABELS) {
                add(
                    format!("{} {:?}", setting.path, setting.value),
                    setting.origin,
                );
            }
        }
    }
    all
}
