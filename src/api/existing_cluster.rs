//! A handle to a cluster that exists, which stops and starts it and makes its nodes fail.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::base::error::Error;
use crate::base::failed_node::{FailedNode, FailureMode};
use crate::cluster::Progress;
use crate::cluster::commands::existing::Named;
use crate::cluster::commands::selector::NodeSelector;
use crate::cluster::commands::{fail, names, start, stop};
use crate::cluster::system::{Executor, Machine};
use crate::cluster::up::UpOptions;
use crate::compile::Topology;

/// A handle to any kind cluster, running or stopped. It needs no topology, and dropping it does nothing.
///
/// Each method waits for any other command of kind-config that is working on the cluster.
///
/// ```no_run
/// use kind_config::{ExistingCluster, FailureMode, NodeSelector};
///
/// let cluster = ExistingCluster::named("e2e");
/// let outage = cluster.fail(&NodeSelector::new().zone("a"), FailureMode::Kill, |_| {})?;
/// // The zone is down here.
/// outage.recover(|_| {})?;
/// cluster.stop(|_| {})?;
/// # Ok::<(), kind_config::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ExistingCluster {
    name: String,
    key: Option<String>,
    timeout: Duration,
    interrupt: Option<Arc<AtomicBool>>,
}

impl ExistingCluster {
    /// The cluster of this name. Whether there is one is not checked until a method is called.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            key: None,
            timeout: UpOptions::default().timeout,
            interrupt: None,
        }
    }

    /// The clusters that [`up_all`](crate::up_all) makes of a topology. Only its names need be right.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the topology does not name its clusters for certain.
    pub fn all_of(topology: &Topology) -> Result<Vec<Self>, Error> {
        Self::resolve(topology, false)
    }

    /// This is for the binary, whose topology may be only a default. It is no part of the API.
    #[doc(hidden)]
    pub fn resolve(topology: &Topology, topology_is_optional: bool) -> Result<Vec<Self>, Error> {
        let all = names::resolve(
            topology,
            topology_is_optional,
            Executor::new(&Machine, None),
        )?;
        Ok(all
            .into_iter()
            .map(|(key, name)| Self {
                key,
                ..Self::named(&name)
            })
            .collect())
    }

    /// Sets how long each wait may take. Default: five minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets a flag that makes a method stop with [`Error::Interrupted`]. A signal handler may set it.
    pub fn interrupt(self, flag: Arc<AtomicBool>) -> Self {
        Self {
            interrupt: Some(flag),
            ..self
        }
    }

    /// The cluster's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its key in `clusters`, if [`ExistingCluster::all_of`] found it there.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Stops the containers and keeps them. Returns whether any was running.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidName`], [`Error::UnknownCluster`], [`Error::MissingProgram`] or [`Error::Program`].
    pub fn stop(&self, mut on_progress: impl FnMut(Progress<'_>)) -> Result<bool, Error> {
        stop::stop(self.on_machine(), &mut on_progress)
    }

    /// Starts the containers at their old addresses, undoes every failure, and waits until the cluster is usable.
    ///
    /// # Errors
    ///
    /// Those of [`ExistingCluster::stop`], [`Error::Timeout`], and [`Error::Unusable`] if another container has the
    /// address of one of several control planes.
    pub fn start(&self, mut on_progress: impl FnMut(Progress<'_>)) -> Result<(), Error> {
        start::start(self.on_machine(), &mut on_progress)
    }

    /// Makes nodes fail, and returns once Kubernetes has noticed. They are recovered when the result is dropped.
    ///
    /// # Errors
    ///
    /// Those of [`ExistingCluster::stop`], and [`Error::Unusable`] if the selector matches no real node, if a node is
    /// stopped or has failed in another mode, or if Kubernetes does not notice in time. No node is left failed then.
    pub fn fail(
        &self,
        selector: &NodeSelector,
        mode: FailureMode,
        mut on_progress: impl FnMut(Progress<'_>),
    ) -> Result<Outage, Error> {
        Ok(Outage {
            nodes: fail::fail(self.on_machine(), selector, mode, &mut on_progress)?,
            cluster: self.clone(),
        })
    }

    /// Undoes every failure, and waits until the cluster is usable. Returns whether there was any.
    ///
    /// # Errors
    ///
    /// Those of [`ExistingCluster::start`].
    pub fn recover(&self, mut on_progress: impl FnMut(Progress<'_>)) -> Result<bool, Error> {
        start::recover(self.on_machine(), None, &mut on_progress)
    }

    /// Does what [`ExistingCluster::recover`] does, for the Nodes or containers of these names alone.
    ///
    /// # Errors
    ///
    /// Those of [`ExistingCluster::start`], and [`Error::Unusable`] if no node has one of the names.
    pub fn recover_nodes(
        &self,
        names: &[String],
        mut on_progress: impl FnMut(Progress<'_>),
    ) -> Result<bool, Error> {
        start::recover(self.on_machine(), Some(names), &mut on_progress)
    }

    fn on_machine(&self) -> Named<'_> {
        Named {
            name: &self.name,
            executor: Executor::new(&Machine, self.interrupt.as_deref()),
            timeout: self.timeout,
        }
    }
}

/// Some nodes that have been made to fail. Dropping it recovers them, also in a panic, and waits until they are Ready.
#[derive(Debug)]
#[must_use = "the nodes are recovered when this is dropped"]
pub struct Outage {
    cluster: ExistingCluster,
    nodes: Vec<FailedNode>,
}

impl Outage {
    /// The nodes. One that had failed already is not among them, and is left to whoever made it fail.
    pub fn nodes(&self) -> &[FailedNode] {
        &self.nodes
    }

    /// Recovers the nodes now, and says whether that worked.
    ///
    /// # Errors
    ///
    /// Those of [`ExistingCluster::start`].
    pub fn recover(mut self, on_progress: impl FnMut(Progress<'_>)) -> Result<(), Error> {
        self.end(on_progress)
    }

    /// Leaves the nodes failed, until [`ExistingCluster::recover`] or a reset.
    pub fn keep(mut self) -> Vec<FailedNode> {
        std::mem::take(&mut self.nodes)
    }

    fn end(&mut self, on_progress: impl FnMut(Progress<'_>)) -> Result<(), Error> {
        let containers: Vec<String> = self.nodes.drain(..).map(|node| node.container).collect();
        if !containers.is_empty() {
            self.cluster.recover_nodes(&containers, on_progress)?;
        }
        Ok(())
    }
}

impl Drop for Outage {
    fn drop(&mut self) {
        // There is no one to tell of a failure, and a panic here could abort the tests.
        let _ = self.end(|_| {});
    }
}
