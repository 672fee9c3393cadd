//! Labels and taints, with one write to each node that lacks something.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use crate::{
    cluster::{
        Progress,
        kubectl::Kubectl,
        live::{LiveNode, LiveTaint},
        matching,
        matching::Matched,
        parallel,
        session::{Attempt, Session},
    },
    difference::{Change, Difference},
    error::Error,
    k8s::Taint,
    plan::PlannedNode,
    record::PoolMarks,
    steps::MarkPolicy,
};

/// A node, and what to change on it.
type Mend<'a> = (&'a LiveNode, Vec<Difference>);

pub(super) fn attempt(policy: MarkPolicy, session: &mut Session<'_>) -> Attempt {
    let nodes = session.nodes()?;
    let matched = Matched::new(session.plan, &nodes);
    if !matched.unmatched.is_empty() {
        return Err(Error::Differs(matched.unmatched).into());
    }
    // Only `up` has compared the record with this topology.
    let earlier = session.seen.record.as_ref().and_then(|stored| stored.record.clone()).filter(|_| session.was_found);
    let mut mends = Vec::new();
    for (planned, live) in matched.pairs {
        session.addresses.insert(planned.name.clone(), live.internal_addresses().cloned().collect());
        let earlier = earlier.as_ref().and_then(|record| record.pools.get(planned.pool.as_deref()?));
        let mut differences = earlier.map(|earlier| edited_since(earlier, planned, live)).unwrap_or_default();
        for difference in matching::of_node(planned, live) {
            if differences.contains(&difference) {
                continue;
            }
            if policy.restores_taints || !may_be_on_purpose(&difference, planned) {
                differences.push(difference);
            } else if !session.is_ours {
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
        Difference::Taint { expected, .. } => {
            !expected.as_ref().is_some_and(|taint| planned.deferred.taints.contains(taint))
        }
        _ => false,
    }
}

/// What the topology has dropped or gained since it last gave the pool its marks.
fn edited_since(earlier: &PoolMarks, planned: &PlannedNode, live: &LiveNode) -> Vec<Difference> {
    let mut differences = Vec::new();
    let dropped = earlier.labels.iter().filter(|key| !planned.labels.contains_key(*key));
    for key in dropped.chain(planned.labels.keys().filter(|key| !earlier.labels.contains(*key))) {
        differences.extend(matching::of_label(key, planned, live));
    }
    for key in earlier.annotations.iter().filter(|key| !planned.annotations.contains_key(*key)) {
        differences.extend(matching::of_annotation(key, planned, live));
    }
    let is_planned = |taint: &Taint| planned.taints.iter().any(|other| other.identity() == taint.identity());
    for dropped in earlier.taints.iter().filter(|taint| !is_planned(taint)) {
        differences.extend(matching::of_taint(dropped, false, live));
    }
    for gained in planned.taints.iter().filter(|taint| !earlier.taints.contains(taint)) {
        differences.extend(matching::of_taint(gained, true, live));
    }
    differences
}

fn write(mends: &[Mend<'_>], policy: MarkPolicy, session: &mut Session<'_>) -> Attempt {
    let kubectl = &session.kubectl;
    let mut failure = None;
    let mut written: Vec<&Mend<'_>> = Vec::new();
    if policy.is_dry_run {
        written.extend(mends);
    } else if mends.len() <= parallel::AT_ONCE {
        let outcomes = parallel::each(mends, |(live, differences)| {
            kubectl.patch_node(&live.metadata.name, &patch(live, differences))
        });
        for (mend, outcome) in mends.iter().zip(outcomes) {
            match outcome {
                Ok(()) => written.push(mend),
                Err(setback) => failure = Some(setback),
            }
        }
    } else {
        let nodes: Vec<LiveNode> = mends.iter().map(|(live, differences)| mended(live, differences)).collect();
        failure = kubectl.replace_nodes(&nodes).err();
        written = if failure.is_none() { mends.iter().collect() } else { arrived(mends, &nodes, kubectl) };
    }
    // What was written is told even if another write failed.
    for difference in written.iter().flat_map(|(_, differences)| differences) {
        session.tell(Progress::Changed(&Change { difference: difference.clone() }));
        session.seen.nodes = None;
    }
    failure.map_or(Ok(()), Err)
}

/// Those of a list that were written, though the list as a whole failed.
fn arrived<'m, 'a>(mends: &'m [Mend<'a>], sent: &[LiveNode], kubectl: &Kubectl<'_>) -> Vec<&'m Mend<'a>> {
    let now = kubectl.nodes().unwrap_or_default();
    let by_name: HashMap<&str, &LiveNode> = now.iter().map(|node| (node.metadata.name.as_str(), node)).collect();
    let is_there = |sent: &LiveNode| {
        let found = by_name.get(sent.metadata.name.as_str());
        found.is_some_and(|found| found.metadata.labels == sent.metadata.labels && found.taints().eq(sent.taints()))
    };
    mends.iter().zip(sent).filter(|(_, sent)| is_there(sent)).map(|(mend, _)| mend).collect()
}

fn mended(live: &LiveNode, differences: &[Difference]) -> LiveNode {
    let mut node = live.clone();
    for difference in differences {
        match difference {
            Difference::Label { key, expected: Some(value), .. } => {
                node.metadata.labels.insert(key.clone(), value.clone());
            }
            Difference::Label { key, .. } => drop(node.metadata.labels.remove(key)),
            Difference::Annotation { key, expected: Some(value), .. } => {
                node.metadata.annotations.insert(key.clone(), value.clone());
            }
            Difference::Annotation { key, .. } => drop(node.metadata.annotations.remove(key)),
            Difference::Taint { expected, found, .. } => {
                node.spec.taints.retain(|live| Some(&live.taint) != found.as_ref());
                node.spec
                    .taints
                    .extend(expected.clone().map(|taint| LiveTaint { taint, rest: serde_json::Map::new() }));
            }
            _ => {}
        }
    }
    node
}

/// Labels merge by key. Taints are one list, so a change to them holds only for the version that was read.
fn patch(live: &LiveNode, differences: &[Difference]) -> Json {
    let mut patch = json!({});
    for difference in differences {
        match difference {
            Difference::Label { key, expected, .. } => patch["metadata"]["labels"][key] = json!(expected),
            Difference::Annotation { key, expected, .. } => patch["metadata"]["annotations"][key] = json!(expected),
            _ => {}
        }
    }
    if differences.iter().any(|difference| matches!(difference, Difference::Taint { .. })) {
        patch["metadata"]["resourceVersion"] = json!(live.metadata.resource_version);
        patch["spec"]["taints"] = json!(mended(live, differences).spec.taints);
    }
    patch
}
