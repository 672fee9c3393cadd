//! A running cluster: a runner, its steps, and clients for the user's `kind`, `kubectl` and container engine.

mod apply;
mod diagnosis;
mod down;
mod engine;
mod fleet;
mod images;
mod inspect;
mod kind;
mod kubeconfig;
mod kubectl;
mod kubelet_config;
mod live;
mod load;
mod matching;
mod phases;
mod preflight;
mod progress;
mod prune;
mod rollback;
mod run;
mod runner;
mod session;
mod site;
mod started;
mod steps;
mod test_cluster;
mod up;
mod up_all;
mod up_options;

#[cfg(all(test, unix))]
pub(crate) use self::{
    apply::apply_on, down::down_on, inspect::inspect_on, load::load_on, prune::prune_on, run::run_on, up_all::up_on,
};
pub use self::{
    apply::{ApplyOptions, apply, apply_with},
    down::{DownOptions, down, down_all, down_with, save_logs},
    inspect::{Inspection, inspect, verify},
    load::{LoadOptions, load},
    progress::Progress,
    prune::prune,
    run::run,
    site::Network,
    started::{RegistryHosts, Started},
    test_cluster::Cluster,
    up::up,
    up_all::up_all,
    up_options::{Existing, KubeconfigServer, UpOptions},
};
