//! Defines the patches that a topology passes to kind unchanged.

use crate::base::common::JsonPatch;
use crate::base::diagnostic::Traced;

/// The merge patches and JSON 6902 patches of one scope, as they are written.
pub(crate) struct RawPatches<J = JsonPatch> {
    pub merge: Vec<Traced<String>>,
    pub json: Vec<Traced<J>>,
}
