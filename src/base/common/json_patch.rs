use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Traced;

/// A JSON 6902 patch for one kind of kubeadm document.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct JsonPatch {
    /// The API group, such as kubeadm.k8s.io. Leave out both it and `version` to match any version.
    pub group: Option<Traced<String>>,
    /// The API version, such as v1beta3.
    pub version: Option<Traced<String>>,
    /// The kind of document, such as ClusterConfiguration.
    pub kind: Option<Traced<String>>,
    /// The list of operations, as text.
    pub patch: Option<Traced<String>>,
}
