//! Running clusters. This is the only part that starts programs.
//!
//! `clients` talk to kind, kubectl and the engine through `system`. Each of `resources` can observe a cluster, diff it
//! against the plan and apply the diff, and `reconcile` does that for a list of them. `up` and `commands` are built
//! from those. `reset` returns a cluster to its baseline, `resize` adds and removes workers, `resume` brings back nodes
//! that were stopped or made to fail, and `deletion` is the one way to delete a cluster.

mod builds;
mod clients;
pub(crate) mod commands;
pub(crate) mod deletion;
mod diagnosis;
mod handle;
mod hooks;
mod kept_files;
mod locks;
mod logs;
mod observed;
mod partition;
mod preflight;
mod progress;
mod reconcile;
mod reporter;
mod reset;
mod resize;
mod resources;
mod resume;
mod retry;
mod runner;
mod shared_setup;
pub(crate) mod system;
pub(crate) mod up;

pub use self::handle::Network;
pub use self::progress::Progress;
