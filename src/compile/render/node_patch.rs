//! Each node's patch alone, for those who run kubeadm themselves.

use crate::base::k8s::{KubeadmApi, Milestone};
use crate::kind::{EffectiveConfig, defaults};
use crate::kubeadm;
use crate::kubeadm::arguments;

/// What a topology changes in one node's `InitConfiguration` or `JoinConfiguration`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodePatch {
    /// The name of the Node object.
    pub node: String,
    /// The name of its container.
    pub container: String,
    /// One YAML document.
    pub yaml: String,
}

/// Returns each node's patch. Without `api`, it has the newest shape that the node's kubeadm reads.
pub(crate) fn node_patches(
    effect: &EffectiveConfig<'_>,
    api: Option<KubeadmApi>,
) -> Vec<NodePatch> {
    let patches = effect.nodes.iter().map(|node| {
        let newest = if node.release.kubernetes.has(Milestone::ReadsV1beta4) {
            KubeadmApi::V1beta4
        } else {
            node.release.api()
        };
        let api = api.unwrap_or(newest);
        let base = defaults::registration(
            effect.config,
            node.node,
            &node.container,
            node.reads,
            node.release,
        );
        let mut body = base.difference(&node.registration);
        arguments::reshape(&mut body, api);
        NodePatch {
            node: node.name.value.clone(),
            container: node.container.clone(),
            yaml: kubeadm::patch_text(node.reads, Some(api), &body),
        }
    });
    patches.collect()
}
