//! `load`: reconciles a running cluster's images alone, and the workloads that use them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::base::diagnostic::{listed, quoted};
use crate::base::error::Error;
use crate::cluster::builds::Builds;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::progress::Progress;
use crate::cluster::reconcile::reconcile;
use crate::cluster::reporter::{Reporter, Summary};
use crate::cluster::resize;
use crate::cluster::resources::{self, Images};
use crate::cluster::retry::RetryPolicy;
use crate::cluster::runner::Runner;
use crate::cluster::system::{Executor, System};
use crate::cluster::up::UpOptions;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::ImageLoad;

/// How [`load`](crate::load) works.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Images of the engine, or paths of archives such as `app.tar` and `app.tar.gz`. Default: those of `loadImages`.
    pub images: Vec<String>,
    /// The one pool that gets them. Default: every node.
    pub pool: Option<String>,
    /// A flag that makes `load` stop.
    pub interrupt: Option<Arc<AtomicBool>>,
}

pub(crate) fn load(
    system: &dyn System,
    plan: &Plan,
    options: &LoadOptions,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Vec<String>, Error> {
    if let Some(pool) = &options.pool {
        check_pool(pool, plan)?;
    }
    let mut loads: Vec<ImageLoad> = options.images.iter().map(|source| named(source)).collect();
    if loads.is_empty() {
        loads.clone_from(&plan.provisioning.images);
    }
    let executor = Executor::new(system, options.interrupt.as_deref());
    let plan = &resize::placed(plan, executor)?;
    let cluster = ClusterHandle::new(plan, None, executor)?;
    let mut nodes = Vec::new();
    for container in cluster.kind.containers()? {
        let planned = plan.nodes.iter().find(|node| node.container == container);
        let pool = planned.and_then(|node| node.pool.clone());
        if options.pool.is_none() || pool == options.pool {
            nodes.push((container, pool));
        }
    }

    let (mut summary, mut changes) = (Summary::default(), Vec::new());
    let mut reporter = Reporter::new(&mut summary, |progress| {
        if let Progress::Changed(change) = progress {
            changes.push(change.to_string());
        }
        on_progress(progress);
    });
    let retry = RetryPolicy::for_running_cluster(UpOptions::default().timeout);
    let mut runner = Runner::new(&cluster, &mut reporter, RetryPolicy::QUERY);
    Builds::default().run(&loads, &mut runner)?;
    reconcile(
        &mut [Box::new(Images::new(loads.clone(), nodes))],
        &mut runner,
    )?;
    match cluster.connect_briefly() {
        Ok(()) => reconcile(
            &mut resources::workloads(loads),
            &mut Runner { retry, ..runner },
        )?,
        Err(error @ (Error::Program { .. } | Error::MissingProgram { .. })) => {
            reporter.warn(format!("no workload was restarted: {}", error.summary()));
        }
        Err(error) => return Err(error),
    }
    drop(reporter);
    Ok(changes)
}

fn named(source: &str) -> ImageLoad {
    ImageLoad {
        is_archive: [".tar", ".tar.gz", ".tgz", ".tar.zst"]
            .iter()
            .any(|ending| source.ends_with(ending)),
        source: source.into(),
        place: "load".into(),
        ..ImageLoad::default()
    }
}

fn check_pool(pool: &str, plan: &Plan) -> Result<(), Error> {
    let what = if plan.pool(pool).is_none() {
        format!(
            "there is no pool {} among {}",
            quoted(pool),
            listed(plan.pools.iter().map(|pool| quoted(&pool.name)))
        )
    } else if plan.simulated.iter().any(|node| node.pool == pool) {
        format!(
            "the pool {} is simulated, and has no container to load into",
            quoted(pool)
        )
    } else {
        return Ok(());
    };
    Err(Error::Missing {
        place: "--pool".into(),
        what,
    })
}
