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
pub(crate) mod step_list;
mod steps;
pub(crate) mod system;
mod test_cluster;
mod up;
mod up_all;
mod up_options;
mod up_target;

pub use self::apply::{ApplyOptions, apply, apply_with};
pub use self::down::{DownOptions, down, down_all, down_with, save_logs};
pub use self::inspect::{Inspection, inspect, verify};
pub use self::list::{ClusterState, ListedCluster, list};
pub use self::load::{LoadOptions, load};
pub use self::orphans::down_orphans;
pub use self::progress::Progress;
pub use self::prune::prune;
pub use self::run::run;
pub use self::site::Network;
pub use self::started::{RegistryHosts, Started};
pub use self::test_cluster::Cluster;
pub use self::up::up;
pub use self::up_all::up_all;
pub use self::up_options::{Existing, KubeconfigServer, UpOptions};
#[cfg(all(test, unix))]
pub(crate) use self::{
    apply::apply_on, down::down_on, inspect::inspect_on, list::list_on, load::load_on,
    orphans::down_orphans_on, prune::prune_on, release::roll_back, run::run_on,
    test_cluster::start_on, up_all::up_on,
};
