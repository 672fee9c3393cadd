//! Which clusters are orphans, worked out from the commands so far.

use std::collections::{BTreeMap, BTreeSet};

use super::model::Typed;
use crate::Existing;
use crate::world::fake::{Engine, HARNESS, Pid};
use crate::world::invoke::{Command, Ran};

/// A cluster's name, and the process that made it.
type Instance = (String, Pid);

#[derive(Default)]
pub struct Owners {
    /// The commands that make temporary clusters: for `up --owner`, with the start time that the harness had.
    makers: BTreeMap<Pid, Option<u32>>,
    /// Clusters that their user has asked to keep.
    kept: BTreeSet<Instance>,
    /// Clusters whose owner was killed after it could note them, and which no command has taken since.
    left_by_a_kill: BTreeSet<Instance>,
}

impl Owners {
    pub fn begin(&mut self, typed: &Typed, pid: Pid, engine: &Engine) {
        if matches!(&typed.command, Command::Run { flags, .. } if !flags.reset) {
            self.makers.insert(pid, None);
        } else if typed.start_flags().is_some_and(|flags| flags.has_owner) {
            self.makers
                .insert(pid, Some(engine.live_processes[&HARNESS]));
        }
    }

    pub fn end(&mut self, typed: &Typed, ran: &Ran, is_alone: bool, engine: &Engine) {
        let Some(flags) = typed.start_flags() else {
            return;
        };
        let is_run = matches!(typed.command, Command::Run { .. });
        let may_reuse = matches!(flags.existing, Existing::Reuse | Existing::ReuseOrRecreate);
        for (name, maker) in instances(engine) {
            let is_own = maker == ran.pid;
            let is_reused = !is_own && may_reuse && typed.naming.targets().contains(&name);
            let is_retained = is_own
                && ran
                    .progress
                    .contains(&format!("Keeping cluster \"{name}\"; delete it"));
            if is_retained
                || (is_reused
                    && is_alone
                    && ran.is_ok()
                    && self.has_lost_its_owner(maker, engine)
                    && !ran.progress.contains("was made for")
                    && !flags.has_owner
                    && !is_run)
            {
                self.kept.insert((name.clone(), maker));
            }
            if is_reused {
                self.left_by_a_kill.remove(&(name, maker));
            } else if is_own
                && is_run
                && !flags.reset
                && is_alone
                && ran.outcome.is_none()
                && !is_retained
            {
                let was_noted =
                    typed.naming.has_unique_name(flags) || engine.api_servers.contains_key(&name);
                self.left_by_a_kill
                    .extend(was_noted.then_some((name, maker)));
            }
        }
    }

    pub fn is_made_by_a_run(&self, maker: Option<Pid>) -> bool {
        maker.is_some_and(|maker| self.makers.get(&maker) == Some(&None))
    }

    pub fn may_be_an_orphan(&self, name: &str, maker: Option<Pid>, engine: &Engine) -> bool {
        maker.is_some_and(|maker| {
            self.has_lost_its_owner(maker, engine) && !self.kept.contains(&(name.into(), maker))
        })
    }

    /// The clusters that `down --orphans` must find.
    pub fn certain_orphans(&self, engine: &Engine) -> Vec<String> {
        instances(engine)
            .intersection(&self.left_by_a_kill)
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn has_lost_its_owner(&self, maker: Pid, engine: &Engine) -> bool {
        self.makers
            .get(&maker)
            .is_some_and(|harness| *harness != Some(engine.live_processes[&HARNESS]))
    }
}

fn instances(engine: &Engine) -> BTreeSet<Instance> {
    engine
        .containers
        .iter()
        .filter_map(|each| Some((each.cluster()?.into(), each.maker?)))
        .collect()
}
