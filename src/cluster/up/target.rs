//! One cluster of an `up`, compiled and checked as far as its topology and the installed kind allow.

use std::sync::Arc;

use super::options::UpOptions;
use crate::base::error::Error;
use crate::base::k8s::Version;
use crate::cluster::builds::Builds;
use crate::cluster::clients::engine::Engine;
use crate::cluster::clients::kind::Kind;
use crate::cluster::deletion::ownership::Owner;
use crate::cluster::logs;
use crate::cluster::progress::OnProgress;
use crate::cluster::reporter::{Reporter, Summary};
use crate::cluster::resize::Resize;
use crate::cluster::system::{Executor, Machine, check_folder};
use crate::compile::plan::Plan;
use crate::compile::{Topology, UpModel};

pub(in crate::cluster) struct UpTarget {
    /// The cluster's key, if it is one of `clusters`.
    pub key: Option<String>,
    pub topology: Topology,
    /// The options, with a folder for logs of this cluster's own.
    pub options: UpOptions,
    /// The release of kind.
    pub installed: Option<Version>,
    /// The model of a new cluster.
    pub model: UpModel,
    /// How the workers of the cluster that is to be reused differ, if it has an inventory.
    pub resize: Option<Resize>,
    /// The process that a new cluster is for.
    pub owner: Option<Owner>,
    pub builds: Arc<Builds>,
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
        let mut options = options.clone();
        if let Some(folder) = &mut options.logs {
            *folder = logs::folder_for(folder, key.as_deref());
            check_folder(folder)?;
        }
        // A mistake in the topology is worth knowing of even where there is no kind.
        let version = Kind::version(executor);
        let installed = *version.as_ref().unwrap_or(&None);
        let model =
            topology.compile_for_up(installed, || Engine::new(executor).capacity(), &Machine)?;
        version?;
        Ok(Self {
            key,
            topology,
            options,
            installed,
            model,
            resize: None,
            owner,
            builds: Arc::default(),
        })
    }

    /// Reads the inventory of a cluster that may be reused. The caller must hold its lock.
    pub fn read_inventory(&mut self, executor: Executor<'_>) -> Result<(), Error> {
        if self.options.on_existing().may_reuse() {
            self.resize = Resize::read(self.plan(), &Engine::new(executor))?;
        }
        Ok(())
    }

    /// Returns the model of the cluster that is to be reused.
    pub fn model_for_reuse(&self) -> &UpModel {
        let placed = self
            .resize
            .as_ref()
            .and_then(|resize| resize.model.as_ref());
        placed.unwrap_or(&self.model)
    }

    /// Returns the plan of the nodes that the cluster which is to be reused has already.
    pub fn plan_for_reuse(&self) -> &Plan {
        self.resize
            .as_ref()
            .map_or(self.plan(), |resize| &resize.before)
    }

    pub fn plan(&self) -> &Plan {
        &self.model.compiled.plan
    }

    pub fn name(&self) -> &str {
        &self.plan().name
    }

    /// Returns a reporter that gives this cluster's key with its progress.
    pub fn reporter<'r>(
        &'r self,
        summary: &'r mut Summary,
        on_progress: &'r OnProgress<'r>,
    ) -> Reporter<'r> {
        Reporter::new(summary, |progress| {
            on_progress(self.key.as_deref(), progress);
        })
    }

    /// Adds to a failed start the line of the topology that it points at.
    pub fn locate(&self, mut error: Error) -> Error {
        if let Error::Start(failure) = &mut error {
            failure.diagnostic = self.model.locate(failure);
        }
        error
    }
}
