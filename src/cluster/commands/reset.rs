//! `reset` and `reset --save`.

use crate::base::diagnostic::counted;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::deletion::ExplicitName;
use crate::cluster::diagnosis;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::kept_files::read_failures;
use crate::cluster::progress::OnProgress;
use crate::cluster::reporter::Summary;
use crate::cluster::reset;
use crate::cluster::resize::Resize;
use crate::cluster::retry::RetryPolicy;
use crate::cluster::runner::Runner;
use crate::cluster::system::{Executor, System};
use crate::cluster::up::{self, Started, UpOptions};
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
    let (targets, _locks) =
        up::compile_and_lock(topology, &options.for_reset(), executor, on_progress)?;
    let retry = RetryPolicy::for_running_cluster(options.timeout);
    // No baseline is replaced until every cluster has passed its checks.
    let mut clusters = Vec::new();
    for target in &targets {
        ExplicitName::of(&target.topology)?;
        let cluster = ClusterHandle::new(target.plan_for_reuse(), None, executor)?;
        let failures = read_failures(&cluster.engine, target.name())?;
        let mut differences: Vec<_> = failures.iter().map(Difference::of_failure).collect();
        differences.extend(target.resize.iter().flat_map(Resize::changes));
        if !differences.is_empty() {
            return Err(Error::Differs(differences));
        }
        cluster.connect_briefly().map_err(diagnosis::of_host)?;
        let mut summary = Summary::default();
        let reporter = &mut target.reporter(&mut summary, on_progress);
        up::check_settings(target, &mut Runner::new(&cluster, reporter, retry))?;
        clusters.push(cluster);
    }
    for (target, cluster) in targets.iter().zip(&clusters) {
        let mut summary = Summary::default();
        let reporter = &mut target.reporter(&mut summary, on_progress);
        let objects = reset::save(&mut Runner::new(cluster, reporter, retry))?;
        reporter.say(&format!(
            "Saved the baseline of cluster \"{}\", with {}",
            target.name(),
            counted(objects, "object")
        ));
    }
    Ok(())
}
