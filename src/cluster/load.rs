use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::engine::Engine;
use super::images;
use super::kind::Kind;
use crate::base::diagnostic::quoted;
use crate::base::error::Error;
use crate::cluster::system::{Executor, Machine, System};
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::ImageLoad;

/// How [`load`] works.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Images of the engine, or paths of archives that end in `.tar`. Default: those of `loadImages`.
    pub images: Vec<String>,
    /// The one pool that gets them. Default: every node.
    pub pool: Option<String>,
    /// Set it to stop.
    pub interrupt: Option<Arc<AtomicBool>>,
}

/// Loads images into the nodes of a running cluster that lack them, and gives a line for each.
///
/// # Errors
///
/// [`Error::Missing`] for an image, an archive or a pool, [`Error::UnknownCluster`], or [`Error::Program`].
pub fn load(plan: &Plan, options: &LoadOptions) -> Result<Vec<String>, Error> {
    load_on(&Machine, plan, options)
}

pub(crate) fn load_on(
    system: &dyn System,
    plan: &Plan,
    options: &LoadOptions,
) -> Result<Vec<String>, Error> {
    if let Some(pool) = options
        .pool
        .as_ref()
        .filter(|pool| plan.pool(pool).is_none())
    {
        return Err(Error::Missing {
            place: "--pool".into(),
            what: format!(
                "there is no pool {} among {}",
                quoted(pool),
                crate::base::diagnostic::listed(plan.pools.iter().map(|pool| quoted(&pool.name)))
            ),
        });
    }
    if let Some(node) = plan
        .simulated
        .iter()
        .find(|node| Some(&node.pool) == options.pool.as_ref())
    {
        let what = format!(
            "the pool {} is simulated, and has no container to load into",
            quoted(&node.pool)
        );
        return Err(Error::Missing {
            place: "--pool".into(),
            what,
        });
    }
    let named = |source: &String| ImageLoad {
        is_archive: Path::new(source)
            .extension()
            .is_some_and(|extension| extension == "tar"),
        source: source.clone(),
        pools: None,
        is_optional: false,
        place: "load".into(),
    };
    let loads = if options.images.is_empty() {
        plan.provisioning.images.clone()
    } else {
        options.images.iter().map(named).collect()
    };
    let (executor, pool) = (
        Executor::new(system, options.interrupt.as_deref()),
        options.pool.as_deref(),
    );
    let (engine, kind) = (
        Engine::new(executor),
        Kind {
            cluster: &plan.name,
            kubeconfig: None,
            executor,
        },
    );
    let (found, containers) = executor.both(|| images::find(&loads, &engine), || kind.containers());
    let (found, containers) = (found?, containers?);
    let pool_of = |container: &str| {
        plan.nodes
            .iter()
            .find(|node| node.container == container)?
            .pool
            .as_deref()
    };
    let mut nodes: Vec<_> = containers
        .iter()
        .map(|container| (container.as_str(), pool_of(container)))
        .collect();
    nodes.retain(|(_, own)| pool.is_none() || *own == pool);
    images::load(&found, &nodes, &engine, false)
}
