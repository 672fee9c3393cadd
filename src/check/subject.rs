//! Defines what the rules look at.

use crate::kind::{Config, EffectiveConfig, EffectiveNode};
use crate::kubeadm::DesiredNode;
use crate::topology::layout::{Layout, NodePool, Paths};

/// A kind config to check, with the topology that it was compiled from if there is one.
pub(crate) struct Subject<'a> {
    pub kubeadm: &'a super::kubeadm::Subject<'a>,
    pub effect: &'a EffectiveConfig<'a>,
    /// The desired state of each node. It is empty for a hand-written config.
    pub intents: &'a [DesiredNode],
    /// The topology's layout, or `None` for a hand-written config.
    pub layout: Option<&'a Layout>,
    pub paths: &'a Paths<'a>,
}

impl<'a> Subject<'a> {
    pub(super) fn config(&self) -> &'a Config {
        self.effect.config
    }

    pub(super) fn nodes(&self) -> &'a [EffectiveNode<'a>] {
        &self.effect.nodes
    }

    pub(super) fn simulated_pools(&self) -> &'a [NodePool] {
        self.kubeadm.simulated_pools()
    }

    /// Whether the user wrote a topology and not a kind config. Help texts differ between the two.
    pub(super) fn is_topology(&self) -> bool {
        self.kubeadm.is_topology()
    }

    /// Returns the nodes whose registration may hold something that was not checked as it was read.
    pub(super) fn hand_patched_nodes(&self) -> impl Iterator<Item = &'a EffectiveNode<'a>> {
        let nodes = self.nodes().iter().zip(&self.kubeadm.config.nodes);
        nodes
            .filter(|(_, kubeadm)| kubeadm.is_hand_patched)
            .map(|(node, _)| node)
    }
}
