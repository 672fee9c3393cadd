//! A cluster that lasts as long as one test.

use std::path::Path;

use tempfile::TempDir;

use super::existing_cluster::{ExistingCluster, Outage};
use crate::base::diagnostic::Report;
use crate::base::error::Error;
use crate::base::failed_node::FailureMode;
use crate::cluster::commands::selector::NodeSelector;
use crate::cluster::deletion::release;
use crate::cluster::system::{Executor, Machine, System, private_folder_named};
use crate::cluster::up::{Started, UpOptions, up_one};
use crate::compile::Topology;
use crate::compile::plan::{Plan, PlannedPool};

const KEEP_VARIABLE: &str = "KIND_CONFIG_KEEP";

/// A cluster for one test, with a unique name and a kubeconfig of its own, so that tests can run at
/// once. It is deleted when dropped, also in a panic, unless `KIND_CONFIG_KEEP` is set to anything
/// but nothing, `0` or `false`.
///
/// ```no_run
/// use kind_config::{Cluster, Topology};
///
/// let cluster = Cluster::start(&Topology::from_file("tests/topology.yaml"))?;
/// let nodes = std::process::Command::new("kubectl")
///     .args(["get", "nodes"])
///     .env("KUBECONFIG", cluster.kubeconfig())
///     .output()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "the cluster is deleted when this is dropped"]
pub struct Cluster {
    started: Started,
    /// The topology under its unique name, and the options with which a reset runs.
    topology: Topology,
    options: UpOptions,
    folder: TempDir,
    is_kept: bool,
}

impl Cluster {
    /// Does what [`up`](crate::up) does, under the topology's name with a random ending.
    ///
    /// # Errors
    ///
    /// Any [`Error`]. No half-made cluster remains, unless it is to be kept. Its kubeconfig then stays too, in a
    /// temporary folder that is named after it.
    pub fn start(topology: &Topology) -> Result<Self, Error> {
        Self::start_with(topology, UpOptions::default())
    }

    /// Does what [`Cluster::start`] does, with options such as a timeout. [`UpOptions::kubeconfig`] is ignored.
    ///
    /// # Errors
    ///
    /// Any [`Error`].
    pub fn start_with(topology: &Topology, options: UpOptions) -> Result<Self, Error> {
        start_on(&Machine, topology, options)
    }

    /// Returns the cluster to the state in which it started, as [`reset`](crate::reset) does. That takes seconds, so
    /// tests that run one after another can share a cluster and still each get a clean one.
    ///
    /// # Errors
    ///
    /// Any [`Error`]. The cluster stays, and the next reset finishes what this one began.
    pub fn reset(&self) -> Result<(), Error> {
        up_one(&Machine, &self.topology, &self.options, &mut |_| {}).map(drop)
    }

    /// Makes nodes fail, and returns once Kubernetes has noticed. They are recovered when the result is dropped.
    ///
    /// ```no_run
    /// use kind_config::{Cluster, FailureMode, NodeSelector, Topology};
    ///
    /// let cluster = Cluster::start(&Topology::from_file("examples/zone-outage.yaml"))?;
    /// let outage = cluster.fail(&NodeSelector::new().zone("zone-a"), FailureMode::Partition)?;
    /// // Test here that the application still answers.
    /// drop(outage);
    /// # Ok::<(), kind_config::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`ExistingCluster::fail`].
    pub fn fail(&self, selector: &NodeSelector, mode: FailureMode) -> Result<Outage, Error> {
        let cluster = ExistingCluster::named(self.name()).timeout(self.options.timeout);
        cluster.fail(selector, mode, |_| {})
    }

    /// The cluster's name.
    pub fn name(&self) -> &str {
        &self.started.plan.name
    }

    /// A kubeconfig whose only context is this cluster.
    pub fn kubeconfig(&self) -> &Path {
        &self.started.kubeconfig
    }

    /// The plan, which describes each node.
    pub fn plan(&self) -> &Plan {
        &self.started.plan
    }

    /// What is doubtful in the topology.
    pub fn warnings(&self) -> &Report {
        &self.started.warnings
    }

    /// The whole result of [`up`](crate::up).
    pub fn started(&self) -> &Started {
        &self.started
    }

    /// A pool's nodes, selector and tolerations.
    pub fn pool(&self, name: &str) -> Option<&PlannedPool> {
        self.started.plan.pool(name)
    }
}

pub(crate) fn start_on(
    system: &dyn System,
    topology: &Topology,
    mut options: UpOptions,
) -> Result<Cluster, Error> {
    let is_kept = system
        .env_var(KEEP_VARIABLE)
        .is_some_and(|value| !value.is_empty() && value != "0" && value != "false");
    let topology = topology.clone().uniquely_named();
    // A failure cannot return the folder, so it is found by the cluster's name.
    let mut folder = private_folder_named(&format!(
        "kind-config-{}-",
        topology.cluster_name().unwrap_or_default()
    ))?;
    let kubeconfig = folder.path().join("kubeconfig");
    options.kubeconfig = Some(kubeconfig.clone());
    options.retain |= is_kept;
    options.owner = if is_kept {
        None
    } else {
        Some(system.own_pid())
    };
    let outcome = up_one(system, &topology, &options, &mut |_| {});
    folder.disable_cleanup(outcome.is_err() && options.retains() && kubeconfig.exists());
    Ok(Cluster {
        started: outcome?,
        topology,
        options: options.for_reset(),
        folder,
        is_kept,
    })
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if self.is_kept {
            self.folder.disable_cleanup(true);
        } else {
            // There is no one to tell of a failure, and a panic here could abort the tests.
            let _ = release(
                &self.started,
                None,
                false,
                Executor::new(&Machine, None),
                &mut |_| {},
            );
        }
    }
}
