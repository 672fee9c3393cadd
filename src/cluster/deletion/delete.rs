//! The one place that deletes a cluster. It takes a [`Deletable`], which each of the few good reasons can make.

use std::path::Path;
use std::time::Duration;

use super::ownership::{self, Abandoned};
use crate::base::error::Error;
use crate::cluster::clients::kind::{ENGINE_HELP, Kind};
use crate::cluster::locks::ClusterLocks;
use crate::cluster::preflight::Passed;
use crate::cluster::system::{Executor, Machine, own_kubeconfig_path};
use crate::cluster::up::Created;
use crate::compile::Topology;
use crate::kind::is_cluster_name;

const TIMEOUT: Duration = Duration::from_secs(300);

/// A name that the user gave without ambiguity: never a default that took the place of an empty value.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::cluster) struct ExplicitName(String);

impl ExplicitName {
    pub fn typed(name: &str) -> Result<Self, Error> {
        if is_cluster_name(name) {
            Ok(Self(name.into()))
        } else {
            Err(Error::InvalidName(name.into()))
        }
    }

    pub fn of(topology: &Topology) -> Result<Self, Error> {
        Self::typed(&topology.explicit_name(&Machine)?)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A cluster that may be deleted now.
#[derive(Clone, Copy)]
pub(in crate::cluster) struct Deletable<'a>(&'a str);

impl<'a> Deletable<'a> {
    /// The user named it, and every check that can come before its deletion has passed.
    pub fn named(name: &'a ExplicitName, _: &Passed) -> Self {
        Self(name.as_str())
    }

    /// This run created it.
    pub fn created(created: &'a Created) -> Self {
        Self(created.name())
    }

    /// We created it for processes that are all done with it.
    pub fn abandoned(abandoned: &'a Abandoned) -> Self {
        Self(abandoned.name())
    }
}

/// Deletes a cluster, and its context from `kubeconfig` or else from the one that kind chooses. It succeeds if
/// there is no such cluster.
pub(in crate::cluster) fn delete(
    Deletable(cluster): Deletable<'_>,
    _: &ClusterLocks,
    kubeconfig: Option<&Path>,
    executor: Executor<'_>,
) -> Result<(), Error> {
    if executor.interrupt.is_set() {
        return Err(Error::Interrupted);
    }
    let kind = Kind {
        cluster,
        kubeconfig,
        executor,
    };
    kind.with_kubeconfig(kind.command(&["delete", "cluster"], ENGINE_HELP))
        .timeout(TIMEOUT)
        .run()?;
    ownership::forget(executor.system, cluster);
    if let Some(file) = own_kubeconfig_path(executor.system, cluster) {
        // Only one of `clusters` has one.
        let _ = std::fs::remove_file(file);
    }
    Ok(())
}
