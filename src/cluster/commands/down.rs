//! Deletes the clusters that the user names.

use std::path::{Path, PathBuf};

use super::names::{Keyed, means_the_whole_name, readings};
use crate::base::error::Error;
use crate::cluster::clients::kind::Kind;
use crate::cluster::deletion::{Deletable, ExplicitName, delete};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks::ClusterLocks;
use crate::cluster::preflight::{self, Passed};
use crate::cluster::progress::Progress;
use crate::cluster::resources::has_this_teardown;
use crate::cluster::system::{Executor, Machine, System};
use crate::cluster::{hooks, logs};
use crate::compile::Topology;
use crate::compile::plan::Plan;

/// How [`down_with`](crate::down_with) works.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DownOptions {
    /// The kubeconfig that loses the cluster's context. Default: the one that kind chooses.
    pub kubeconfig: Option<PathBuf>,
    /// The folder that first gets `kind export logs`.
    pub logs: Option<PathBuf>,
    /// Whether kind is kept from the terminal's Ctrl-C, for a caller that handles it and is cleaning up.
    pub ignores_interrupts: bool,
    /// For [`down_all`](crate::down_all): whether the topology is only a default, which the user did not choose. A name in its
    /// [`Options`](crate::Options) is then enough, and may be the whole name of a cluster.
    pub topology_is_optional: bool,
}

impl DownOptions {
    pub(super) fn executor<'a>(&self, system: &'a dyn System) -> Executor<'a> {
        if self.ignores_interrupts {
            Executor::uninterruptible(system)
        } else {
            Executor::new(system, None)
        }
    }
}

/// Deletes one cluster by its name, and returns whether there was one.
pub(crate) fn down_named(
    system: &dyn System,
    name: &str,
    options: &DownOptions,
    tell: &mut dyn FnMut(Progress<'_>),
) -> Result<bool, Error> {
    let (name, executor) = (ExplicitName::typed(name)?, options.executor(system));
    let passed = preflight::for_down(options.logs.as_deref())?;
    let locks = ClusterLocks::take([name.as_str()], executor, tell)?;
    down_one(
        &(None, name),
        None,
        &passed,
        &locks,
        options,
        executor,
        tell,
    )
}

/// Deletes a topology's clusters.
pub(crate) fn down(
    system: &dyn System,
    topology: &Topology,
    options: &DownOptions,
    tell: &mut dyn FnMut(Progress<'_>),
) -> Result<(), Error> {
    let executor = options.executor(system);
    let (mut clusters, whole_name) = readings(topology, options.topology_is_optional)?;
    let passed = preflight::for_down(options.logs.as_deref())?;
    let names = clusters
        .iter()
        .map(|(_, name)| name)
        .chain(&whole_name)
        .map(ExplicitName::as_str);
    let locks = ClusterLocks::take(names, executor, tell)?;
    if let Some(whole_name) = whole_name
        && means_the_whole_name(&whole_name, &clusters, executor, ambiguous)?
    {
        clusters = vec![(None, whole_name)];
    }

    let mut outcome = Ok(());
    for cluster in &clusters {
        let name = cluster.1.as_str();
        let teardown = teardown_of(cluster, topology, options, executor, tell);
        match down_one(
            cluster,
            teardown.as_ref(),
            &passed,
            &locks,
            options,
            executor,
            tell,
        ) {
            Ok(true) => tell(Progress::Step(&format!("Deleted cluster \"{name}\"."))),
            Ok(false) => tell(Progress::Step(&format!("There is no cluster \"{name}\"."))),
            Err(error) => {
                if clusters.len() > 1 {
                    tell(Progress::Warning(&format!(
                        "cluster \"{name}\" may be left: {}",
                        error.summary()
                    )));
                }
                outcome = outcome.and(Err(error));
            }
        }
    }
    outcome
}

fn ambiguous(name: &str, others: &str) -> String {
    format!(
        "so nothing is deleted; run `kind-config down topology.yaml --name {name}` to delete {others}, or `kind delete cluster --name {name}` to delete {name}"
    )
}

/// Returns the plan whose `teardown` is to run before a cluster is deleted.
fn teardown_of(
    (key, name): &Keyed,
    topology: &Topology,
    options: &DownOptions,
    executor: Executor<'_>,
    tell: &mut dyn FnMut(Progress<'_>),
) -> Option<Plan> {
    let (_, own) = topology
        .split(&Machine)
        .into_iter()
        .find(|(own, _)| own == key)?;
    let plan = match own.plan_for_teardown(&Machine) {
        Ok(plan) => plan.filter(|plan| plan.name == name.as_str())?,
        Err(error) => {
            let cause = error.to_string();
            tell(Progress::Warning(&format!(
                "`teardown` does not run, since the topology has an error\n{}",
                cause.trim_end()
            )));
            return None;
        }
    };
    // The file was not named, and may be another project's.
    if options.topology_is_optional && topology.name_from_outside().is_some() {
        let cluster = ClusterHandle::new(&plan, None, executor).ok()?;
        if cluster.kind.exists().unwrap_or(true) && !has_this_teardown(&cluster) {
            tell(Progress::Step(&format!(
                "Skipped `teardown`, since cluster \"{}\" is not known to have been set up with it; name the topology's file to run it",
                plan.name
            )));
            return None;
        }
    }
    Some(plan)
}

/// Returns whether there was such a cluster.
fn down_one(
    (key, name): &Keyed,
    teardown: Option<&Plan>,
    passed: &Passed,
    locks: &ClusterLocks,
    options: &DownOptions,
    executor: Executor<'_>,
    tell: &mut dyn FnMut(Progress<'_>),
) -> Result<bool, Error> {
    let kind = Kind {
        cluster: name.as_str(),
        kubeconfig: options.kubeconfig.as_deref(),
        executor,
    };
    // Even with no containers there may be a context to remove, and a kind that cannot list may still delete.
    let existed = kind.exists().unwrap_or(true);
    if existed && locks.is_in_use(kind.cluster, executor.system)? {
        tell(Progress::Warning(&format!(
            "a `kind-config run` is still using cluster \"{}\"",
            kind.cluster
        )));
    }
    if let Some(folder) = &options.logs {
        logs::save(kind, &logs::folder_for(folder, key.as_deref()), tell);
    }
    if existed && let Some(plan) = teardown {
        hooks::teardown(plan, executor, tell);
    }
    delete(
        Deletable::named(name, passed),
        locks,
        kind.kubeconfig,
        executor,
    )
    .map(|()| existed)
}

pub(crate) fn save_logs(
    system: &dyn System,
    name: &str,
    folder: &Path,
    tell: &mut dyn FnMut(Progress<'_>),
) {
    let kind = Kind {
        cluster: name,
        kubeconfig: None,
        executor: Executor::new(system, None),
    };
    logs::save(kind, folder, tell);
}
