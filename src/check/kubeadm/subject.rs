//! Defines what the rules on kubeadm's configuration look at.

use crate::base::options::OutputFormat;
use crate::kubeadm::{KubeadmConfig, KubeadmNode};
use crate::topology::layout::{Layout, NodePool, Paths};

pub(crate) struct Subject<'a> {
    pub config: &'a KubeadmConfig<'a>,
    /// The program that will start the nodes.
    pub format: OutputFormat,
    /// Whether containerd's config is rewritten in each node.
    pub patches_containerd: bool,
    /// The topology's layout, or `None` for a hand-written config.
    pub layout: Option<&'a Layout>,
    pub paths: &'a Paths<'a>,
}

impl<'a> Subject<'a> {
    pub(super) fn nodes(&self) -> &'a [KubeadmNode<'a>] {
        &self.config.nodes
    }

    pub(super) fn hand_patched_nodes(&self) -> impl Iterator<Item = &'a KubeadmNode<'a>> {
        self.nodes().iter().filter(|node| node.is_hand_patched)
    }

    pub(in crate::check) fn simulated_pools(&self) -> &'a [NodePool] {
        match self.layout {
            Some(layout) if self.format == OutputFormat::Kind => layout.simulated_pools(),
            _ => &[],
        }
    }

    /// Whether the user wrote a topology and not a kind config. Help texts differ between the two.
    pub(in crate::check) fn is_topology(&self) -> bool {
        self.layout.is_some()
    }
}
