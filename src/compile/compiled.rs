//! What is left of a compile once it has passed every check.

use super::pipeline::{ClusterClaims, Model, conflicts};
use super::plan::Plan;
use super::record::Record;
use super::render;
use crate::base::diagnostic::{Diagnostic, Findings, Report, Source};
use crate::base::error::Error;
use crate::base::failure::StartFailure;
use crate::check::blame::Blame;
use crate::kind::{ContainerdPatches, GeneratedFolder, JoinTemplate};

/// A topology that has passed every check.
#[derive(Clone, Debug)]
pub struct Compiled {
    pub(crate) plan: Plan,
    pub(crate) config: String,
    pub(crate) warnings: Report,
    pub(crate) generated_folders: Vec<GeneratedFolder>,
}

impl Compiled {
    /// Plans and renders a model. The caller adds the warnings once the run has ended.
    pub(crate) fn new(model: &Model<'_>, findings: &mut Findings) -> Option<Self> {
        let plan = model.plan();
        Some(Self {
            config: findings.accept(render::config(model.effect.config, &plan))?,
            plan,
            warnings: Report::default(),
            generated_folders: model.generated_folders.to_vec(),
        })
    }
}

/// All that `up` needs of one cluster's compile, so that it never compiles again.
pub(crate) struct UpModel {
    pub compiled: Compiled,
    pub record: Record,
    /// How each node of the plan would join a running cluster.
    pub joins: Vec<JoinTemplate>,
    pub containerd_patches: ContainerdPatches,
    pub(super) blame: Blame,
    pub(super) claims: ClusterClaims,
    pub(super) sources: Vec<Source>,
}

impl UpModel {
    /// Finds the line of the topology that a failed start points at.
    pub fn locate(&self, failure: &StartFailure) -> Option<Diagnostic> {
        Some(Diagnostic::new(
            &self.blame.finding(failure)?,
            &self.sources,
        ))
    }

    /// Refuses clusters of one topology that need the same name or the same port of the host.
    pub fn check_together(all: &[&Self]) -> Result<(), Error> {
        let findings = conflicts(all.iter().map(|model| &model.claims));
        match all.first() {
            Some(first) if !findings.is_empty() => {
                Err(Error::Invalid(Report::new(findings, &first.sources)))
            }
            _ => Ok(()),
        }
    }
}
