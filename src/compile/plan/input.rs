//! What a plan was compiled from, so that it can be compiled again for the containers of a resized cluster.

use std::fmt;

use crate::base::diagnostic::Source;
use crate::base::k8s::Version;
use crate::base::options::Options;

#[derive(Clone, Default)]
pub(crate) struct PlanInput {
    pub layers: Vec<Source>,
    pub options: Options,
    /// The release of kind.
    pub installed: Option<Version>,
}

/// Two plans that say the same are equal, whatever they were compiled from.
impl PartialEq for PlanInput {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The values of variables may be secret.
impl fmt::Debug for PlanInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PlanInput").finish_non_exhaustive()
    }
}
