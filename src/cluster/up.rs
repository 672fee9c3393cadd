//! From a topology to a verified cluster, and back to nothing.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use serde::Serialize;

use super::{
    ApplyOptions,
    api_server::{ApiServer, LiveNode},
    apply::apply_to,
    kind::Kind,
    kubeconfig,
    matching::Matched,
    parallel,
};
use crate::{
    api::{Compiled, Topology},
    diagnostic::{Code, Report},
    difference::{Change, Difference},
    error::Error,
    fingerprint::fingerprint,
    host::Lock,
    plan::Plan,
};

const POLL: Duration = Duration::from_millis(250);
/// How long Docker may take to finish making a container for a client that is gone.
const SETTLE: Duration = Duration::from_secs(1);

/// What [`up`] does if the cluster exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Existing {
    /// Fails, and leaves it alone.
    #[default]
    Refuse,
    /// Takes it if [`up`] made it from the same config.
    Reuse,
    /// Deletes it first.
    Recreate,
}

/// How [`up`] works.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UpOptions {
    /// The kubeconfig that gets the cluster's context. Default: the one that kind chooses.
    pub kubeconfig: Option<PathBuf>,
    /// How long to wait for the nodes once kind is done. Default: five minutes.
    pub timeout: Duration,
    /// What to do if the cluster exists.
    pub existing: Existing,
    /// Whether a cluster that failed is kept.
    pub retain: bool,
    /// More arguments for `kind create cluster`.
    pub kind_args: Vec<OsString>,
    /// Set it, from a signal handler for instance, to stop, clean up and give [`Error::Interrupted`].
    pub interrupt: Option<Arc<AtomicBool>>,
}

impl Default for UpOptions {
    fn default() -> Self {
        Self {
            kubeconfig: None,
            timeout: Duration::from_secs(300),
            existing: Existing::Refuse,
            retain: false,
            kind_args: Vec::new(),
            interrupt: None,
        }
    }
}

/// What [`up`] has to tell as it goes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The topology has passed its checks, with these warnings.
    Checked(&'a Report),
    /// A step begins.
    Step(&'a str),
    /// kind printed this line.
    Kind(&'a str),
    /// A node was changed.
    Changed(&'a Change),
}

/// A cluster that is up. It serializes as `up -o json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Started {
    /// Its plan, which names its context.
    #[serde(flatten)]
    pub plan: Plan,
    /// The absolute path of the kubeconfig that has the context.
    pub kubeconfig: PathBuf,
    /// Whether it was there already.
    pub reused: bool,
}

/// Checks a topology against the installed kind, creates its cluster, makes the deferred changes,
/// waits for every node and verifies the result. A cluster that it fails to finish is deleted.
///
/// # Errors
///
/// Any [`Error`].
pub fn up(
    topology: &Topology,
    options: &UpOptions,
    mut on_progress: impl FnMut(Progress<'_>),
) -> Result<Started, Error> {
    refuse_reserved(&options.kind_args)?;
    let interrupt = options.interrupt.as_deref();
    let installed = Kind::version(interrupt);
    // A mistake in the topology is worth knowing of even where there is no kind.
    let compiled = topology.compile_for(installed.as_ref().ok().copied().flatten(), &[Code::NeedsApply])?;
    installed?;
    on_progress(Progress::Checked(compiled.warnings()));

    let plan = compiled.plan();
    let kind = Kind { cluster: &plan.name, kubeconfig: options.kubeconfig.as_deref(), interrupt };
    let mut job = Job { compiled: &compiled, options, kind, on_progress: &mut on_progress };
    let _lock = lock(&plan.name, interrupt, &mut |text| job.step(text))?;
    let reused = options.existing == Existing::Reuse && job.reuse()?;
    if !reused {
        job.create()?;
    }
    Ok(Started { plan: plan.clone(), kubeconfig: kind.kubeconfig_path(), reused })
}

/// Deletes a cluster and its context, and says whether there was one. It waits for an [`up`] of that name to end.
///
/// # Errors
///
/// [`Error::InvalidName`], [`Error::MissingProgram`] or [`Error::Program`].
pub fn down(name: &str, kubeconfig: Option<&Path>) -> Result<bool, Error> {
    if !crate::kind::is_cluster_name(name) {
        return Err(Error::InvalidName(name.into()));
    }
    let kind = Kind { kubeconfig, ..Kind::new(name) };
    let _lock = lock(name, None, &mut |_| {})?;
    let existed = kind.exists()?;
    // Even with no containers, there may be a context to remove.
    kind.delete().map(|()| existed)
}

/// Waits for any other `up` or `down` of this name: kind lets two creations delete each other's nodes.
fn lock(name: &str, interrupt: Option<&AtomicBool>, on_wait: &mut dyn FnMut(&str)) -> Result<Lock, Error> {
    let mut has_told = false;
    loop {
        if let Some(lock) = Lock::try_take(name)? {
            return Ok(lock);
        }
        if !std::mem::replace(&mut has_told, true) {
            on_wait(&format!("Waiting for another kind-config, which is working on cluster \"{name}\""));
        }
        if interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Err(Error::Interrupted);
        }
        std::thread::sleep(POLL);
    }
}

fn refuse_reserved(arguments: &[OsString]) -> Result<(), Error> {
    let reserved = arguments.iter().map(|argument| argument.to_string_lossy()).find_map(|argument| {
        let flag = argument.split('=').next()?;
        // Short flags may be run together, as in `-qn`.
        let is_short_name =
            flag.strip_prefix('-').is_some_and(|letters| letters.trim_start_matches('q').starts_with('n'));
        let is_short_help =
            flag.strip_prefix('-').is_some_and(|letters| letters.trim_start_matches('q').starts_with('h'));
        if is_short_name {
            Some("--name")
        } else if is_short_help {
            Some("--help")
        } else {
            ["--name", "--image", "--config", "--kubeconfig", "--help"].into_iter().find(|reserved| *reserved == flag)
        }
    });
    reserved.map_or(Ok(()), |flag| Err(Error::ReservedArgument(flag.into())))
}

struct Job<'a> {
    compiled: &'a Compiled,
    options: &'a UpOptions,
    kind: Kind<'a>,
    on_progress: &'a mut dyn FnMut(Progress<'_>),
}

impl Job<'_> {
    fn step(&mut self, text: &str) {
        (self.on_progress)(Progress::Step(text));
    }

    fn fingerprint(&self) -> String {
        fingerprint([self.compiled.config()])
    }

    /// Gives `false` if there is no cluster to reuse.
    fn reuse(&mut self) -> Result<bool, Error> {
        let credentials = match self.kind.credentials() {
            Err(Error::UnknownCluster(_)) => return Ok(false),
            other => other?,
        };
        let server = ApiServer::with_credentials(&credentials, self.kind.interrupt)?;
        let (recorded, nodes) = parallel::both(|| server.recorded_fingerprint(), || server.nodes());
        if recorded? != Some(self.fingerprint()) {
            return Err(Error::ConfigDiffers(self.kind.cluster.into()));
        }
        self.step(&format!("Reusing cluster \"{}\"", self.kind.cluster));
        self.compiled.write_side_files()?;
        self.finish(&server, nodes?)?;
        if !kubeconfig::is_exported(&credentials, &self.kind.kubeconfig_path(), &self.compiled.plan().context) {
            self.kind.export_kubeconfig()?;
        }
        Ok(true)
    }

    fn create(&mut self) -> Result<(), Error> {
        let kind = self.kind;
        let (client, replaces) = parallel::both(|| ApiServer::check_client(kind.interrupt), || kind.exists());
        let replaces = replaces?;
        if replaces && self.options.existing != Existing::Recreate {
            return Err(Error::ClusterExists(kind.cluster.into()));
        }
        client?;
        self.compiled.write_side_files()?;
        if replaces {
            self.step(&format!("Deleting the existing cluster \"{}\"", self.kind.cluster));
            self.kind.delete()?;
        }
        let mut arguments = self.options.kind_args.clone();
        arguments.extend(self.options.retain.then(|| "--retain".into()));
        let on_progress = &mut *self.on_progress;
        let created =
            self.kind.create(self.compiled.config(), &arguments, &mut |line| on_progress(Progress::Kind(line)));
        let outcome = created.and_then(|()| {
            let server = ApiServer::of(kind)?;
            let fingerprint = self.fingerprint();
            let (recorded, nodes) = parallel::both(|| server.record_fingerprint(&fingerprint), || server.nodes());
            recorded?;
            self.finish(&server, nodes?)
        });
        match outcome {
            // Someone else made it since we looked, so it is not ours to delete.
            Err(Error::Program { output, .. }) if output.contains("already exist for a cluster") => {
                Err(Error::ClusterExists(self.kind.cluster.into()))
            }
            Err(error) => {
                self.clean_up(
                    matches!(error, Error::Interrupted),
                    arguments.iter().any(|argument| argument == "--retain" || argument == "--retain=true"),
                );
                Err(error)
            }
            Ok(()) => Ok(()),
        }
    }

    fn finish(&mut self, server: &ApiServer<'_>, nodes: Vec<LiveNode>) -> Result<(), Error> {
        let (plan, started) = (self.compiled.plan(), Instant::now());
        let mut nodes = self.wait(server, nodes, started, |_| true)?;
        let on_progress = &mut *self.on_progress;
        if apply_to(server, plan, &nodes, &ApplyOptions::default(), &mut |change| {
            on_progress(Progress::Changed(change));
        })? {
            nodes = server.nodes()?;
        }
        if self.compiled.has_cni {
            self.step("Waiting for every node to be Ready");
            nodes = self.wait(server, nodes, started, LiveNode::is_ready)?;
        } else {
            self.step("Not waiting for Ready: the default CNI is off");
        }
        let differences = Matched::new(plan, &nodes).differences();
        if differences.is_empty() { Ok(()) } else { Err(Error::Differs(differences)) }
    }

    /// Waits until each of the plan's nodes has registered and `is_done`.
    fn wait(
        &self,
        server: &ApiServer<'_>,
        mut nodes: Vec<LiveNode>,
        started: Instant,
        is_done: fn(&LiveNode) -> bool,
    ) -> Result<Vec<LiveNode>, Error> {
        loop {
            let Matched { pairs, unmatched } = Matched::new(self.compiled.plan(), &nodes);
            let missing = unmatched.into_iter().filter_map(|difference| match difference {
                Difference::MissingNode { node } => Some(node),
                _ => None,
            });
            let pending: Vec<String> = missing
                .chain(pairs.into_iter().filter(|(_, live)| !is_done(live)).map(|(planned, _)| planned.name.clone()))
                .collect();
            if pending.is_empty() {
                return Ok(nodes);
            }
            if started.elapsed() >= self.options.timeout {
                return Err(Error::Timeout { nodes: pending, timeout: self.options.timeout });
            }
            std::thread::sleep(POLL);
            match server.nodes() {
                Ok(fresh) => nodes = fresh,
                // A new API server drops a request now and then.
                Err(Error::Program { .. }) if started.elapsed() < self.options.timeout => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn clean_up(&mut self, was_interrupted: bool, retain: bool) {
        let name = self.kind.cluster;
        if retain {
            return self.step(&format!("Keeping cluster \"{name}\"; delete it with `kind-config down --name {name}`"));
        }
        self.step(&format!("Deleting the unfinished cluster \"{name}\""));
        // A flag that is never set keeps a second Ctrl-C from reaching kind.
        let never = AtomicBool::new(false);
        let kind = Kind { interrupt: self.kind.interrupt.map(|_| &never), ..self.kind };
        let mut outcome = kind.delete();
        if was_interrupted {
            std::thread::sleep(SETTLE);
            outcome = kind.delete();
        }
        if outcome.is_err() && kind.exists().unwrap_or(true) {
            self.step(&format!("It could not be deleted; try `kind-config down --name {name}`"));
        }
    }
}
