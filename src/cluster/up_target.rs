//! One cluster of an `up`, compiled and checked as far as its topology and the installed kind allow.

use super::UpOptions;
use super::engine::Engine;
use super::kind::Kind;
use super::ownership::Owner;
use crate::base::error::Error;
use crate::base::k8s::Version;
use crate::cluster::step_list::{Blueprint, UpSteps, for_up};
use crate::cluster::system;
use crate::cluster::system::{Executor, Machine};
use crate::compile::{Compiled, Topology};

pub(super) struct UpTarget {
    /// Its key, if it is one of `clusters`.
    pub key: Option<String>,
    pub topology: Topology,
    /// With a folder for logs of its own.
    pub options: UpOptions,
    /// The release of kind.
    pub installed: Option<Version>,
    pub compiled: Compiled,
    pub model: crate::compile::UpModel,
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
        let version = installed.as_ref().ok().copied().flatten();
        let model =
            topology.compile_for_up(version, || Engine::new(executor).capacity(), &Machine)?;
        let installed = installed?;
        let compiled = model.compiled.clone();
        let steps = for_up(Blueprint {
            plan: &compiled.plan,
            config: &compiled.config,
            generated_folders: &compiled.generated_folders,
            record: model.record.clone(),
            first_fingerprint: None,
        });
        Ok(Self {
            key,
            topology,
            options: UpOptions {
                logs,
                ..options.clone()
            },
            installed,
            compiled,
            model,
            steps,
            owner,
        })
    }

    pub fn name(&self) -> &str {
        &self.compiled.plan().name
    }
}
