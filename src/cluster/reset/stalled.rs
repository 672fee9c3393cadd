//! Gets a controller going again that does not create its workload's missing pods.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::object::Object;
use crate::cluster::clients::etcd::{Condition, Write};

/// How long a controller that creates all its pods at once may create none.
const PATIENCE: Duration = Duration::from_secs(2);

/// The workloads that lack pods, by their keys.
#[derive(Default)]
pub(super) struct Stalled(BTreeMap<String, Progress>);

struct Progress {
    pods: u32,
    since: Instant,
    was_deleted: bool,
}

impl Stalled {
    /// Returns the write for a workload that has only so many pods.
    ///
    /// A controller that was refused, as by a test's webhook, backs off for minutes unless its object is written. One
    /// that was refused by a terminating namespace waits five minutes for the pods that it asked for, unless its
    /// object is deleted. The next pass then restores that.
    pub fn prod(&mut self, key: &str, workload: &Object, pods: u32, now: Instant) -> Write {
        let progress = self.0.entry(key.into()).or_insert(Progress {
            pods,
            since: now,
            was_deleted: false,
        });
        if progress.pods != pods {
            (progress.pods, progress.since) = (pods, now);
        }
        // A StatefulSet creates one pod at a time, and does not count what it has asked for.
        if !workload.is("StatefulSet") && !progress.was_deleted && now - progress.since >= PATIENCE
        {
            progress.was_deleted = true;
            return Write::Delete(key.into());
        }
        Write::Put {
            key: key.into(),
            value: workload.value.clone(),
            condition: Condition::ChangedIn(workload.revisions.mod_revision.clone()),
        }
    }
}
