//! Says which lists add up across layers. A later layer replaces any other list.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;

/// The paths of the fields whose type is [`Additive`]. `*` stands for any pool.
const ADDITIVE_PATHS: [&str; 22] = [
    "allow",
    "loadImages",
    "setup",
    "sharedSetup",
    "onFailure",
    "teardown",
    "kubeadmConfigPatches",
    "kubeadmConfigPatchesJSON6902",
    "containerdConfigPatches",
    "containerdConfigPatchesJSON6902",
    "apiServer.certSANs",
    "apiServer.mounts",
    "controllerManager.mounts",
    "scheduler.mounts",
    "allNodes.taints",
    "allNodes.ports",
    "allNodes.mounts",
    "pools.*.taints",
    "pools.*.ports",
    "pools.*.mounts",
    "pools.*.kubeadmConfigPatches",
    "pools.*.kubeadmConfigPatchesJSON6902",
];

/// A list that later layers add to. Its path must be in [`ADDITIVE_PATHS`].
#[derive(Debug, Deserialize)]
pub(crate) struct Additive<T>(pub Vec<T>);

pub(super) fn is_additive(path: &str) -> bool {
    ADDITIVE_PATHS.contains(&path)
}

impl<T> Default for Additive<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for Additive<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: JsonSchema> JsonSchema for Additive<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Vec::<T>::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Vec::<T>::json_schema(generator)
    }
}

#[test]
fn there_is_a_path_for_each_additive_field() {
    let fields = include_str!("format.rs").matches(": Additive<").count();
    // `ComponentSettings` is the type of both `controllerManager` and `scheduler`.
    assert_eq!(ADDITIVE_PATHS.len(), fields + 1);
}
