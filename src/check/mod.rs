//! The rules, a file for each family. They judge compiled topologies and hand-written configs alike.

mod addresses;
mod apis;
mod arguments;
pub(crate) mod blame;
mod characters;
mod containerd;
mod deferred;
mod fields;
mod files;
mod gates;
mod images;
mod kubelet;
mod labels;
mod mounts;
mod names;
mod networking;
mod nodes;
mod overridden;
mod overwrites;
mod placement;
mod ports;
mod resources;
mod taints;
mod values;
mod versions;
mod volumes;

pub(crate) use names::{check_cluster_name, unusable_cluster_name};
pub(crate) use placement::Destination;
pub(crate) use resources::past_the_engine;

use crate::base::diagnostic::Findings;
use crate::kind::{Config, EffectiveConfig, EffectiveNode};
use crate::kubeadm::DesiredNode;
use crate::topology::layout::{NodePool, Paths};

const RULES: &[fn(&Subject<'_>, &mut Findings)] = &[
    addresses::check,
    apis::check,
    arguments::check,
    characters::check,
    containerd::check,
    deferred::check,
    fields::check,
    files::check,
    gates::check,
    images::check,
    kubelet::check,
    labels::check,
    mounts::check,
    names::check,
    networking::check,
    nodes::check,
    overridden::check,
    overwrites::check,
    placement::check,
    ports::check,
    resources::check,
    taints::check,
    // After `arguments` and `fields`, whose findings it does not repeat.
    values::check,
    versions::check,
    volumes::check,
];

pub(crate) struct Subject<'a> {
    pub effect: &'a EffectiveConfig<'a>,
    /// Empty for a hand-written config.
    pub intents: &'a [DesiredNode],
    pub simulated: &'a [NodePool],
    pub paths: &'a Paths<'a>,
}

impl<'a> Subject<'a> {
    fn config(&self) -> &'a Config {
        self.effect.config
    }

    fn nodes(&self) -> &'a [EffectiveNode<'a>] {
        &self.effect.nodes
    }

    /// Cures are worded for the sort of file that the user has.
    fn is_topology(&self) -> bool {
        !self.intents.is_empty()
    }

    /// The nodes whose registration may hold something that was not checked as it was read.
    fn hand_patched_nodes(&self) -> impl Iterator<Item = &'a EffectiveNode<'a>> {
        let all = self.config().edits().any(|edit| {
            !edit.generated
                && edit
                    .target()
                    .is_some_and(crate::base::k8s::Document::is_registration)
        });
        self.nodes().iter().filter(move |node| {
            all || !node.node.labels.is_empty() || node.node.edits().any(|edit| !edit.generated)
        })
    }
}

pub(crate) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for rule in RULES {
        rule(subject, findings);
    }
}
