//! Gives a running cluster what its topology states, with at most one write to each node.

use std::sync::{Arc, atomic::AtomicBool};

use serde_json::{Value as Json, json};

use super::{
    api_server::{ApiServer, LiveNode, LiveTaint},
    kind::Kind,
    matching,
    matching::Matched,
    parallel,
};
use crate::{
    difference::{Change, Difference},
    error::Error,
    plan::{Plan, PlannedNode},
};

const ATTEMPTS: usize = 8;
const WRITES_AT_ONCE: usize = 8;

/// How [`apply`] works.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApplyOptions {
    /// Whether to report the changes without making them.
    pub dry_run: bool,
    /// Whether to restore every stated taint, which a controller may have removed on purpose.
    /// Deferred taints are set either way.
    pub taints: bool,
    /// Set it, from a signal handler for instance, to stop with [`Error::Interrupted`].
    pub interrupt: Option<Arc<AtomicBool>>,
}

/// Gives the cluster that the plan names its labels and deferred changes, and calls `on_change` for
/// each once it is made. Nodes that lack nothing are not written to.
///
/// # Errors
///
/// [`Error::Differs`], before any write, if the cluster's nodes are not the plan's.
/// [`Error::UnknownCluster`], [`Error::MissingProgram`] or [`Error::Program`] if it cannot be reached.
pub fn apply(plan: &Plan, options: &ApplyOptions, mut on_change: impl FnMut(&Change)) -> Result<(), Error> {
    let server = ApiServer::of(Kind { interrupt: options.interrupt.as_deref(), ..Kind::new(&plan.name) })?;
    apply_to(&server, plan, &server.nodes()?, options, &mut on_change).map(drop)
}

/// What the cluster that the plan names lacks of it. Set `interrupt` to stop early.
///
/// # Errors
///
/// [`Error::UnknownCluster`], [`Error::MissingProgram`] or [`Error::Program`] if it cannot be reached.
pub fn verify(plan: &Plan, interrupt: Option<&AtomicBool>) -> Result<Vec<Difference>, Error> {
    let nodes = ApiServer::of(Kind { interrupt, ..Kind::new(&plan.name) })?.nodes()?;
    Ok(Matched::new(plan, &nodes).differences())
}

/// Says whether anything was to be changed.
pub(super) fn apply_to(
    server: &ApiServer<'_>,
    plan: &Plan,
    nodes: &[LiveNode],
    options: &ApplyOptions,
    on_change: &mut dyn FnMut(&Change),
) -> Result<bool, Error> {
    let matched = Matched::new(plan, nodes);
    if !matched.unmatched.is_empty() {
        return Err(Error::Differs(matched.unmatched));
    }
    let mut any = false;
    for pairs in matched.pairs.chunks(WRITES_AT_ONCE) {
        let outcomes = parallel::each(pairs, |(planned, live)| mend(server, planned, live, options));
        // What was written is told even if another write failed.
        for difference in outcomes.iter().flatten().flatten() {
            any = true;
            on_change(&Change { difference: difference.clone() });
        }
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))?;
    }
    Ok(any)
}

fn mend(
    server: &ApiServer<'_>,
    planned: &PlannedNode,
    live: &LiveNode,
    options: &ApplyOptions,
) -> Result<Vec<Difference>, Error> {
    let mut live = live.clone();
    for _ in 0..ATTEMPTS {
        let mut differences = matching::of_node(planned, &live);
        differences.retain(|difference| match difference {
            Difference::Taint { expected, .. } => {
                options.taints || expected.as_ref().is_some_and(|taint| planned.deferred.taints.contains(taint))
            }
            _ => true,
        });
        if differences.is_empty()
            || options.dry_run
            || server.patch_node(&live.metadata.name, &patch(&live, &differences))?
        {
            return Ok(differences);
        }
        live = server.node(&live.metadata.name)?;
    }
    Err(Error::Program {
        command: "kubectl patch node".into(),
        output: format!("{} changed during each of {ATTEMPTS} attempts", planned.name),
        help: "something else keeps writing to the node; try again when it is done",
    })
}

/// Labels merge by key. Taints are one list, so a change to them holds only for the version that was read.
fn patch(live: &LiveNode, differences: &[Difference]) -> Json {
    let mut patch = json!({});
    let mut taints = live.spec.taints.clone();
    for difference in differences {
        match difference {
            Difference::Label { key, expected, .. } => patch["metadata"]["labels"][key] = json!(expected),
            Difference::Taint { expected, found, .. } => {
                taints.retain(|live| Some(&live.taint) != found.as_ref());
                taints.extend(expected.clone().map(|taint| LiveTaint { taint, rest: serde_json::Map::new() }));
                patch["metadata"]["resourceVersion"] = json!(live.metadata.resource_version);
                patch["spec"]["taints"] = json!(taints);
            }
            Difference::MissingNode { .. } | Difference::ExtraNode { .. } => {}
        }
    }
    patch
}
