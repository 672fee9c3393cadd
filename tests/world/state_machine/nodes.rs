//! What may happen to the nodes of a cluster that stays: which command may add, remove, stop or break them.

use std::collections::{BTreeMap, BTreeSet};

use super::Tally;
use super::invariants::{Verdict, require};
use super::model::Typed;
use crate::world::fake::{Container, World};
use crate::world::invoke::{Command, Ran};

const OWN_NODES: &str = "a worker is removed only by a topology that has had it, and is named";
const WHOLE_NODES: &str = "a command that fails leaves no half-made worker and no placeholder";
const STAYS_UP: &str = "only stop and fail take a node down, and a fail that fails takes none";
const FAILURE_SHOWS: &str =
    "after fail or stop succeeds the nodes are down, and list and verify say so";
const COMES_BACK: &str =
    "after start, recover or up succeeds, every node is back, at its old address or with a warning";

#[derive(Default)]
pub struct Nodes {
    /// By a container's ID, the files of the topologies that were used on it: `true` is the other file.
    files: BTreeMap<String, BTreeSet<bool>>,
    /// The workers that a command may have left half made or half removed, or failed with no way to undo it.
    doubtful: BTreeSet<String>,
}

impl Nodes {
    pub fn judge(
        &mut self,
        before: &[Container],
        world: &World,
        commands: &[(&Typed, &Ran)],
        tally: &mut Tally,
    ) -> Verdict {
        let now = world.engine().containers.clone();
        let is_placeholder = |each: &Container| each.name.contains("placeholder");
        // They end by themselves.
        world
            .engine()
            .containers
            .retain(|each| !is_placeholder(each));
        let mut verdict = Ok(());
        if let [(typed, ran)] = commands {
            let mut stayed: Vec<&Container> = before.iter().collect();
            stayed.retain(|old| {
                let first = before
                    .iter()
                    .find(|each| Some(each.name.as_str()) == first_of(old).as_deref());
                first.is_some_and(|first| now.iter().any(|each| each.id == first.id))
            });
            let is_left = now.iter().any(is_placeholder) && !ran.has_met_its_fault;
            verdict = require(!is_left, WHOLE_NODES, || "a placeholder is left".into())
                .and(self.resizes(&stayed, &now, typed, ran, tally))
                .and(failures(&stayed, &now, typed, ran, world, tally));
        }
        for (typed, ran) in commands {
            let uses_the_topology =
                typed.start_flags().is_some() || matches!(typed.command, Command::Apply { .. });
            for node in now.iter().filter(|_| uses_the_topology) {
                let is_new = before.iter().all(|old| old.id != node.id);
                if is_new
                    || node
                        .cluster()
                        .is_some_and(|name| typed.naming.targets().iter().any(|each| each == name))
                {
                    self.files
                        .entry(node.id.clone())
                        .or_default()
                        .insert(typed.input.is_other_file);
                    self.doubtful
                        .extend((!ran.is_ok() && ran.has_met_its_fault).then(|| node.id.clone()));
                }
            }
        }
        verdict
    }

    fn resizes(
        &self,
        stayed: &[&Container],
        now: &[Container],
        typed: &Typed,
        ran: &Ran,
        tally: &mut Tally,
    ) -> Verdict {
        for old in stayed
            .iter()
            .filter(|old| now.iter().all(|each| each.id != old.id))
        {
            *tally.entry("removed a worker").or_default() += 1;
            let has_had_it = self
                .files
                .get(&old.id)
                .is_some_and(|files| files.contains(&typed.input.is_other_file));
            let is_named = !ran.is_ok()
                || ran
                    .progress
                    .contains(&format!("{}: drain and remove", old.name));
            let is_allowed = (has_had_it && is_named && !typed.naming.is_empty())
                || self.doubtful.contains(&old.id);
            require(
                is_allowed && old.name.contains("-worker"),
                OWN_NODES,
                || format!("{old:?}\n{}", ran.progress),
            )?;
        }
        if ran.progress.contains("Not removing") {
            *tally.entry("kept another topology's worker").or_default() += 1;
        }
        for new in now
            .iter()
            .filter(|each| each.labels.contains_key("kind-config.added"))
        {
            if stayed.iter().all(|old| old.id != new.id)
                && stayed.iter().any(|old| old.cluster() == new.cluster())
            {
                *tally.entry("added a worker").or_default() += 1;
                let is_excused =
                    ran.outcome.is_none() || ran.progress.contains("what is left of the new nodes");
                require(
                    !new.registration.is_null() || is_excused,
                    WHOLE_NODES,
                    || format!("{new:?}\n{}", ran.progress),
                )?;
            }
        }
        Ok(())
    }
}

fn first_of(node: &Container) -> Option<String> {
    Some(format!("{}-control-plane", node.cluster()?))
}

fn failures(
    stayed: &[&Container],
    now: &[Container],
    typed: &Typed,
    ran: &Ran,
    world: &World,
    tally: &mut Tally,
) -> Verdict {
    let targets = typed.naming.targets();
    let failed = match (&typed.command, &ran.outcome) {
        (Command::Fail(..), Some(Ok(containers))) => containers.clone(),
        _ => Vec::new(),
    };
    for old in stayed {
        let Some(node) = now.iter().find(|each| each.id == old.id) else {
            continue;
        };
        let detail = || format!("{old:?} became {node:?}\n{}", ran.progress);
        let cluster = node.cluster().unwrap();
        let is_named = targets.iter().any(|name| name == cluster)
            && typed.naming.whole_name().is_none_or(|_| targets.len() == 1);
        let may_go_down = match typed.command {
            Command::Stop => true,
            // With several clusters, an earlier one may have had its failure.
            Command::Fail(..) if !ran.is_ok() => {
                ran.outcome.is_none() || ran.progress.contains("all the same") || targets.len() > 1
            }
            _ => {
                failed.contains(&node.name)
                    || (!ran.is_ok() && ran.progress.contains("so that the control planes get"))
            }
        };
        require(
            node.is_healthy() || !old.is_healthy() || may_go_down,
            STAYS_UP,
            detail,
        )?;
        if !is_named || !ran.is_ok() {
            continue;
        }
        if failed.contains(&node.name) || matches!(typed.command, Command::Stop) {
            *tally.entry("took a node down").or_default() += 1;
            require(!node.is_healthy(), FAILURE_SHOWS, detail)?;
        }
        let brings_back = match &typed.command {
            Command::Start | Command::Up(_) | Command::Reset(_) => true,
            // It leaves a container that someone else has stopped.
            Command::Recover(None) => old.is_running,
            _ => false,
        };
        if brings_back {
            if !old.is_healthy() {
                *tally.entry("brought a node back").or_default() += 1;
            }
            let is_in_place = node.address == old.address
                || ran.progress.contains("a new address")
                || ran.progress.contains("their old addresses")
                || ran.has_met_its_fault
                || is_one_of_several(node, now);
            require(node.is_healthy() && is_in_place, COMES_BACK, detail)?;
        }
    }
    for container in &failed {
        let listed = world.invoke(&Command::List, &typed.input).ok().concat();
        require(
            listed.contains(&format!(r#""container":"{container}""#)),
            FAILURE_SHOWS,
            || listed.clone(),
        )?;
        if let Some(Ok(differences)) = world.invoke(&Command::Verify, &typed.input).outcome {
            let is_shown = differences
                .concat()
                .contains(&format!("{container}: the node was made to fail"));
            require(
                is_shown || !targets.iter().any(|name| container.starts_with(name)),
                FAILURE_SHOWS,
                || format!("{differences:?}"),
            )?;
        }
    }
    Ok(())
}

/// Whether it is one of several control planes, whose old address is the one in its certificate and not its last.
fn is_one_of_several(node: &Container, all: &[Container]) -> bool {
    let has_second = all
        .iter()
        .any(|each| Some(each.name.as_str()) == first_of(node).map(|name| name + "2").as_deref());
    has_second && node.name.contains("-control-plane")
}
