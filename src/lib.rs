//! Turns a short description of a cluster into a correct [kind](https://kind.sigs.k8s.io) config,
//! and starts it. What a topology says is what the nodes have, or you are told why not before a
//! container starts.
//!
//! # A config and its plan
//!
//! ```
//! use kind_config::Topology;
//!
//! let compiled = Topology::from_yaml("pools: {gpu: {count: 2, labels: {accelerator: a100}}}").compile()?;
//! assert!(compiled.config().contains("kind: JoinConfiguration"));
//! assert_eq!(compiled.plan().nodes[1].labels["accelerator"], "a100");
//! # Ok::<(), kind_config::Error>(())
//! ```
//!
//! # A cluster for one test
//!
//! This runs the `kind` and `kubectl` on your `PATH`.
//!
//! ```no_run
//! use kind_config::{Cluster, Pool, Topology};
//!
//! let topology = Topology::new().pool(Pool::workers("gpu", 2).taint("gpu=true:NoSchedule"));
//! let cluster = Cluster::start(&topology)?; // deleted when dropped
//! let gpu = cluster.pool("gpu").expect("the topology has this pool");
//! println!("{:?} {:?} {:?}", cluster.kubeconfig(), gpu.node_selector, gpu.tolerations);
//! # Ok::<(), kind_config::Error>(())
//! ```
//!
//! With `default-features = false`, the library builds without the command line's dependencies.

#![warn(missing_docs, clippy::print_stdout, clippy::print_stderr, clippy::exit)]
#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod api;
mod base;
mod check;
mod cluster;
mod cluster_api;
mod compile;
mod kind;
mod kubeadm;
mod topology;
#[cfg(all(test, unix))]
#[path = "../tests/world/mod.rs"]
mod world;

pub use crate::api::cluster::{
    apply, apply_shared_setup, apply_with, down, down_all, down_orphans, down_with, inspect, list,
    load, load_with, prune, reset, run, save_baseline, save_logs, up, up_all, verify,
};
pub use crate::api::existing_cluster::{ExistingCluster, Outage};
pub use crate::api::test_cluster::Cluster;
pub use crate::api::{
    Pool, STARTER, check, check_with_fixes, fix, import, known_releases, plan, schema,
};
pub use crate::base::common::{Mount, PortMapping, Propagation, Protocol, Role};
pub use crate::base::diagnostic::{Code, Diagnostic, Replacement, Report, Severity, Source};
pub use crate::base::difference::{Change, Difference};
pub use crate::base::error::Error;
pub use crate::base::failed_node::{FailedNode, FailureMode};
pub use crate::base::failure::{Cause, StartFailure};
pub use crate::base::k8s::{KubeadmApi, Taint, TaintEffect};
pub use crate::base::options::{ImportOptions, Options, OutputFormat};
pub use crate::base::outcome::Outcome;
pub use crate::cluster::commands::apply::ApplyOptions;
pub use crate::cluster::commands::down::DownOptions;
pub use crate::cluster::commands::list::{ClusterState, ListedCluster};
pub use crate::cluster::commands::load::LoadOptions;
pub use crate::cluster::commands::selector::NodeSelector;
pub use crate::cluster::commands::verify::Inspection;
// These are for the binary, which writes its files as the library writes a kubeconfig. They are no part of the API.
#[doc(hidden)]
pub use crate::cluster::system::{IfExists, is_stream, write_files};
pub use crate::cluster::up::{
    Existing, KubeconfigServer, LogsWhen, RegistryHosts, Started, UpOptions,
};
pub use crate::cluster::{Network, Progress};
pub use crate::compile::cluster_api::{ClusterApiManifests, ClusterApiPlan, PlannedMachines};
pub use crate::compile::fix::Mended;
pub use crate::compile::plan::{
    Plan, PlannedNode, PlannedPool, PlannedStep, SimulatedNode, Toleration,
};
pub use crate::compile::render::NodePatch;
pub use crate::compile::{Compiled, Topology};
pub use crate::kind::Deferred;
