//! Returns a cluster to its baseline by writing the difference straight into etcd.
//!
//! That bypasses finalizers, webhooks and grace periods. Revisions only go forward, so controllers see ordinary
//! events. They also react while we write, so the cluster is read again until a pass finds nothing to do.

mod baseline;
mod changes;
mod crashes;
mod encoding;
mod fields;
mod nodes;
mod object;
mod resized;
mod restore;
mod save;
mod snapshot;
mod stalled;
mod target;
#[cfg(test)]
mod tests;
mod undone;
mod workloads;
mod write;

pub(super) use self::resized::take_over_nodes;
pub(super) use self::restore::{ReadAhead, Reset};
pub(super) use self::save::{save, save_again, save_changed, save_new, save_unfinished};
