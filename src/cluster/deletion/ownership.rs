//! Which processes a temporary cluster is for, so that it can be found if they are killed.
//!
//! The answer is a file on this machine, since kind cannot label a container and a cluster may be stopped. It is
//! written only under the lock of the cluster's name.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::error::Error;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks::ClusterLocks;
use crate::cluster::reporter::Reporter;
use crate::cluster::system::{IfExists, System, owners_path, write_files};

/// A process. Its start time tells it from a later one with its PID.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::cluster) struct Owner {
    pub pid: u32,
    start_time: String,
    /// The machine or the container in which the PID has its meaning.
    scope: String,
}

impl Owner {
    pub fn new(system: &dyn System, pid: u32) -> Result<Self, Error> {
        let Some(start_time) = system.start_time(pid) else {
            return Err(Error::NoSuchOwner(pid));
        };
        Ok(Self {
            pid,
            start_time,
            scope: system.pid_scope(),
        })
    }

    /// Whether it is known to have ended. One that we cannot see has not.
    fn is_gone(&self, system: &dyn System) -> bool {
        let is_another =
            |now: String| now != self.start_time && !now.is_empty() && !self.start_time.is_empty();
        self.scope == system.pid_scope() && system.start_time(self.pid).is_none_or(is_another)
    }
}

/// The content of the file. Fields are only ever added, each with a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::cluster) struct Ownership {
    name: String,
    /// The process that the cluster was made for, and those that reused it meanwhile.
    owners: Vec<Owner>,
    /// The IDs tell the cluster from a later one of its name.
    container_ids: Vec<String>,
    /// Whether we made the name up, so that no one else's cluster has it.
    has_unique_name: bool,
    /// The kubeconfig that gets the cluster's context.
    pub kubeconfig: PathBuf,
}

/// Proof that we made a cluster for some processes, and that none of them needs it any more.
pub(in crate::cluster) struct Abandoned {
    name: String,
}

impl Abandoned {
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Ownership {
    pub fn read(system: &dyn System, name: &str) -> Option<Self> {
        let stored: Self =
            serde_json::from_slice(&std::fs::read(owners_path(system, name)?).ok()?).ok()?;
        if stored.name == name {
            Some(stored)
        } else {
            None
        }
    }

    pub fn write(&self, system: &dyn System) -> Result<(), Error> {
        let no_home = || Error::Write {
            path: "~/.local/state".into(),
            cause: std::io::Error::other("there is no home folder"),
        };
        let content = serde_json::to_vec(self).unwrap_or_default();
        write_files(
            &[(
                owners_path(system, &self.name).ok_or_else(no_home)?,
                content,
            )],
            IfExists::Replace,
        )
    }

    /// Whether it is about the cluster that has these containers, and not an earlier one of that name.
    pub fn is_about(&self, container_ids: &[String]) -> bool {
        if self.container_ids.is_empty() {
            return self.has_unique_name;
        }
        container_ids
            .iter()
            .any(|id| self.container_ids.contains(id))
    }

    /// Whether these containers are known to be those of a cluster that someone else made.
    pub fn was_replaced_by(&self, container_ids: &[String]) -> bool {
        !self.has_unique_name && are_other_containers(&self.container_ids, container_ids)
    }

    pub fn has_unique_name(&self) -> bool {
        self.has_unique_name
    }

    pub fn live_owner(&self, system: &dyn System) -> Option<&Owner> {
        self.owners.iter().find(|owner| !owner.is_gone(system))
    }

    pub fn has(&self, owner: &Owner) -> bool {
        self.owners.contains(owner)
    }

    /// A process that took the cluster twice is on the list twice, and comes off once.
    pub fn remove(&mut self, owner: &Owner) {
        if let Some(position) = self.owners.iter().position(|each| each == owner) {
            self.owners.remove(position);
        }
    }

    /// Returns the proof, or `None` while an owner lives or any `run` is using the cluster.
    pub fn abandoned(
        &self,
        locks: &ClusterLocks,
        system: &dyn System,
    ) -> Result<Option<Abandoned>, Error> {
        if self.live_owner(system).is_some() || locks.is_in_use(&self.name, system)? {
            return Ok(None);
        }
        Ok(Some(Abandoned {
            name: self.name.clone(),
        }))
    }
}

/// Whether two lists of container IDs are known to be of different clusters. An empty list proves nothing.
pub(in crate::cluster) fn are_other_containers(before: &[String], now: &[String]) -> bool {
    !before.is_empty() && !now.is_empty() && !now.iter().any(|id| before.contains(id))
}

/// What a process holds of a temporary cluster.
#[derive(Clone, Debug)]
pub(in crate::cluster) struct Claim {
    pub owner: Owner,
    /// The ownership as it was when the cluster came up.
    pub ownership: Ownership,
    /// Whether the ownership reached the file.
    pub is_stored: bool,
}

impl Claim {
    /// Records the owner of a cluster that is being created.
    pub fn on_new(
        owner: &Owner,
        cluster: NewCluster<'_>,
        system: &dyn System,
        reporter: &mut Reporter<'_>,
    ) -> Self {
        let ownership = Ownership {
            name: cluster.name.into(),
            owners: vec![owner.clone()],
            container_ids: cluster.container_ids.to_vec(),
            has_unique_name: cluster.has_unique_name,
            kubeconfig: cluster.kubeconfig.into(),
        };
        Self::store(owner, ownership, system, reporter)
    }

    /// Settles who owns a cluster that was reused. A temporary one stays so, and an orphan is kept from now on.
    pub fn on_reused(
        owner: Option<&Owner>,
        is_quiet: bool,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> Option<Self> {
        let (system, name) = (cluster.executor.system, cluster.kind.cluster);
        let mut ownership = Ownership::read(system, name)?;
        let is_current = cluster
            .engine
            .container_ids(name)
            .is_ok_and(|ids| !ownership.was_replaced_by(&ids));
        let first = match ownership.live_owner(system) {
            Some(first) if is_current => first.pid,
            _ => {
                forget(system, name);
                return None;
            }
        };
        let Some(owner) = owner else {
            if !is_quiet {
                reporter.say(&format!("Cluster \"{name}\" was made for process {first}, and is deleted when that process is done with it"));
            }
            return None;
        };
        ownership.owners.push(owner.clone());
        Some(Self::store(owner, ownership, system, reporter))
    }

    fn store(
        owner: &Owner,
        ownership: Ownership,
        system: &dyn System,
        reporter: &mut Reporter<'_>,
    ) -> Self {
        let outcome = ownership.write(system);
        if let Err(error) = &outcome {
            reporter.warn(format!(
                "`down --orphans` will not find this cluster: {}",
                error.summary()
            ));
        }
        Self {
            owner: owner.clone(),
            ownership,
            is_stored: outcome.is_ok(),
        }
    }
}

/// What is recorded of a cluster that is being created.
#[derive(Clone, Copy)]
pub(in crate::cluster) struct NewCluster<'a> {
    pub name: &'a str,
    pub container_ids: &'a [String],
    pub has_unique_name: bool,
    pub kubeconfig: &'a Path,
}

/// Removes the file of a cluster that is gone, or is to stay until its user deletes it.
pub(in crate::cluster) fn forget(system: &dyn System, name: &str) {
    if let Some(file) = owners_path(system, name) {
        // There may be none.
        let _ = std::fs::remove_file(file);
    }
}
