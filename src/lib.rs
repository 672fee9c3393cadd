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
mod cluster;
mod diagnostic;
mod difference;
mod error;
mod failure;
mod fingerprint;
mod host;
mod import;
mod k8s;
mod kind;
mod kubeadm;
mod layout;
mod limits;
mod lint;
mod mend;
mod options;
mod outcome;
mod pipeline;
mod plan;
mod record;
mod render;
mod steps;
mod surroundings;
mod suspects;
mod template;
mod terms;
mod topology;
#[cfg(all(test, unix))]
#[path = "../tests/world/mod.rs"]
mod world;
mod yaml;

// For the binary, which writes its files as the library writes a kubeconfig. They are no part of the API.
pub use crate::api::{
    Compiled, Pool, STARTER, Topology, check, check_with_fixes, fix, import, known_releases, plan,
    schema,
};
pub use crate::cluster::{
    ApplyOptions, Cluster, ClusterState, DownOptions, Existing, Inspection, KubeconfigServer,
    ListedCluster, LoadOptions, Network, Progress, RegistryHosts, Started, UpOptions, apply,
    apply_with, down, down_all, down_orphans, down_with, inspect, list, load, prune, run,
    save_logs, up, up_all, verify,
};
pub use crate::diagnostic::{Code, Diagnostic, Replacement, Report, Severity, Source};
pub use crate::difference::{Change, Difference};
pub use crate::error::Error;
pub use crate::failure::{Cause, StartFailure};
#[doc(hidden)]
pub use crate::host::{IfExists, is_stream, write_files};
pub use crate::k8s::{KubeadmApi, Taint, TaintEffect};
pub use crate::mend::Mended;
pub use crate::options::{ImportOptions, Options};
pub use crate::outcome::Outcome;
pub use crate::plan::{
    Deferred, Plan, PlannedNode, PlannedPool, PlannedStep, SimulatedNode, Toleration,
};
pub use crate::render::NodePatch;
pub use crate::terms::{Mount, PortMapping, Propagation, Protocol, Role};
