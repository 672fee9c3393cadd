//! Has kind create the cluster, and notes that this run made it.

use std::path::Path;
use std::time::Instant;

use super::head_start::HeadStart;
use super::target::UpTarget;
use crate::base::error::Error;
use crate::cluster::deletion::ownership::{self, Claim, NewCluster};
use crate::cluster::diagnosis::CrashWatch;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::preflight;
use crate::cluster::progress::Progress;
use crate::cluster::reporter::Reporter;

/// kind's title for the phase in which it makes the containers.
const PREPARING_NODES: &str = "Preparing nodes";

/// Proof that this run began to create a cluster. Only this file can make one.
#[derive(Clone, Debug)]
pub(crate) struct Created {
    name: String,
    /// The IDs tell the cluster from a later one of its name. There are none until the engine has listed them.
    container_ids: Vec<String>,
}

impl Created {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn container_ids(&self) -> &[String] {
        &self.container_ids
    }
}

/// One call to `kind create cluster`. It outlives a failure of that, since there may be a cluster to roll back.
pub(super) struct Creation<'c> {
    target: &'c UpTarget,
    cluster: &'c ClusterHandle<'c>,
    /// The user's kubeconfig.
    kubeconfig: &'c Path,
    pub created: Option<Created>,
    pub claim: Option<Claim>,
}

impl<'c> Creation<'c> {
    pub fn new(target: &'c UpTarget, cluster: &'c ClusterHandle<'c>, kubeconfig: &'c Path) -> Self {
        Self {
            target,
            cluster,
            kubeconfig,
            created: None,
            claim: None,
        }
    }

    pub fn run(&mut self, reporter: &mut Reporter<'_>) -> Result<(), Error> {
        let (cluster, head_start) = (self.cluster, HeadStart::default());
        let (changes, outcome) = cluster.executor.beside(
            || head_start.run(cluster),
            || head_start.watch(|| self.call_kind(&head_start, reporter)),
        );
        for change in &changes {
            reporter.send(Progress::Changed(change));
        }
        outcome
    }

    fn call_kind(
        &mut self,
        head_start: &HeadStart,
        reporter: &mut Reporter<'_>,
    ) -> Result<(), Error> {
        let (cluster, target) = (self.cluster, self.target);
        let system = cluster.executor.system;
        reporter.begin();
        self.record(Vec::new(), reporter);

        let mut watch = CrashWatch::new(system.now(), target.options.create_timeout);
        let mut phase_began = None;
        let network = cluster
            .plan
            .provisioning
            .network
            .as_ref()
            .map(|network| network.name.as_str());
        let (config, private) = (&target.model.compiled.config, cluster.kubectl.kubeconfig());
        let outcome = cluster.kind.create(
            config,
            &private,
            &target.options.kind_args,
            network,
            &mut |line| {
                if let Some(line) = line {
                    reporter.send(Progress::Kind(line));
                    if let Some(progress) = read_phase(line, &mut phase_began) {
                        if let Progress::Finished { title, .. } = progress {
                            // The containers are recorded as early as can be, since we may be killed at any time.
                            if title == PREPARING_NODES {
                                self.record_containers(reporter);
                            }
                            head_start.saw_phase(title);
                        }
                        reporter.send(progress);
                        watch.saw_progress(system.now());
                    }
                }
                watch.tick(cluster)
            },
        );
        match &outcome {
            Ok(()) => self.record_containers(reporter),
            Err(Error::ClusterExists(name)) => {
                // If another container took one node's name, the other nodes are ours.
                preflight::check_names(
                    cluster.plan,
                    &cluster.engine.containers(None).unwrap_or_default(),
                )?;
                // Something that takes no lock, such as kind itself, made the cluster since we looked.
                self.created = None;
                ownership::forget(system, name);
            }
            Err(_) => {}
        }
        outcome
    }

    fn record_containers(&mut self, reporter: &mut Reporter<'_>) {
        if self
            .created
            .as_ref()
            .is_some_and(|created| created.container_ids.is_empty())
        {
            let ids = self.cluster.engine.container_ids(self.target.name());
            self.record(ids.unwrap_or_default(), reporter);
        }
    }

    /// Records that this run is creating the cluster, and for which process, if for any.
    fn record(&mut self, container_ids: Vec<String>, reporter: &mut Reporter<'_>) {
        let (name, system) = (self.target.name(), self.cluster.executor.system);
        if let Some(owner) = &self.target.owner
            && !self.target.options.keeps_new_cluster
        {
            let has_unique_name = self.target.topology.has_unique_name();
            let cluster = NewCluster {
                name,
                container_ids: &container_ids,
                has_unique_name,
                kubeconfig: self.kubeconfig,
            };
            self.claim = Some(Claim::on_new(owner, cluster, system, reporter));
        } else {
            ownership::forget(system, name);
        }
        self.created = Some(Created {
            name: name.into(),
            container_ids,
        });
    }
}

/// Reads the beginning or the end of one of kind's phases from a line of its output.
fn read_phase<'l>(line: &'l str, began: &mut Option<Instant>) -> Option<Progress<'l>> {
    if let Some(rest) = line.strip_prefix(" • ") {
        *began = Some(Instant::now());
        return Some(Progress::Began(title(rest)));
    }
    let title = title(line.strip_prefix(" ✓ ")?);
    Some(Progress::Finished {
        title,
        took: began.take()?.elapsed(),
    })
}

/// Returns a phase's title without the emoji and dots that follow it.
fn title(text: &str) -> &str {
    text.trim_end_matches(|character: char| !character.is_ascii_alphanumeric() && character != ')')
}
