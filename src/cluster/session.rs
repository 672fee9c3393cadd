//! What the steps of one run share: the clients, and what has been seen and done.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::engine::{Container, Engine};
use super::kind::Kind;
use super::kubectl::Kubectl;
use super::live::{LiveNode, StoredRecord};
use super::ownership::Claim;
use super::steps::create::Created;
use super::up_target::UpTarget;
use super::{Existing, Progress, UpOptions, kubeconfig};
use crate::base::difference::{Change, Difference};
use crate::base::error::Error;
use crate::cluster::system::Executor;
use crate::compile::plan::Plan;

/// Why a step is not done. The runner decides what follows.
pub(super) enum Setback {
    /// These nodes, or other things, are not there yet.
    Waiting(Vec<String>),
    /// A failure that may pass.
    Passing(Error),
    Fatal(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

impl Setback {
    /// A program that ran and failed may do better next time.
    pub fn may_pass(error: Error) -> Self {
        if matches!(error, Error::Program { .. }) {
            Self::Passing(error)
        } else {
            Self::Fatal(error)
        }
    }
}

pub(super) type Attempt<T = ()> = Result<T, Setback>;

pub(super) fn wait_for(pending: Vec<String>) -> Attempt {
    if pending.is_empty() {
        Ok(())
    } else {
        Err(Setback::Waiting(pending))
    }
}

/// Steps see the callback for progress as a trait object. With its own type, a session can go to another thread.
pub(super) struct Session<'a, P: ?Sized = dyn FnMut(Progress<'_>) + 'a> {
    pub executor: Executor<'a>,
    pub plan: &'a Plan,
    pub options: &'a UpOptions,
    pub existing: Existing,
    pub kind: Kind<'a>,
    pub kubectl: Kubectl<'a>,
    pub engine: Engine<'a>,
    /// The user's, which gets the context.
    pub kubeconfig: PathBuf,
    /// Whether a cluster of the name was there before.
    pub was_found: bool,
    /// Set once this run has begun to create the cluster. Only then is it ours to roll back.
    pub created: Option<Created>,
    pub claim: Option<Claim>,
    /// Containers that are not running.
    pub stopped: Vec<Container>,
    /// Containers that this run started again.
    pub resumed: Vec<String>,
    pub seen: Seen,
    pub notes: Vec<String>,
    /// By the names of steps, over all attempts.
    pub timings: IndexMap<&'static str, Duration>,
    /// Whether the steps of the harness only tell what they would do.
    pub is_dry_run: bool,
    /// By the names of Nodes.
    pub addresses: BTreeMap<String, Vec<String>>,
    pub site: super::site::Site,
    /// A hash for each step of `setup` that the cluster has had, in order.
    pub setup_done: Vec<String>,
    /// How often the current manifest has named a kind that the cluster does not have.
    pub unknown_kinds: usize,
    /// Only `up` has one.
    pub target: Option<&'a UpTarget>,
    on_progress: P,
}

/// What is known of the cluster. Answers are kept, since each costs a process.
#[derive(Default)]
pub(super) struct Seen {
    /// The runner forgets these before each new attempt.
    pub nodes: Option<Arc<[LiveNode]>>,
    pub record: Option<StoredRecord>,
    pub has_service_account: bool,
    /// The nodes whose change of size has been told.
    pub sized: BTreeSet<String>,
    pub has_started_simulator: bool,
    /// Whether any Node had a size of ours, or was a simulated one of ours.
    pub had_sized_or_simulated: bool,
}

impl<'a, P: FnMut(Progress<'_>)> Session<'a, P> {
    pub fn new(
        executor: Executor<'a>,
        plan: &'a Plan,
        options: &'a UpOptions,
        on_progress: P,
    ) -> Result<Self, Error> {
        Ok(Self {
            executor,
            plan,
            options,
            existing: options.existing,
            kind: Kind {
                cluster: &plan.name,
                kubeconfig: options.kubeconfig.as_deref(),
                executor,
            },
            kubectl: Kubectl::new(plan, executor)?,
            engine: Engine::new(executor),
            kubeconfig: kubeconfig::path(executor.system, options.kubeconfig.as_deref()),
            was_found: false,
            created: None,
            claim: None,
            stopped: Vec::new(),
            resumed: Vec::new(),
            seen: Seen::default(),
            notes: Vec::new(),
            timings: IndexMap::new(),
            target: None,
            is_dry_run: false,
            addresses: BTreeMap::new(),
            site: super::site::Site::default(),
            setup_done: Vec::new(),
            unknown_kinds: 0,

            on_progress,
        })
    }

    pub fn for_up(
        executor: Executor<'a>,
        target: &'a UpTarget,
        on_progress: P,
    ) -> Result<Self, Error> {
        Ok(Self {
            target: Some(target),
            ..Self::new(
                executor,
                target.compiled.plan(),
                &target.options,
                on_progress,
            )?
        })
    }
}

impl Session<'_> {
    pub fn is_ours(&self) -> bool {
        self.created.is_some()
    }

    pub fn reuses(&self) -> bool {
        self.was_found && self.existing.may_reuse()
    }

    pub fn tell(&mut self, progress: Progress<'_>) {
        (self.on_progress)(progress);
    }

    pub fn say(&mut self, text: &str) {
        self.tell(Progress::Step(text));
    }

    /// Makes a change and tells of it, or in a dry run only tells.
    pub fn change(
        &mut self,
        description: &str,
        make: impl FnOnce(&mut Self) -> Attempt,
    ) -> Attempt {
        if !self.is_dry_run {
            make(self)?;
        }
        self.changed(description);
        Ok(())
    }

    pub fn changed(&mut self, description: &str) {
        let description = crate::base::diagnostic::one_line(description);
        self.mended(Difference::Step { description });
    }

    pub fn mended(&mut self, difference: Difference) {
        self.tell(Progress::Changed(&Change { difference }));
    }

    /// Once, however often its step runs.
    pub fn warn(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.tell(Progress::Warning(&text));
            self.notes.push(text);
        }
    }

    pub fn nodes(&mut self) -> Attempt<Arc<[LiveNode]>> {
        if let Some(nodes) = &self.seen.nodes {
            return Ok(nodes.clone());
        }
        Ok(self.seen.nodes.insert(self.kubectl.nodes()?.into()).clone())
    }

    pub fn record(&mut self) -> Attempt<StoredRecord> {
        if let Some(record) = &self.seen.record {
            return Ok(record.clone());
        }
        Ok(self.seen.record.insert(self.kubectl.record()?).clone())
    }

    /// Forgets a cluster that is about to be replaced.
    pub fn forget_cluster(&mut self) {
        self.kubectl.forget_credentials();
        (self.created, self.claim) = (None, None);
        (self.stopped, self.resumed, self.seen) = (Vec::new(), Vec::new(), Seen::default());
    }
}
