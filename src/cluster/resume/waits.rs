//! Waits for nodes that are back. For a while the API server still says what it did before they went.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value as Json;

use crate::base::diagnostic::listed;
use crate::cluster::reconcile::reconcile;
use crate::cluster::resources;
use crate::cluster::retry::wait_for;
use crate::cluster::runner::{Failure, Runner, Step};

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
const CONTROLLERS: [&str; 2] = ["kube-controller-manager", "kube-scheduler"];
/// A test may have turned one of them off on purpose.
const WAIT_FOR_LEADERS: Duration = Duration::from_secs(60);

/// Waits until the nodes in these containers are Ready.
pub(in crate::cluster) fn await_ready(
    resumed: &[String],
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    if resumed.is_empty() || !runner.cluster.plan.spec.has_cni {
        return Ok(());
    }
    reconcile(&mut resources::readiness(resumed), runner)
}

/// Waits until the scheduler and the controller manager lead again, if a control plane is among these containers.
/// One that has restarted does nothing until its old lease has run out.
pub(in crate::cluster) fn await_controllers(
    resumed: &[String],
    runner: &mut Runner<'_, '_>,
) -> Result<(), Failure> {
    let cluster = runner.cluster;
    let containers = cluster.containers().unwrap_or_default();
    if !containers
        .iter()
        .any(|each| each.is_control_plane() && resumed.contains(&each.name))
    {
        return Ok(());
    }
    let system = cluster.executor.system;
    let deadline = system.now() + WAIT_FOR_LEADERS.min(runner.retry.timeout / 2);
    let mut first_seen = BTreeMap::new();
    let step =
        Step::titled("resume", "Waiting for the scheduler and the controllers").health_check();
    runner.run(&step, |reporter| {
        let leases: Vec<Json> = cluster.kubectl.list(LEASES)?;
        let mut pending = Vec::new();
        for name in CONTROLLERS {
            // There is none without leader election.
            if let Some(lease) = leases
                .iter()
                .find(|lease| lease["metadata"]["name"] == name)
            {
                let renewed = &lease["spec"]["renewTime"];
                if first_seen.entry(name).or_insert_with(|| renewed.clone()) == renewed {
                    pending.push(name.to_owned());
                }
            }
        }
        if system.now() >= deadline && !pending.is_empty() {
            reporter.warn(format!(
                "no longer waiting for {}, whose leader lease has not been renewed",
                listed(pending)
            ));
            return Ok(());
        }
        wait_for(pending)
    })?;
    cluster.refresh();
    Ok(())
}
