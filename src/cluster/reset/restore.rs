//! The passes of one reset.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::baseline::Baseline;
use super::changes::{self, Change};
use super::crashes::Crashes;
use super::nodes::Nodes;
use super::object::{Object, Objects};
use super::stalled::Stalled;
use super::target::{self, Pass};
use super::undone::Undone;
use super::workloads::Workloads;
use super::write::{is_cached, write};
use super::{save, snapshot};
use crate::base::diagnostic::listed;
use crate::cluster::clients::etcd::Write;
use crate::cluster::clients::pods::Workload;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepResult, wait_for};
use crate::cluster::runner::{Failure, Runner, Step};
use crate::cluster::system::random;
use crate::compile::record::Record;

/// After so many passes that had to write, something in the cluster insists on its changes.
const MOST_CORRECTIONS: usize = 10;
/// How long the first reset waits for workloads that were not ready in the baseline, and may never be.
const WAIT_FOR_STARTING: Duration = Duration::from_secs(30);
/// How long the namespace controller may go on emptying a namespace that it has begun to delete.
const WAIT_FOR_NAMESPACE: Duration = Duration::from_secs(2);

/// What a reset starts with, if it could be read while the cluster was being looked for.
#[derive(Default)]
pub(in crate::cluster) struct ReadAhead {
    baseline: Option<Baseline>,
    current: Option<Objects>,
}

impl ReadAhead {
    pub fn new(cluster: &ClusterHandle<'_>) -> Self {
        let (baseline, current) = cluster.executor.both(
            || Baseline::read(cluster).ok(),
            || snapshot::read(cluster).ok(),
        );
        Self { baseline, current }
    }
}

/// How a reset has ended.
pub(in crate::cluster) struct Settled {
    /// It is false if the reset has given up on an object that kept changing.
    pub is_at_baseline: bool,
    /// The workloads to wait for after the steps, each with a place in the topology.
    pub postponed: Vec<(Workload, String)>,
}

pub(in crate::cluster) struct Reset {
    baseline: Baseline,
    /// The baseline's objects, as far as they can come back.
    target: Objects,
    /// The objects as they were when the baseline was read.
    first_reading: Option<Objects>,
    /// The keys of the workloads that are not ready in the baseline.
    unready: BTreeSet<String>,
    nodes: Nodes,
    stalled: Stalled,
    undone: Undone,
    corrections: usize,
    crashes: Crashes,
    /// The time before which the reset is not over, even if nothing differs.
    earliest_end: Option<Instant>,
}

impl Reset {
    /// Reads the baseline, and changes nothing.
    pub fn prepare(early: ReadAhead, runner: &mut Runner<'_, '_>) -> Result<Self, Failure> {
        let cluster = runner.cluster;
        let baseline = match early.baseline {
            Some(baseline) => baseline,
            None => runner.run(&Step::silent("reset").health_check(), |_| {
                Ok(Baseline::read(cluster)?)
            })?,
        };
        Ok(Self {
            target: baseline.objects.clone(),
            unready: Workloads::new(&baseline.objects).unready(),
            baseline,
            first_reading: early.current,
            nodes: Nodes::default(),
            stalled: Stalled::default(),
            undone: Undone::default(),
            corrections: 0,
            crashes: Crashes::default(),
            earliest_end: None,
        })
    }

    pub fn record(&self) -> Option<Record> {
        self.baseline.record()
    }

    /// The first pass undoes every change. It needs no API server, which a test may have locked us out of.
    pub fn undo(&mut self, runner: &mut Runner<'_, '_>) -> Result<(), Failure> {
        let cluster = runner.cluster;
        let pass = self.pass(true);
        runner.run(&Step::silent("reset").health_check(), |_| {
            let current = match self.first_reading.take() {
                Some(current) => current,
                None => snapshot::read(cluster)?,
            };
            self.adapt(&current, pass);
            let changes = changes::between(&self.target, &current, pass);
            self.undone.add(&changes, &self.baseline.objects);
            self.undone
                .add_replaced_pods(&self.baseline.objects, &self.target);

            let mut writes = changes::writes(&changes, &self.target, &current);
            writes.last.push(Write::DeleteFolder(snapshot::EVENTS));
            let prefetch = || {
                if !changes.iter().any(is_cached) {
                    cluster.prefetch();
                }
            };
            let write = || write(&changes, &writes, &current, &mut self.nodes, cluster);
            let unfinished = cluster.executor.both(prefetch, write).1?;
            if changes.iter().any(revives_namespace) {
                self.earliest_end = Some(cluster.executor.system.now() + WAIT_FOR_NAMESPACE);
            }
            self.undone.volumes += self
                .nodes
                .remove_new_volumes(&self.baseline.volumes, cluster)?;
            // The later passes accept edits by workloads that are starting, so they would not redo these.
            if pass.is_starting {
                wait_for(unfinished.conflicts)?;
            }
            Ok(())
        })?;
        for line in self.undone.lines() {
            runner.reporter.say(&line);
        }
        Ok(())
    }

    /// The later passes go on until nothing differs, and the baseline's workloads are ready.
    pub fn settle(mut self, runner: &mut Runner<'_, '_>) -> Result<Settled, Failure> {
        let cluster = runner.cluster;
        let system = cluster.executor.system;
        let pass = self.pass(false);
        let patience_ends = system.now() + WAIT_FOR_STARTING.min(runner.retry.timeout / 2);
        let step = Step::titled("reset", "Waiting for the cluster to settle").health_check();
        runner.run(&step, |reporter| {
            let is_early = self.earliest_end.is_some_and(|end| system.now() < end);
            let current = snapshot::read(cluster)?;
            self.adapt(&current, pass);
            let waits_for_all = pass.is_starting && system.now() < patience_ends;
            let mut pending = self.correct(&current, waits_for_all, cluster)?;
            if is_early {
                pending.push("the namespace controller".into());
            } else if !self.crashes.postponed.is_empty() {
                let is_at_baseline = self.corrections < MOST_CORRECTIONS;
                return Ok(Settled {
                    is_at_baseline,
                    postponed: std::mem::take(&mut self.crashes.postponed),
                });
            }
            wait_for(pending)?;
            let is_at_baseline = self.update_baseline(&current, cluster, reporter)?;
            Ok(Settled {
                is_at_baseline,
                postponed: Vec::new(),
            })
        })
    }

    fn pass(&self, is_first: bool) -> Pass {
        Pass {
            is_first,
            is_starting: !self.unready.is_subset(&self.baseline.never_ready),
        }
    }

    fn adapt(&mut self, current: &Objects, pass: Pass) {
        let new_uid = || target::uid(random(), random());
        target::adapt(&mut self.target, current, pass, new_uid);
    }

    /// Makes the writes of a later pass, and returns what is still to be waited for.
    fn correct(
        &mut self,
        current: &Objects,
        waits_for_all: bool,
        cluster: &ClusterHandle<'_>,
    ) -> StepResult<Vec<String>> {
        let mut changes = Vec::new();
        let may_write = self.corrections < MOST_CORRECTIONS;
        if may_write {
            changes = changes::between(&self.target, current, self.pass(false));
        }
        let mut pending: Vec<String> = changes.iter().map(Change::title).collect();
        let mut writes = changes::writes(&changes, &self.target, current);

        let workloads = Workloads::new(current);
        let (unready, mut expected) = (workloads.unready(), Vec::new());
        for (key, object) in current {
            let was_ready = self.target.contains_key(key) && !self.unready.contains(key);
            let may_get_ready = waits_for_all && !self.baseline.never_ready.contains(key);
            if !unready.contains(key) || !(was_ready || may_get_ready) {
                continue;
            }
            pending.push(object.title());
            if was_ready {
                expected.push(object);
            }
            if may_write
                && changes.is_empty()
                && self.target.contains_key(key)
                && let Some(pods) = workloads.too_few_pods(object)
            {
                let now = cluster.executor.system.now();
                writes.first.push(self.stalled.prod(key, object, pods, now));
            }
        }
        self.corrections += usize::from(!changes.is_empty());
        for node in write(&changes, &writes, current, &mut self.nodes, cluster)?.busy_nodes {
            pending.push(format!("{node}, where removed pods are stopping"));
        }
        if changes.is_empty() {
            self.crashes.look(&expected, cluster);
        }
        Ok(pending)
    }

    /// Takes the new pods and UIDs into the baseline, so that the next reset does not replace them again.
    fn update_baseline(
        &self,
        current: &Objects,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult<bool> {
        let pass = self.pass(false);
        let mut objects = current.clone();
        let left = changes::between(&self.target, current, pass);
        for change in &left {
            match change.restored {
                Some(saved) => objects.insert(change.key.into(), saved.clone()),
                None => objects.remove(change.key),
            };
        }
        if !left.is_empty() {
            reporter.warn(format!(
                "{} changed again after {MOST_CORRECTIONS} corrections, and may differ from the baseline; stop what writes there, or accept it with `kind-config reset --save`",
                listed(left.iter().map(Change::title))
            ));
        }
        if pass.is_starting || !is_like(&objects, &self.baseline.objects) {
            let mut never_ready = self.baseline.never_ready.clone();
            if pass.is_starting {
                give_up_on_unready(&objects, &mut never_ready, reporter);
            }
            // A new pod may have made the folder of its volume on another node.
            let mut baseline = Baseline::new(objects, save::volumes(cluster)?, never_ready);
            baseline.is_unfinished = self.baseline.is_unfinished;
            baseline.write(cluster)?;
        }
        if pass.is_starting {
            reporter.say("Saved the baseline again, since it had workloads that were not ready");
        }
        Ok(left.is_empty())
    }
}

fn revives_namespace(change: &Change<'_>) -> bool {
    change.restored.is_some()
        && change
            .removed
            .is_some_and(|object| object.is("Namespace") && object.is_terminating())
}

fn give_up_on_unready(
    objects: &Objects,
    never_ready: &mut BTreeSet<String>,
    reporter: &mut Reporter<'_>,
) {
    let mut titles = Vec::new();
    for key in Workloads::new(objects).unready() {
        let title = objects.get(&key).map(Object::title);
        if never_ready.insert(key) {
            titles.extend(title);
        }
    }
    if !titles.is_empty() {
        reporter.warn(format!(
            "still not ready, so later resets will not wait for: {}",
            listed(titles)
        ));
    }
}

/// Whether a baseline of `objects` would make the next reset do the same as the one that there is.
fn is_like(objects: &Objects, saved: &Objects) -> bool {
    let is_new =
        |(key, object): (&String, &Object)| !saved.contains_key(key) && !object.is("Lease");
    if objects.iter().any(is_new) {
        return false;
    }
    saved.iter().all(|(key, saved)| {
        objects
            .get(key)
            .is_some_and(|now| match saved.built_in_kind() {
                "Lease" => true,
                "Node" | "Pod" => now.uid() == saved.uid(),
                _ => now.value == saved.value,
            })
    })
}
