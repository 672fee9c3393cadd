//! The topology format as users write it: layers, variables and shorthands.

mod format;
mod layers;
mod ports;
mod scalars;
mod schema;
mod variables;

use self::variables::Variables;
pub(crate) use self::{
    format::{Args, Pool, Registry, TopologyFile},
    ports::PortRule,
    scalars::{ArgName, ClusterImage, MountRule, PoolLabel, PoolName, TypedVersion},
    schema::schema,
    variables::escape,
};
use crate::{
    diagnostic::Findings,
    yaml::{self, Dialect, Node},
};

/// Looks up a variable.
pub(crate) type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The topology that the layers come to, each pool with its share of `allNodes`.
pub(crate) fn read(layers: Vec<Node>, lookup: Lookup<'_>, findings: &mut Findings) -> Option<TopologyFile> {
    let mut root = layers::merge_files(layers, findings)?;
    Variables::new(lookup, findings).expand(&mut root)?;
    layers::complete_pools(&mut root, findings)?;
    yaml::decode(&root, Dialect::Topology, findings)
}

/// The cluster's name alone, so that a mistake elsewhere cannot stop a cluster from being deleted.
pub(crate) fn read_name(layers: Vec<Node>, lookup: Lookup<'_>, findings: &mut Findings) -> Option<TopologyFile> {
    let mut root = layers::merge_files(layers, findings)?;
    root.as_map_mut()?.retain(|key, _| **key == "name");
    read(vec![root], lookup, findings)
}
