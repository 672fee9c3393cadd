//! Reaches the API server and the kubelets of a cluster that was created, found or started again.

use std::cmp::Reverse;

use super::options::KubeconfigServer;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::clients::containers::Container;
use crate::cluster::clients::error::ErrorKind;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::resources::Matched;
use crate::cluster::retry::{StepError, StepResult, wait_for};
use crate::cluster::runner::{Failure, Runner, Step};

/// Starts the cluster's stopped containers, and returns their names.
pub(super) fn start_stopped(runner: &mut Runner<'_, '_>) -> Result<Vec<String>, Failure> {
    let (cluster, engine) = (runner.cluster, &runner.cluster.engine);
    // Where the engine cannot be asked, the nodes' state will tell.
    let containers = cluster.containers().unwrap_or_default();
    let mut stopped: Vec<_> = containers
        .iter()
        .filter(|container| !container.is_up())
        .collect();
    // The engine hands out its lowest free address, so in this order each is likeliest to get its old one.
    if stopped.len() > 1 {
        stopped.sort_by_cached_key(|container| engine.original_address(container).map(Reverse));
    }
    let mut started = Vec::new();
    runner.run(
        &Step::titled("resume", "Resuming the stopped nodes").health_check(),
        |reporter| {
            while let Some(container) = stopped.last() {
                reporter.begin();
                start(container, cluster)?;
                cluster.refresh();
                reporter.changed(Difference::StoppedNode {
                    node: container.name.clone(),
                });
                started.push(container.name.clone());
                stopped.pop();
            }
            Ok(())
        },
    )?;
    Ok(started)
}

/// Starts a container, even if one of its extra networks was removed while it was stopped.
fn start(container: &Container, cluster: &ClusterHandle<'_>) -> StepResult {
    let engine = &cluster.engine;
    let mut outcome = engine.start(container);
    if matches!(&outcome, Err(failure) if failure.kind == ErrorKind::NotFound) {
        // The container remembers the old network's ID. It joins the new network once it runs.
        for network in &cluster.plan.provisioning.extra_networks {
            if container.networks.contains_key(&network.name) {
                engine.disconnect(&network.name, &container.name)?;
            }
        }
        outcome = engine.start(container);
    }
    match outcome {
        Err(mut failure) if failure.kind == ErrorKind::NotFound => {
            if let Error::Program { help, .. } = &mut failure.error {
                *help = "the node or its network was removed; make the cluster again with `kind-config up --recreate`";
            }
            Err(StepError::Fatal(failure.error))
        }
        other => Ok(other?),
    }
}

pub(super) fn connect(
    server: KubeconfigServer,
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    runner.run(
        &Step::titled("connect", "Connecting to the API server").health_check(),
        |_| {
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
pub(super) fn await_kubelets(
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
