//! The pipeline from files to a plan and a kind config, and the two commands that rewrite files by running it.

pub(crate) mod cluster_api;
mod compiled;
pub(crate) mod each_config;
mod embedded;
pub(crate) mod fix;
pub(crate) mod import;
pub(crate) mod inventory;
pub(crate) mod pipeline;
pub(crate) mod plan;
pub(crate) mod record;
pub(crate) mod render;
mod topology;

pub use self::compiled::Compiled;
pub(crate) use self::compiled::UpModel;
pub use self::topology::Topology;
