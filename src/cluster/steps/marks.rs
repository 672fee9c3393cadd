//! Labels and taints, with one write to each node that lacks something.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::kubectl::Kubectl;
use crate::cluster::live::LiveNode;
use crate::cluster::matching;
use crate::cluster::matching::Matched;
use crate::cluster::session::{Attempt, Session};
use crate::cluster::step_list::MarkPolicy;
use crate::cluster::system::AT_ONCE;
use crate::compile::plan::PlannedNode;

/// A node, and what to change on it.
type Mend<'a> = (&'a LiveNode, Vec<Difference>);

pub(super) fn attempt(policy: MarkPolicy, session: &mut Session<'_>) -> Attempt {
    let nodes = session.nodes()?;
    let matched = Matched::new(session.plan, &nodes);
    if !matched.unmatched.is_empty() {
        return Err(Error::Differs(matched.unmatched).into());
    }
    // Only `up` has compared the record with this topology.
    let earlier = session
        .seen
        .record
        .as_ref()
        .and_then(|stored| stored.record.clone())
        .filter(|_| session.was_found);
    let mut mends = Vec::new();
    for (planned, live) in matched.pairs {
        session.addresses.insert(
            planned.name.clone(),
            live.internal_addresses().cloned().collect(),
        );
        let earlier = earlier
            .as_ref()
            .and_then(|record| record.pools.get(planned.pool.as_deref()?));
        let mut differences = earlier
            .map(|earlier| matching::edited_since(earlier, planned.metadata(), live))
            .unwrap_or_default();
        for difference in matching::of_node(planned, live) {
            if differences.contains(&difference) {
                continue;
            }
            if policy.restores_taints || !may_be_on_purpose(&difference, planned) {
                differences.push(difference);
            } else if !session.is_ours() {
                session.warn(format!(
                    "{difference}, and is left so, in case that is on purpose; `kind-config apply --taints` mends it"
                ));
            }
        }
        if !differences.is_empty() {
            mends.push((live, differences));
        }
    }
    write(&mends, policy, session)
}

fn may_be_on_purpose(difference: &Difference, planned: &PlannedNode) -> bool {
    match difference {
        Difference::Taint { expected, .. } => !expected
            .as_ref()
            .is_some_and(|taint| planned.deferred.taints.contains(taint)),
        _ => false,
    }
}

fn write(mends: &[Mend<'_>], policy: MarkPolicy, session: &mut Session<'_>) -> Attempt {
    let kubectl = &session.kubectl;
    let mut failure = None;
    let mut written: Vec<&Mend<'_>> = Vec::new();
    if policy.is_dry_run {
        written.extend(mends);
    } else if mends.len() <= AT_ONCE {
        let outcomes = kubectl.executor.each(mends, |(live, differences)| {
            kubectl.patch_node(&live.metadata.name, &patch(live, differences))
        });
        for (mend, outcome) in mends.iter().zip(outcomes) {
            match outcome {
                Ok(()) => written.push(mend),
                Err(setback) => failure = Some(setback),
            }
        }
    } else {
        let nodes: Vec<LiveNode> = mends
            .iter()
            .map(|(live, differences)| live.mended(differences))
            .collect();
        failure = kubectl.replace_nodes(&nodes).err();
        written = if failure.is_none() {
            mends.iter().collect()
        } else {
            arrived(mends, &nodes, kubectl)
        };
    }
    // What was written is told even if another write failed.
    for difference in written.iter().flat_map(|(_, differences)| differences) {
        session.mended(difference.clone());
        session.seen.nodes = None;
    }
    failure.map_or(Ok(()), Err)
}

/// Those of a list that were written, though the list as a whole failed.
fn arrived<'m, 'a>(
    mends: &'m [Mend<'a>],
    sent: &[LiveNode],
    kubectl: &Kubectl<'_>,
) -> Vec<&'m Mend<'a>> {
    let now = kubectl.nodes().unwrap_or_default();
    let by_name: HashMap<&str, &LiveNode> = now
        .iter()
        .map(|node| (node.metadata.name.as_str(), node))
        .collect();
    let is_there = |sent: &LiveNode| {
        let found = by_name.get(sent.metadata.name.as_str());
        found.is_some_and(|found| {
            found.metadata.labels == sent.metadata.labels && found.taints().eq(sent.taints())
        })
    };
    mends
        .iter()
        .zip(sent)
        .filter(|(_, sent)| is_there(sent))
        .map(|(mend, _)| mend)
        .collect()
}

/// Labels merge by key. Taints are one list, so a change to them holds only for the version that was read.
fn patch(live: &LiveNode, differences: &[Difference]) -> Json {
    let mut patch = json!({});
    for difference in differences {
        match difference {
            Difference::Label { key, expected, .. } => {
                patch["metadata"]["labels"][key] = json!(expected)
            }
            Difference::Annotation { key, expected, .. } => {
                patch["metadata"]["annotations"][key] = json!(expected)
            }
            _ => {}
        }
    }
    if differences
        .iter()
        .any(|difference| matches!(difference, Difference::Taint { .. }))
    {
        patch["metadata"]["resourceVersion"] = json!(live.metadata.resource_version);
        patch["spec"]["taints"] = json!(live.mended(differences).spec.taints);
    }
    patch
}
