//! Makes, mends and removes simulated nodes.

use std::collections::BTreeMap;

use serde_json::json;

use crate::base::diagnostic::{counted, listed};
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::Progress;
use crate::cluster::fleet::{Fleet, Kept, ManagerFlags, NodeMaker};
use crate::cluster::kubectl::{Kubectl, node_named};
use crate::cluster::live::LiveNode;
use crate::cluster::session::{Attempt, Session, wait_for};
use crate::cluster::step_list::MarkPolicy;
use crate::cluster::system::AT_ONCE;

/// For one kubectl, which sends them one after another.
pub(super) const BATCH: usize = 125;

pub(super) fn attempt(policy: MarkPolicy, session: &mut Session<'_>) -> Attempt {
    let nodes = session.nodes()?;
    let mut fleet = Fleet::new(session.plan, &nodes);
    if !fleet.taken.is_empty() {
        return Err(Error::NameTaken(format!(
            "kind-config did not make the Node {}",
            listed(fleet.taken)
        ))
        .into());
    }
    let has_changed = [
        remove(&fleet, session)?,
        create(&fleet, &nodes, session)?,
        mend(&mut fleet.kept, policy, session)?,
    ];
    if session.is_dry_run {
        return Ok(());
    }
    if has_changed.contains(&true) {
        session.seen.nodes = None;
    }
    let nodes = session.nodes()?;
    let fleet = Fleet::new(session.plan, &nodes);
    let unready = fleet
        .kept
        .iter()
        .filter(|kept| !kept.live.is_ready())
        .map(|kept| kept.planned);
    let pending = wait_for(
        unready
            .chain(fleet.missing)
            .map(|node| node.name.clone())
            .collect(),
    );
    super::simulator::has_taken_over(session).and(pending)
}

/// Several kubectls at once, with the count so far after each round.
fn in_batches<T: Sync>(
    items: &[T],
    verb: &str,
    session: &mut Session<'_>,
    send: impl Fn(&[T], &Kubectl<'_>) -> Attempt + Sync,
) -> Attempt {
    let mut done = 0;
    for round in items.chunks(BATCH * AT_ONCE / 2) {
        let (kubectl, batches) = (&session.kubectl, round.chunks(BATCH).collect::<Vec<_>>());
        kubectl
            .executor
            .each(&batches, |batch| send(batch, kubectl))
            .into_iter()
            .collect::<Attempt>()?;
        done += round.len();
        if items.len() > BATCH {
            session.tell(Progress::Counted {
                what: &format!("simulated nodes {verb}"),
                done,
                total: items.len(),
            });
        }
    }
    Ok(())
}

fn remove(fleet: &Fleet<'_>, session: &mut Session<'_>) -> Attempt<bool> {
    if fleet.extra.is_empty() {
        return Ok(false);
    }
    let description = format!(
        "remove {}: {}",
        counted(fleet.extra.len(), "simulated node"),
        listed(fleet.extra.iter().copied())
    );
    session.change(&description, |session| {
        in_batches(&fleet.extra, "removed", session, |names, kubectl| {
            kubectl.delete_all(&names.iter().copied().map(node_named).collect::<Vec<_>>())
        })
    })?;
    Ok(true)
}

fn create(fleet: &Fleet<'_>, nodes: &[LiveNode], session: &mut Session<'_>) -> Attempt<bool> {
    if fleet.missing.is_empty() {
        return Ok(false);
    }
    let maker = NodeMaker::new(
        fleet.missing.len(),
        &ManagerFlags::read(&session.kubectl)?,
        nodes,
        &fleet.extra,
    )?;
    let names = listed(fleet.missing.iter().map(|node| node.name.as_str()));
    let numbered: Vec<_> = fleet.missing.iter().enumerate().collect();
    session.change(
        &format!(
            "create {}: {names}",
            counted(numbered.len(), "simulated node")
        ),
        |session| {
            in_batches(&numbered, "created", session, |batch, kubectl| {
                kubectl.create_all(
                    &batch
                        .iter()
                        .map(|(index, node)| maker.object(*index, node))
                        .collect::<Vec<_>>(),
                )
            })
        },
    )?;
    Ok(true)
}

fn mend(kept: &mut [Kept<'_>], policy: MarkPolicy, session: &mut Session<'_>) -> Attempt<bool> {
    if policy.restores_taints {
        for kept in kept.iter_mut() {
            kept.marks.append(&mut kept.removed_taints);
        }
    } else if let Some(first) = kept.iter().flat_map(|kept| &kept.removed_taints).next() {
        let advice =
            "in case that is on purpose; `kind-config apply --taints` mends it on every node";
        session.warn(format!("{first}, and is left so, {advice}"));
    }
    // Resources go first, since the write of the marks forgets which were dropped.
    let has_resized = resize(kept, session)?;
    if has_resized && !session.is_dry_run {
        return Err(crate::cluster::session::Setback::Waiting(vec![
            "the resized nodes".into(),
        ]));
    }
    let outdated: Vec<&Kept<'_>> = kept.iter().filter(|kept| kept.mended().is_some()).collect();
    if !session.is_dry_run {
        in_batches(&outdated, "changed", session, |batch, kubectl| {
            kubectl.replace_nodes(
                &batch
                    .iter()
                    .filter_map(|kept| kept.mended())
                    .collect::<Vec<_>>(),
            )
        })?;
    }
    tell(outdated.iter().flat_map(|kept| &kept.marks), session);
    Ok(!outdated.is_empty())
}

fn resize(kept: &[Kept<'_>], session: &mut Session<'_>) -> Attempt<bool> {
    let mut by_change: BTreeMap<BTreeMap<&String, &Option<String>>, Vec<&str>> = BTreeMap::new();
    for kept in kept.iter().filter(|kept| !kept.resources.is_empty()) {
        let amounts = kept
            .resources
            .iter()
            .filter_map(|difference| match difference {
                Difference::Resource { name, expected, .. } => Some((name, expected)),
                _ => None,
            });
        by_change
            .entry(amounts.collect())
            .or_default()
            .push(&kept.planned.name);
    }
    if !session.is_dry_run {
        for (amounts, names) in &by_change {
            let patch = json!({"status": {"capacity": amounts, "allocatable": amounts}});
            in_batches(names, "resized", session, |names, kubectl| {
                kubectl.patch_status(names, &patch)
            })?;
        }
    }
    tell(kept.iter().flat_map(|kept| &kept.resources), session);
    Ok(!by_change.is_empty())
}

fn tell<'a>(differences: impl Iterator<Item = &'a Difference>, session: &mut Session<'_>) {
    for difference in differences {
        session.mended(difference.clone());
    }
}
