//! Defines the fields that only `--format cluster-api` reads.

use schemars::JsonSchema;
use serde::Deserialize;

use super::scalars::{ApiGroup, NamespaceName, ObjectKind, ObjectName};
use crate::base::diagnostic::Traced;

pub(crate) const INFRASTRUCTURE_GROUP: &str = "infrastructure.cluster.x-k8s.io";

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "ClusterApi")]
pub(crate) struct ClusterApiFields {
    /// The namespace of every object. Default: the one that kubectl uses.
    pub namespace: Option<NamespaceName>,
    /// Your provider's cluster object, such as an AWSCluster. Default: a generated DevCluster, for Docker.
    pub infrastructure: Option<Traced<ObjectReference>>,
}

/// An object of an infrastructure provider, in the cluster's namespace.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
// A layer or `allNodes` may give the other fields.
#[schemars(extend("required" = []))]
pub(crate) struct ObjectReference {
    /// The object's API group, with no version. Default: infrastructure.cluster.x-k8s.io.
    api_group: Option<ApiGroup>,
    /// The object's kind.
    pub kind: ObjectKind,
    /// The object's name.
    pub name: ObjectName,
}

impl ObjectReference {
    pub fn api_group(&self) -> &str {
        self.api_group
            .as_ref()
            .map_or(INFRASTRUCTURE_GROUP, |group| &group.0)
    }
}
