//! Writes what `generate` and `patches` print.

mod config;
mod node_patch;

pub(crate) use self::config::config;
pub use self::node_patch::NodePatch;
pub(crate) use self::node_patch::node_patches;
