//! `stop`: stops a cluster's containers, and keeps them.

use super::existing::Named;
use crate::base::error::Error;
use crate::cluster::progress::Progress;
use crate::cluster::resume::keep_load_balancer_config;
use crate::cluster::retry::RetryPolicy;
use crate::cluster::runner::Step;

/// Returns whether any container was running.
pub(crate) fn stop(
    named: Named<'_>,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<bool, Error> {
    named.locked(on_progress, |runner| {
        let (cluster, mut was_running) = (runner.cluster, false);
        runner.retry = RetryPolicy::ENGINE;
        runner.run(&Step::titled("stop", "Stopping the nodes"), |reporter| {
            let (containers, mut names) = (cluster.containers()?, Vec::new());
            for container in containers.iter().filter(|each| each.is_running) {
                reporter.begin();
                was_running = true;
                // podman does not stop a paused container.
                if container.is_paused {
                    cluster.engine.start(container)?;
                }
                names.push(container.name.as_str());
            }
            keep_load_balancer_config(cluster)?;
            Ok(cluster.engine.halt("stop", &names)?)
        })?;
        Ok(was_running)
    })
}
