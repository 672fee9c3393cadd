//! The labels, taint and lease of the nodes that KWOK simulates.

use super::{Taint, TaintEffect};

pub(crate) const IMAGE: &str = "registry.k8s.io/kwok/kwok:v0.7.0";
/// The key and value of both the annotation that KWOK selects by and the taint.
pub(crate) const MARK: (&str, &str) = ("kwok.x-k8s.io/node", "fake");
/// The label that KWOK's own examples select by.
pub(crate) const TYPE_LABEL: (&str, &str) = ("type", "kwok");
/// The label that our node affinities avoid. They cannot use `type`, since a pool may set its own.
pub(crate) const LABEL: &str = "kind-config/simulated";
/// The annotation that marks a Node as created by kind-config.
pub(crate) const MADE: &str = "kind-config/made";

pub(crate) fn taint() -> Taint {
    Taint {
        key: MARK.0.into(),
        value: MARK.1.into(),
        effect: TaintEffect::NoSchedule,
    }
}

/// Returns the lease duration for a grace period. KWOK renews a lease four times per duration.
/// After a restart it waits for the lease to expire, which must happen within the grace period.
pub(crate) fn lease_seconds(grace_seconds: u64) -> u64 {
    const USUAL: u64 = 40;
    (grace_seconds / 5 * 4).max(USUAL).min(grace_seconds).max(1)
}
