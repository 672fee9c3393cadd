//! A running cluster: a runner, its steps, and clients for the user's `kind`, `kubectl` and container engine.

mod apply;
mod containers;
mod deletion;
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
mod list;
mod live;
mod load;
mod locks;
mod matching;
mod orphans;
mod ownership;
mod phases;
mod preflight;
mod progress;
mod prune;
mod release;
mod rollback;
mod run;
mod runner;
mod session;
mod site;
mod stages;
mod started;
mod steps;
mod test_cluster;
mod up;
mod up_all;
mod up_options;
mod up_target;

#[cfg(all(test, unix))]
pub(crate) use self::{
    apply::apply_on, down::down_on, inspect::inspect_on, list::list_on, load::load_on, orphans::down_orphans_on,
    prune::prune_on, release::roll_back, run::run_on, test_cluster::start_on, up_all::up_on,
};
pub use self::{
    apply::{ApplyOptions, apply, apply_with},
    down::{DownOptions, down, down_all, down_with, save_logs},
    inspect::{Inspection, inspect, verify},
    list::{ClusterState, ListedCluster, list},
    load::{LoadOptions, load},
    orphans::down_orphans,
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
