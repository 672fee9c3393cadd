//! `reset` and `reset --save`.

use crate::base::diagnostic::counted;
use crate::base::error::Error;
use crate::cluster::deletion::ExplicitName;
use crate::cluster::diagnosis;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reporter::{Reporter, Summary};
use crate::cluster::reset;
use crate::cluster::retry::RetryPolicy;
use crate::cluster::runner::Runner;
use crate::cluster::system::{Executor, System};
use crate::cluster::up::{self, OnProgress, Started, UpOptions};
use crate::compile::Topology;

pub(crate) fn reset(
    system: &dyn System,
    topology: &Topology,
    options: &UpOptions,
    on_progress: &OnProgress<'_>,
) -> Result<Vec<Started>, Error> {
    up::up_all(system, topology, &options.for_reset(), on_progress)
}

pub(crate) fn save_baseline(
    system: &dyn System,
    topology: &Topology,
    options: &UpOptions,
    on_progress: &OnProgress<'_>,
) -> Result<(), Error> {
    let executor = Executor::new(system, options.interrupt.as_deref());
    let (targets, _locks) = up::compile_and_lock(topology, options, executor, on_progress)?;
    // No baseline is replaced until every cluster has been found.
    let mut clusters = Vec::new();
    for target in &targets {
        ExplicitName::of(&target.topology)?;
        let cluster = ClusterHandle::new(target.plan(), None, executor)?;
        cluster.connect_briefly().map_err(diagnosis::of_host)?;
        clusters.push(cluster);
    }
    let retry = RetryPolicy::for_running_cluster(options.timeout);
    for (target, cluster) in targets.iter().zip(&clusters) {
        let mut summary = Summary::default();
        let reporter = &mut Reporter::new(&mut summary, |progress| {
            on_progress(target.key.as_deref(), progress);
        });
        let mut runner = Runner::new(cluster, reporter, retry);
        up::check_settings(target, &mut runner)?;
        let objects = reset::save(&mut runner)?;
        reporter.say(&format!(
            "Saved the baseline of cluster \"{}\", with {}",
            target.name(),
            counted(objects, "object")
        ));
    }
    Ok(())
}
