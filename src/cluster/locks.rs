//! The locks by which commands keep out of each other's way. No cluster's name starts with `_`.

use std::time::Duration;

use super::clients::kind::NETWORK_VARIABLES;
use super::progress::Progress;
use super::retry::{RetryPolicy, StepError};
use crate::base::error::Error;
use crate::base::fingerprint::fingerprint;
use crate::cluster::system::{Executor, Lock, System};
use crate::compile::plan::Plan;

/// The variable that tells a `run` step's programs which clusters' locks their caller holds, with commas between.
pub(super) const HELD_VARIABLE: &str = "KIND_CONFIG_HOLDS_LOCK";

/// The lock of whoever makes or removes a network or a registry.
const SHARED_LOCK: &str = "_shared";

const FOR_EVER: RetryPolicy = RetryPolicy {
    timeout: Duration::MAX,
    failure_timeout: Duration::ZERO,
};

/// The sole right to create, change or delete the clusters of some names. kind lets two creations delete each other's nodes.
pub(super) struct ClusterLocks {
    _held: Vec<Lock>,
}

impl ClusterLocks {
    /// Waits for each lock, in an order that all commands share, so that none waits for another in a circle.
    pub fn take<'n>(
        names: impl IntoIterator<Item = &'n str>,
        executor: Executor<'_>,
        tell: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Self, Error> {
        let mut held = Vec::new();
        for name in std::collections::BTreeSet::from_iter(names) {
            let waiting =
                format!("Waiting for another kind-config, which is working on cluster \"{name}\"");
            held.push(wait(
                executor,
                || Lock::try_take(executor.system, name),
                || tell(Progress::Step(&waiting)),
            )?);
        }
        Ok(Self { _held: held })
    }

    /// Takes the locks that the surrounding command does not hold. A `run` step may call us while its `up` holds them.
    pub fn take_unless_held<'n>(
        names: impl IntoIterator<Item = &'n str>,
        executor: Executor<'_>,
        tell: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Self, Error> {
        let held = executor.system.env_var(HELD_VARIABLE).unwrap_or_default();
        let held = held.to_string_lossy();
        let is_free = |name: &&str| held.split(',').all(|each| each != *name);
        Self::take(names.into_iter().filter(is_free), executor, tell)
    }

    /// Marks a cluster as in use by a `run`, until the lock is dropped.
    #[expect(clippy::unused_self, reason = "the caller must hold the locks")]
    pub fn mark_in_use(&self, name: &str, executor: Executor<'_>) -> Result<Lock, Error> {
        wait(
            executor,
            || Lock::try_share(executor.system, &format!("_use-{name}")),
            || {},
        )
    }

    /// Whether a `run` is using a cluster. None can begin to while these locks are held.
    #[expect(clippy::unused_self, reason = "the caller must hold the locks")]
    pub fn is_in_use(&self, name: &str, system: &dyn System) -> Result<bool, Error> {
        Ok(Lock::try_take(system, &format!("_use-{name}"))?.is_none())
    }
}

pub(super) fn take_shared(executor: Executor<'_>) -> Result<Lock, Error> {
    wait(
        executor,
        || Lock::try_take(executor.system, SHARED_LOCK),
        || {},
    )
}

/// Keeps `down --prune` from the networks, the registry and the caches of a plan, to which no node may be attached yet.
pub(super) fn mark_needed(plan: &Plan, executor: Executor<'_>) -> Result<Vec<Lock>, Error> {
    let provisioning = &plan.provisioning;
    let mut names: Vec<String> = provisioning
        .network
        .iter()
        .chain(&provisioning.extra_networks)
        .map(|network| network.name.clone())
        .collect();
    names.extend(
        provisioning
            .registry
            .as_ref()
            .map(|registry| registry.name.clone()),
    );
    names.extend(provisioning.caches.iter().map(|cache| cache.name.clone()));
    if provisioning.network.is_none() {
        names.push("kind".into());
        names.extend(
            NETWORK_VARIABLES
                .iter()
                .filter_map(|variable| executor.system.env_var(variable)?.into_string().ok()),
        );
    }
    names
        .iter()
        .map(|name| {
            wait(
                executor,
                || Lock::try_share(executor.system, &of_resource(name)),
                || {},
            )
        })
        .collect()
}

/// Takes the right to remove a network or a registry. Returns `None` while a command needs it.
pub(super) fn take_unneeded(name: &str, system: &dyn System) -> Result<Option<Lock>, Error> {
    Lock::try_take(system, &of_resource(name))
}

/// Names the lock of a network or a registry by a hash, since its own name may not suit a file.
fn of_resource(name: &str) -> String {
    format!("_need-{}", fingerprint([name]))
}

fn wait(
    executor: Executor<'_>,
    attempt: impl Fn() -> Result<Option<Lock>, Error>,
    on_first_wait: impl FnOnce(),
) -> Result<Lock, Error> {
    let mut on_first_wait = Some(on_first_wait);
    FOR_EVER.run(executor, || {
        if let Some(lock) = attempt()? {
            return Ok(lock);
        }
        if let Some(tell) = on_first_wait.take() {
            tell();
        }
        Err(StepError::Pending(Vec::new()))
    })
}
