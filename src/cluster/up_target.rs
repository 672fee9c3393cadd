//! One cluster of an `up`, compiled and checked as far as its topology and the installed kind allow.

use super::UpOptions;
use super::engine::Engine;
use super::kind::Kind;
use super::ownership::Owner;
use crate::api::{Compiled, Topology};
use crate::base::error::Error;
use crate::base::k8s::Version;
use crate::cluster::step_list::UpSteps;
use crate::cluster::system;
use crate::cluster::system::Executor;

pub(super) struct UpTarget {
    /// Its key, if it is one of `clusters`.
    pub key: Option<String>,
    pub topology: Topology,
    /// With a folder for logs of its own.
    pub options: UpOptions,
    /// The release of kind.
    pub installed: Option<Version>,
    pub compiled: Compiled,
    pub steps: UpSteps,
    /// The process that a new cluster is for.
    pub owner: Option<Owner>,
}

impl UpTarget {
    pub fn new(
        key: Option<String>,
        topology: Topology,
        options: &UpOptions,
        executor: Executor<'_>,
    ) -> Result<Self, Error> {
        options.check_kind_args()?;
        let owner = options
            .owner
            .map(|pid| Owner::new(executor.system, pid))
            .transpose()?;
        let logs = options
            .logs
            .as_ref()
            .map(|folder| super::rollback::logs_folder(folder, key.as_deref()));
        logs.as_deref().map(system::check_folder).transpose()?;
        let installed = Kind::version(executor);
        // A mistake in the topology is worth knowing of even where there is no kind.
        let (compiled, steps) = topology.steps(
            installed.as_ref().ok().copied().flatten(),
            options.existing.may_reuse(),
        )?;
        let installed = installed?;
        if compiled
            .plan()
            .nodes
            .iter()
            .any(|node| !node.resources.is_empty() || node.spec.reservations.is_stated())
        {
            topology.check_sizes(&Engine::new(executor).capacity(), installed)?;
        }
        Ok(Self {
            key,
            topology,
            options: UpOptions {
                logs,
                ..options.clone()
            },
            installed,
            compiled,
            steps,
            owner,
        })
    }

    pub fn name(&self) -> &str {
        &self.compiled.plan().name
    }
}
