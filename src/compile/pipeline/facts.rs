//! What the nodes get, as lines of text, so that `--fix` can compare a file before and after an edit.

use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::NODE_LABELS;
use crate::kind::settings;
use crate::kubeadm::KubeadmConfig;

/// Lists each label, taint and explicit setting of each node. `cluster` is its key in `clusters`, if it has one.
pub(super) fn of(config: &KubeadmConfig<'_>, cluster: &str) -> Vec<Traced<String>> {
    let mut all = Vec::new();
    for (index, node) in config.nodes.iter().enumerate() {
        let mut add = |fact: String, origin| {
            all.push(Traced::new(format!("{cluster} {index} {fact}"), origin));
        };
        for (key, value) in node.labels {
            add(format!("{key}={value}"), Origin::DEFAULT);
        }
        for taint in node.taints {
            add(taint.to_string(), Origin::DEFAULT);
        }

        let mut documents = Vec::new();
        if index == 0 {
            documents.extend(config.shared_documents().map(|(_, shared)| shared));
        }
        documents.push(node.registration);
        documents.extend(node.kubelet_patch.map(|patch| &**patch));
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
