//! What `stop`, `start`, `fail` and `recover` share. They take a cluster by its name, whoever made it.

use std::time::Duration;

use crate::base::error::Error;
use crate::base::failed_node::{FailedNode, FailureMode};
use crate::cluster::clients::containers::Container;
use crate::cluster::deletion::ExplicitName;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks::ClusterLocks;
use crate::cluster::progress::Progress;
use crate::cluster::reporter::{Reporter, Summary};
use crate::cluster::retry::RetryPolicy;
use crate::cluster::runner::Runner;
use crate::cluster::system::Executor;
use crate::cluster::{diagnosis, observed};

#[derive(Clone, Copy)]
pub(crate) struct Named<'a> {
    pub name: &'a str,
    pub executor: Executor<'a>,
    /// How long each wait may take.
    pub timeout: Duration,
}

impl Named<'_> {
    /// Does `work` under the cluster's lock. It fails if the cluster has no container.
    pub(super) fn locked<T>(
        self,
        on_progress: &mut dyn FnMut(Progress<'_>),
        work: impl FnOnce(&mut Runner<'_, '_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let plan = observed::named(ExplicitName::typed(self.name)?.as_str())?;
        let _locks = ClusterLocks::take_unless_held([self.name], self.executor, on_progress)?;
        let cluster = ClusterHandle::new(&plan, None, self.executor)?;
        let containers = cluster.containers();
        if containers
            .map_err(|failure| diagnosis::of_host(failure.error))?
            .is_empty()
        {
            return Err(Error::UnknownCluster(self.name.into()));
        }
        let mut summary = Summary::default();
        let reporter = &mut Reporter::new(&mut summary, on_progress);
        let retry = RetryPolicy::for_starting_cluster(self.timeout);
        work(&mut Runner::new(&cluster, reporter, retry)).map_err(diagnosis::of_host)
    }
}

/// Whether enough of the control plane is left, with these failures, to answer the nodes that have not failed.
pub(super) fn has_quorum(containers: &[Container], failures: &[FailedNode]) -> bool {
    let (mut working, mut all) = (0, 0);
    for container in containers.iter().filter(|each| each.is_control_plane()) {
        let mut own = failures
            .iter()
            .filter(|each| each.container == container.name);
        all += 1;
        // Static pods outlive their kubelet.
        if container.is_up() && own.all(|failure| failure.mode == FailureMode::Kubelet) {
            working += 1;
        }
    }
    let mut balancers = containers.iter().filter(|each| each.is_load_balancer());
    2 * working > all && balancers.all(Container::is_up)
}
