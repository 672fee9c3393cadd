//! Reaches the API server and the kubelets of a cluster that was created, found or started again.

use super::options::KubeconfigServer;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::clients::error::ErrorKind;
use crate::cluster::resources::Matched;
use crate::cluster::resume::keep_load_balancer_config;
use crate::cluster::retry::wait_for;
use crate::cluster::runner::{Failure, Runner, Step};

pub(super) fn connect(
    server: KubeconfigServer,
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    runner.run(
        &Step::titled("connect", "Connecting to the API server").health_check(),
        |_| {
            keep_load_balancer_config(cluster)?;
            if server == KubeconfigServer::Container {
                cluster.use_containers_address()?;
            }
            // The result of `up` names the network, so that is looked up meanwhile.
            let (_, connected) = cluster
                .executor
                .both(|| cluster.network().is_ok(), || cluster.connect());
            Ok(connected?)
        },
    )
}

/// Waits until every node has registered, and the kubelet of each `restarted` container answers.
pub(in crate::cluster) fn await_kubelets(
    restarted: &[String],
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    runner.run(
        &Step::titled("register", "Waiting for the kubelets").health_check(),
        |_| {
            let nodes = cluster.nodes()?;
            let Matched { pairs, unmatched } = Matched::new(cluster.plan, &nodes);
            let mut pending = Vec::new();
            for difference in &unmatched {
                if let Difference::MissingNode { node, .. } = difference {
                    pending.push(node.clone());
                }
            }
            // A Node stays Ready for a while after its container stops, so only the kubelet can tell.
            for (planned, _) in pairs
                .iter()
                .filter(|(planned, _)| restarted.contains(&planned.container))
            {
                match cluster
                    .kubectl
                    .has(&format!("/api/v1/nodes/{}/proxy/healthz", planned.name))
                {
                    Ok(true) => cluster.refresh(),
                    Err(failure) if failure.kind == ErrorKind::NotRun => return Err(failure.into()),
                    _ => pending.push(planned.name.clone()),
                }
            }
            wait_for(pending)?;
            if unmatched.is_empty() {
                Ok(())
            } else {
                Err(Error::Differs(unmatched).into())
            }
        },
    )
}
