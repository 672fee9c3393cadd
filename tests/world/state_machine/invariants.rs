//! What must hold after each command, judged by the engine's journal and by the files.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde_json::Value;

use super::Tally;
use super::litter::{self, Litter};
use super::model::Typed;
use super::nodes::Nodes;
use super::ownership::Owners;
use crate::world::fake::{Event, Pid, Subject, Verb, World};
use crate::world::invoke::{Command, Ran, SECRET};
use crate::{Error, Existing};

const UNTOUCHED: &str = "what a command did not name or make is untouched";
const IN_USE: &str = "what another command is using is not deleted";
const CHECKS_FIRST: &str =
    "a command that fails a check that needs no new cluster has deleted nothing";
const IN_PLACE: &str = "a cluster that can be changed in place is not replaced";
const DOWN_UNDOES: &str = "down undoes the up that had the same arguments";
const VERIFY_AGREES: &str = "after up succeeds, verify agrees";
const NOTHING_LEFT: &str = "a run, or an up that fails, leaves no cluster of its own";
const ORPHANS: &str = "list and down --orphans find what a killed run left";
const TEARDOWN: &str =
    "teardown runs before a command deletes its own cluster, and only if one is deleted";
const STEPS_ARE_SAFE: &str = "a step gets our kubeconfig, and its variables are not shown";

/// The quick run must reach each of these.
pub const MILESTONES: [&str; 27] = [
    "added a worker",
    "removed a worker",
    "kept another topology's worker",
    "took a node down",
    "brought a node back",
    "ran a teardown",
    "rebuilt an image",
    "deleted a chart's object",
    "edited the Corefile",
    "stopped a cache",
    "removed a test's object",
    "removed a label",
    "deleted an applied object",
    "edited an applied object",
    "removed an image",
    "changed a sysctl",
    "stopped a node",
    "verified an up",
    "replaced a cluster",
    "kept a cluster that it was to replace",
    "deleted a cluster with down",
    "refused a down",
    "deleted an orphan",
    "left a cluster to another run",
    "pruned something",
    "met a fault",
    "was killed",
];

const MANIFEST: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: a}}";

pub struct Violation {
    pub invariant: &'static str,
    pub detail: String,
}

pub type Verdict = Result<(), Violation>;

pub fn require(holds: bool, invariant: &'static str, detail: impl FnOnce() -> String) -> Verdict {
    if holds {
        Ok(())
    } else {
        Err(Violation {
            invariant,
            detail: detail(),
        })
    }
}

pub struct Judge<'w> {
    world: &'w World,
    /// Every command so far.
    commands: BTreeMap<Pid, Typed>,
    /// The commands that succeeded.
    successes: BTreeSet<Pid>,
    owners: Owners,
    litter: Litter,
    nodes: Nodes,
}

/// One command that has ended.
struct Case<'a> {
    typed: &'a Typed,
    ran: &'a Ran,
    events: Vec<Event>,
    /// The clusters that were there when it began.
    before: &'a BTreeSet<String>,
    is_alone: bool,
    /// The command that ran at the same time.
    beside: Option<Pid>,
}

impl<'w> Judge<'w> {
    pub fn new(world: &'w World) -> Self {
        std::fs::write(world.path("manifest.yaml"), MANIFEST).unwrap();
        std::fs::write(world.path("broken.yaml"), "not: [yaml").unwrap();
        std::fs::create_dir(world.path("chart")).unwrap();
        for file in ["Chart.yaml", "Dockerfile"] {
            std::fs::write(world.path("chart").join(file), "name: web").unwrap();
        }
        Self {
            world,
            commands: BTreeMap::new(),
            successes: BTreeSet::new(),
            owners: Owners::default(),
            litter: Litter::default(),
            nodes: Nodes::default(),
        }
    }

    pub fn run(&mut self, commands: &[Typed], history: &mut String, tally: &mut Tally) -> Verdict {
        let (before, contexts) = (
            self.world.engine().clusters(),
            self.world.contexts("kubeconfig"),
        );
        let all: Vec<_> = commands
            .iter()
            .map(|typed| (&typed.command, &typed.input, typed.fault))
            .collect();
        let litter_before = litter::find(self.world);
        let containers_before = self.world.engine().containers.clone();
        let all = self.world.invoke_all(&all);
        let journal = std::mem::take(&mut self.world.engine().journal);
        for (typed, ran) in commands.iter().zip(&all) {
            self.commands.insert(ran.pid, typed.clone());
            self.owners.begin(typed, ran.pid, &self.world.engine());
            self.successes.extend(ran.is_ok().then_some(ran.pid));
            let at = typed
                .fault
                .and_then(|fault| ran.calls.get(fault.after_calls));
            let mark = if commands.len() > 1 { "&" } else { "$" };
            writeln!(
                history,
                "{mark} [{}] {typed} at {at:?}\n    -> {:?}",
                ran.pid, ran.outcome
            )
            .unwrap();
        }
        let ended: Vec<_> = commands.iter().zip(&all).collect();
        self.litter
            .judge(&litter_before, self.world, &ended, tally)?;
        self.nodes
            .judge(&containers_before, self.world, &ended, tally)?;
        self.files_are_untouched(commands, &contexts, &journal)?;
        for (typed, ran) in commands.iter().zip(&all) {
            let events = journal
                .iter()
                .filter(|event| event.by == ran.pid)
                .cloned()
                .collect();
            let beside = all
                .iter()
                .map(|other| other.pid)
                .find(|pid| *pid != ran.pid);
            let case = Case {
                typed,
                ran,
                events,
                before: &before,
                is_alone: beside.is_none(),
                beside,
            };
            case.count(tally);
            self.touches_only_what_it_may(&case)?;
            self.deletes_only_after_its_checks(&case)?;
            if case.is_alone {
                self.tears_down(&case, tally)?;
            }
            self.steps_are_safe(&case)?;
            if case.is_alone {
                self.down_undoes_up(&case)?;
                self.leaves_nothing(&case)?;
                self.finds_orphans(&case)?;
                self.verify_agrees(&case, tally)?;
            }
        }
        for (typed, ran) in commands.iter().zip(&all) {
            self.owners
                .end(typed, ran, commands.len() == 1, &self.world.engine());
        }
        Ok(())
    }

    fn touches_only_what_it_may(&self, case: &Case<'_>) -> Verdict {
        let prunes = matches!(
            case.typed.command,
            Command::Down { prune: true, .. } | Command::DownOrphans { prune: true, .. }
        );
        for event in &case.events {
            let is_allowed = match (&event.subject, event.verb) {
                _ if case.only_looks() => false,
                (Subject::Cluster(_), Verb::Create) if !case.may_create() => false,
                (Subject::Cluster(name), Verb::Create) => {
                    case.has_unique_name() || case.targets().contains(name)
                }
                _ if event.maker == Some(event.by) => true,
                (Subject::Cluster(name), Verb::Change) => case.may_change().contains(name),
                (Subject::Cluster(name), Verb::Delete) => {
                    case.may_delete().contains(name) || self.inherits(case, name, event.maker)
                }
                // A registry or a network of ours, which a topology shares and `--prune` removes.
                (_, verb) => event.maker.is_some() && (prunes || verb == Verb::Change),
            };
            require(is_allowed, UNTOUCHED, || format!("{event:?}"))?;
            // `down` of a cluster is the user's last word.
            let is_ordered = matches!(
                (&case.typed.command, &event.subject),
                (Command::Down { .. }, Subject::Cluster(_))
            );
            require(
                event.verb != Verb::Delete || event.users.is_empty() || is_ordered,
                IN_USE,
                || format!("{event:?}"),
            )?;
        }
        let engine = self.world.engine();
        let stranded = engine.containers.iter().find(|each| {
            each.networks
                .iter()
                .any(|name| !engine.networks.contains_key(name))
        });
        require(stranded.is_none(), IN_USE, || {
            format!("{stranded:?} has lost a network")
        })
    }

    /// Whether it falls to this command to delete a temporary cluster that another made.
    fn inherits(&self, case: &Case<'_>, name: &str, maker: Option<Pid>) -> bool {
        match case.typed.command {
            Command::DownOrphans { .. } => {
                self.owners
                    .may_be_an_orphan(name, maker, &self.world.engine())
            }
            Command::Run { .. } => maker == case.beside && self.owners.is_made_by_a_run(maker),
            _ => false,
        }
    }

    fn finds_orphans(&self, case: &Case<'_>) -> Verdict {
        let (Some(Ok(printed)), engine) = (&case.ran.outcome, self.world.engine()) else {
            return Ok(());
        };
        let orphans = self.owners.certain_orphans(&engine);
        if matches!(case.typed.command, Command::DownOrphans { .. }) {
            return require(orphans.is_empty(), ORPHANS, || {
                format!("{orphans:?} are left")
            });
        }
        if !matches!(case.typed.command, Command::List) {
            return Ok(());
        }
        let listed: Vec<Value> = printed
            .iter()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        let names = listed
            .iter()
            .map(|cluster| cluster["name"].as_str().unwrap());
        require(names.clone().eq(engine.clusters()), ORPHANS, || {
            format!("{listed:?}")
        })?;
        for (name, cluster) in names.zip(&listed) {
            let (nodes, is_orphaned) = (engine.nodes(name), cluster["orphaned"] == true);
            let is_right = if is_orphaned {
                self.owners.may_be_an_orphan(name, nodes[0].maker, &engine)
            } else {
                !orphans.iter().any(|orphan| orphan == name)
            };
            require(is_right && cluster["nodes"] == nodes.len(), ORPHANS, || {
                cluster.to_string()
            })?;
        }
        Ok(())
    }

    fn files_are_untouched(
        &self,
        commands: &[Typed],
        contexts: &[String],
        journal: &[Event],
    ) -> Verdict {
        let manifest = std::fs::read_to_string(self.world.path("manifest.yaml")).ok();
        require(manifest.as_deref() == Some(MANIFEST), UNTOUCHED, || {
            "the manifest changed".into()
        })?;
        let mut named: Vec<String> = commands
            .iter()
            .flat_map(|typed| typed.naming.targets())
            .collect();
        for event in journal {
            if let Subject::Cluster(name) = &event.subject {
                named.push(name.clone());
            }
        }
        named.extend(
            commands
                .iter()
                .filter_map(|typed| typed.naming.whole_name())
                .map(String::from),
        );
        let now = self.world.contexts("kubeconfig");
        for context in contexts.iter().filter(|context| !now.contains(context)) {
            let is_named = named.iter().any(|name| *context == format!("kind-{name}"));
            require(is_named, UNTOUCHED, || {
                format!("the context {context} is gone")
            })?;
        }
        Ok(())
    }

    fn deletes_only_after_its_checks(&self, case: &Case<'_>) -> Verdict {
        let Some(flags) = case.typed.start_flags().filter(|_| case.is_alone) else {
            return Ok(());
        };
        let Some(replaced) = case.deleted_others().next() else {
            return Ok(());
        };
        // In this world, only a step or an injected fault fails a cluster that has passed the checks.
        // A manifest that follows a `run` step may be that step's work, and so is not read early.
        let topology = &case.typed.input.topology;
        let is_read_early = topology
            .split_once("broken.yaml")
            .is_none_or(|(before, _)| !before.contains(r#""run""#));
        let needs_a_cluster = |error: &Error| match error {
            Error::Setup { output, .. } => {
                !(output.contains("error parsing") && is_read_early) || case.ran.has_met_its_fault
            }
            Error::Program { output, .. } if output.contains("unknown") => false,
            Error::Program { .. }
            | Error::Timeout { .. }
            | Error::Interrupted
            | Error::Kubeconfig { .. } => case.ran.has_met_its_fault,
            _ => false,
        };
        require(
            case.ran.error().is_none_or(needs_a_cluster),
            CHECKS_FIRST,
            || format!("{replaced:?}"),
        )?;

        let Some(maker) = replaced
            .maker
            .filter(|maker| self.successes.contains(maker))
        else {
            return Ok(());
        };
        let is_the_same = fixed_fields(&self.commands[&maker]) == fixed_fields(case.typed);
        let was_running = !case.ran.progress.contains("Resuming");
        let prefers_reuse = flags.existing == Existing::ReuseOrRecreate || flags.reset;
        let may_resize = !["Not removing", "cannot be resized"]
            .iter()
            .any(|words| case.ran.progress.contains(words));
        let could_stay = prefers_reuse
            && is_the_same
            && was_running
            && may_resize
            && !case.ran.has_met_its_fault;
        require(!could_stay, IN_PLACE, || {
            format!("{replaced:?}\n{}", case.ran.progress)
        })
    }

    fn tears_down(&self, case: &Case<'_>, tally: &mut Tally) -> Verdict {
        let has_run = self
            .world
            .engine()
            .steps
            .concat()
            .contains(&"teardown".into());
        let deletes = |event: &&Event| {
            event.verb == Verb::Delete && matches!(event.subject, Subject::Cluster(_))
        };
        let deleted: Vec<&Event> = case.events.iter().filter(deletes).collect();
        if case.ran.has_met_its_fault {
            return Ok(());
        }
        if has_run {
            *tally.entry("ran a teardown").or_default() += 1;
        }
        let is_due = case.typed.input.topology.contains("teardown")
            && deleted.iter().any(|event| event.maker == Some(event.by));
        let was_tried = has_run || case.ran.progress.contains("of `teardown` failed");
        require(
            (!has_run || !deleted.is_empty()) && (was_tried || !is_due),
            TEARDOWN,
            || case.ran.progress.clone(),
        )
    }

    fn steps_are_safe(&self, case: &Case<'_>) -> Verdict {
        let production = self.world.path("kubeconfig").display().to_string();
        let steps = std::mem::take(&mut self.world.engine().steps);
        require(
            !steps.concat().contains(&production),
            STEPS_ARE_SAFE,
            || format!("{steps:?}"),
        )?;
        let shown = format!("{}{:?}", case.ran.progress, case.ran.outcome);
        require(!shown.contains(SECRET), STEPS_ARE_SAFE, || shown.clone())
    }

    fn down_undoes_up(&self, case: &Case<'_>) -> Verdict {
        if !matches!(case.typed.command, Command::Down { .. }) || case.ran.outcome.is_none() {
            return Ok(());
        }
        let (now, contexts) = (
            self.world.engine().clusters(),
            self.world.contexts(case.typed.input.kubeconfig()),
        );
        for name in case
            .may_delete()
            .into_iter()
            .filter(|name| case.before.contains(name))
        {
            let is_gone = !now.contains(&name) && !contexts.contains(&format!("kind-{name}"));
            let is_told = case.ran.has_met_its_fault && !case.ran.is_ok();
            let is_named =
                case.ran.progress.contains(&format!("\"{name}\"")) || now == *case.before;
            // Only a topology without an error stands for the default name.
            let is_refused = name == "kind"
                && matches!(case.ran.outcome, Some(Err(Error::Invalid(_))))
                && now == *case.before;
            require(
                is_gone || is_refused || (is_told && is_named),
                DOWN_UNDOES,
                || format!("{name} is left\n{}", case.ran.progress),
            )?;
        }
        let has_left_some = case.targets().iter().any(|name| now.contains(name));
        require(!(case.ran.is_ok() && has_left_some), DOWN_UNDOES, || {
            "it succeeded, and left a cluster".into()
        })
    }

    fn leaves_nothing(&self, case: &Case<'_>) -> Verdict {
        let Some(flags) = case.typed.start_flags() else {
            return Ok(());
        };
        // `run --reset` keeps its cluster for the next run.
        let is_for_good =
            (matches!(case.typed.command, Command::Up(_)) || flags.reset) && case.ran.is_ok();
        let could_not = case.ran.outcome.is_none()
            || (case.ran.has_met_its_fault && case.ran.progress.contains("try `kind-config down"));
        let engine = self.world.engine();
        let left = engine
            .containers
            .iter()
            .find(|each| each.maker == Some(case.ran.pid) && each.cluster().is_some());
        require(
            left.is_none() || is_for_good || flags.retain || could_not,
            NOTHING_LEFT,
            || format!("{left:?}\n{}", case.ran.progress),
        )
    }

    fn verify_agrees(&self, case: &Case<'_>, tally: &mut Tally) -> Verdict {
        if !matches!(case.typed.command, Command::Up(_) | Command::Reset(_)) || !case.ran.is_ok() {
            return Ok(());
        }
        // The topology's promise does not cover a cache, for which a warning is enough.
        if case.ran.has_met_its_fault && case.ran.progress.contains("so the nodes pull directly") {
            return Ok(());
        }
        *tally.entry("verified an up").or_default() += 1;
        let verdict = self
            .world
            .invoke(&Command::Verify, &case.typed.input)
            .outcome;
        // With no record, a missing taint may have been removed on purpose, so `up` only warns of it.
        let left_a_taint = case.ran.progress.contains("Adopting cluster")
            && case.ran.progress.contains("`kind-config apply --taints`");
        let agrees = match &verdict {
            Some(Ok(differences)) if left_a_taint => {
                !differences.is_empty() && differences.iter().all(|line| line.contains("the taint"))
            }
            Some(Ok(differences)) => differences.is_empty(),
            _ => false,
        };
        require(agrees, VERIFY_AGREES, || {
            format!("{verdict:?}\n{}", case.ran.progress)
        })?;
        let journal = std::mem::take(&mut self.world.engine().journal);
        require(journal.is_empty(), UNTOUCHED, || {
            format!("verify did {journal:?}")
        })?;
        // The check of drift starts from a cluster with no differences.
        if left_a_taint {
            return Ok(());
        }
        super::drift::is_seen_and_restored(self.world, case.typed, case.ran.pid, tally)
    }
}

/// The topology less what a running cluster can take.
fn fixed_fields(typed: &Typed) -> Value {
    let mut fields: Value = serde_json::from_str(&typed.input.topology).unwrap();
    fields["pools"]["w"].take();
    fields["pools"]["v"].take();
    fields
}

impl Case<'_> {
    fn has_unique_name(&self) -> bool {
        matches!(&self.typed.command, Command::Run { flags, .. } if self.typed.naming.has_unique_name(flags))
    }

    fn targets(&self) -> Vec<String> {
        if self.has_unique_name() {
            Vec::new()
        } else {
            self.typed.naming.targets()
        }
    }

    fn may_change(&self) -> Vec<String> {
        if matches!(
            self.typed.command,
            Command::Stop | Command::Start | Command::Fail(..) | Command::Recover(_)
        ) {
            return self.named_for_certain();
        }
        self.targets()
    }

    fn may_create(&self) -> bool {
        matches!(self.typed.command, Command::Up(_) | Command::Run { .. })
    }

    fn only_looks(&self) -> bool {
        matches!(
            self.typed.command,
            Command::Verify | Command::List | Command::Apply { dry_run: true, .. }
        )
    }

    /// The clusters that the command was told to delete, without ambiguity.
    fn may_delete(&self) -> Vec<String> {
        let (naming, targets) = (&self.typed.naming, self.targets());
        if naming.is_empty() {
            return Vec::new();
        }
        if let Some(flags) = self.typed.start_flags() {
            let replaces = matches!(
                flags.existing,
                Existing::Recreate | Existing::ReuseOrRecreate
            );
            return if replaces { targets } else { Vec::new() };
        }
        if !matches!(self.typed.command, Command::Down { .. }) {
            return Vec::new();
        }
        self.named_for_certain()
    }

    /// The clusters that a command which needs no topology was told of, without ambiguity.
    fn named_for_certain(&self) -> Vec<String> {
        let (naming, targets) = (&self.typed.naming, self.targets());
        if naming.is_empty() {
            return Vec::new();
        }
        let Some(whole) = naming
            .whole_name()
            .map(String::from)
            .filter(|name| !targets.contains(name))
        else {
            return targets;
        };
        match (
            self.before.contains(&whole),
            targets.iter().any(|name| self.before.contains(name)),
        ) {
            // Which of them exist may have changed meanwhile.
            _ if !self.is_alone => [targets, vec![whole]].concat(),
            (true, true) => Vec::new(),
            (true, false) => vec![whole],
            (false, _) => targets,
        }
    }

    /// Its deletions of clusters that it had not made.
    fn deleted_others(&self) -> impl Iterator<Item = &Event> {
        let of_others = self
            .events
            .iter()
            .filter(|event| event.maker != Some(event.by));
        of_others.filter(|event| {
            event.verb == Verb::Delete && matches!(event.subject, Subject::Cluster(_))
        })
    }

    fn count(&self, tally: &mut Tally) {
        let (is_down, has_deleted) = (
            matches!(self.typed.command, Command::Down { .. }),
            self.deleted_others().next().is_some(),
        );
        let was_to_replace = !is_down
            && self
                .may_delete()
                .iter()
                .any(|name| self.before.contains(name));
        let has_pruned = self.events.iter().any(|event| {
            event.verb == Verb::Delete && !matches!(event.subject, Subject::Cluster(_))
        });
        let seen = [
            ("ran a command", true),
            ("ran beside another", !self.is_alone),
            ("replaced a cluster", has_deleted && was_to_replace),
            (
                "deleted an orphan",
                has_deleted && matches!(self.typed.command, Command::DownOrphans { .. }),
            ),
            (
                "left a cluster to another run",
                self.ran
                    .progress
                    .contains("since another command is using it"),
            ),
            (
                "kept a cluster that it was to replace",
                was_to_replace && !has_deleted && !self.ran.is_ok(),
            ),
            ("deleted a cluster with down", has_deleted && is_down),
            (
                "refused a down",
                is_down && self.ran.error().is_some() && !self.ran.has_met_its_fault,
            ),
            ("pruned something", is_down && has_pruned),
            ("met a fault", self.ran.has_met_its_fault),
            ("was killed", self.ran.outcome.is_none()),
        ];
        for (what, _) in seen.into_iter().filter(|(_, is_seen)| *is_seen) {
            *tally.entry(what).or_default() += 1;
        }
    }
}
