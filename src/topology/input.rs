//! Defines what a topology is read from: files, flags and variables.

use crate::base::placement::Placement;
use crate::base::yaml::Value;

/// The environment variable that names a cluster, for kind as for us.
pub(crate) const NAME_VARIABLE: &str = "KIND_CLUSTER_NAME";

/// A function that returns the value of a variable.
pub(crate) type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The inputs that merge into a topology, in order.
#[derive(Clone)]
pub(crate) struct Layers {
    pub files: Vec<Value>,
    /// The value of [`NAME_VARIABLE`]. It replaces the files' name, unless that is built from it.
    pub ambient_name: Option<Value>,
    pub flags: Value,
    /// The key of the entry of `clusters` to read.
    pub cluster: Option<String>,
    pub placement: Placement,
}
