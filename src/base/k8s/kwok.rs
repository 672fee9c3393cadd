//! How KWOK knows its nodes, and what those need of a cluster.

use super::{Taint, TaintEffect};

pub(crate) const IMAGE: &str = "registry.k8s.io/kwok/kwok:v0.7.0";
/// Both the annotation that KWOK selects by, and the taint.
pub(crate) const MARK: (&str, &str) = ("kwok.x-k8s.io/node", "fake");
/// What KWOK's own examples select by.
pub(crate) const TYPE_LABEL: (&str, &str) = ("type", "kwok");
/// What our node affinities keep off, since a pool may state its own `type`.
pub(crate) const LABEL: &str = "kind-config/simulated";
/// The annotation by which a Node is known to be ours.
pub(crate) const MADE: &str = "kind-config/made";

pub(crate) fn taint() -> Taint {
    Taint {
        key: MARK.0.into(),
        value: MARK.1.into(),
        effect: TaintEffect::NoSchedule,
    }
}

/// KWOK renews a lease four times in its length. After a restart it waits for the lease to end, which
/// should be before the controller manager gives the node up.
pub(crate) fn lease_seconds(grace_seconds: u64) -> u64 {
    const USUAL: u64 = 40;
    (grace_seconds / 5 * 4).max(USUAL).min(grace_seconds).max(1)
}
