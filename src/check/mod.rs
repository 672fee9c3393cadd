//! Holds the rules, in a file for each family. They check compiled topologies and hand-written kind
//! configs alike. Those in `kubeadm` know nothing of kind's config, and the others need it.

mod addresses;
pub(crate) mod blame;
mod containerd;
mod deferred;
mod engine;
mod ignored;
mod images;
pub(crate) mod kubeadm;
mod kubelet;
mod labels;
mod names;
mod overwrites;
mod path_types;
mod placement;
mod ports;
mod resources;
mod subject;
mod taints;
mod versions;

pub(crate) use engine::{EngineUse, check_shared_engine};
pub(crate) use names::{check_cluster_name, unusable_cluster_name};
pub(crate) use placement::Destination;
pub(crate) use resources::check_capacity;
pub(crate) use subject::Subject;

use crate::base::diagnostic::Findings;

const RULES: &[fn(&Subject<'_>, &mut Findings)] = &[
    addresses::check,
    containerd::check,
    deferred::check,
    engine::check,
    ignored::check,
    images::check,
    kubelet::check,
    labels::check,
    names::check,
    overwrites::check,
    path_types::check,
    placement::check,
    ports::check,
    resources::check,
    taints::check,
    versions::check,
];

pub(crate) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    kubeadm::check(subject.kubeadm, findings);
    for rule in RULES {
        rule(subject, findings);
    }
}
