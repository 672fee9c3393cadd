//! A `helm` step. Helm runs only if the chart, its values, the release or one of its objects has changed.

use serde_json::Value as Json;

use super::checks::check_chart_files;
use super::drift::Objects;
use super::entry::Entry;
use super::files::{file_hash, tree_hash};
use super::jobs::Job;
use super::journal::{Finished, Journal};
use crate::base::diagnostic::listed;
use crate::base::error::Error;
use crate::base::fingerprint::fingerprint;
use crate::cluster::clients::error::{ClientResult, ErrorKind, classify};
use crate::cluster::clients::helm::Helm;
use crate::cluster::clients::kubectl::objects_in;
use crate::cluster::clients::pods::Pod;
use crate::cluster::diagnosis::{PodWatch, describe_pods};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::progress::Progress;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::resources::free_range;
use crate::cluster::retry::{StepError, StepResult, still_waiting};
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::{HelmRelease, Manifest, ManifestSource};

pub(super) struct HelmStep {
    entry: Entry,
    release: HelmRelease,
    policy: Policy,
    watch: PodWatch,
    /// The journal, once Helm has succeeded. Another attempt then only saves it.
    unsaved: Option<(Journal, String)>,
}

/// A release as the cluster has it.
pub(super) struct Installed {
    /// A hash of the manifest that Helm last rendered.
    manifest: String,
    objects: Objects,
}

pub(super) struct Observed {
    journal: Journal,
    /// A hash of the chart and its values.
    content: String,
    installed: Option<Installed>,
    outdated_jobs: Vec<Job>,
    /// The error, if there is no use in waiting for its pods.
    verdict: Option<Error>,
}

pub(super) struct Upgrade {
    journal: Journal,
    content: String,
    reruns_later_steps: bool,
    outdated_jobs: Vec<Job>,
}

impl HelmStep {
    pub fn new(entry: Entry, release: HelmRelease, policy: Policy) -> Self {
        Self {
            entry,
            release,
            policy,
            watch: PodWatch::default(),
            unsaved: None,
        }
    }

    fn content(&self) -> String {
        let release = &self.release;
        let mut parts = vec![if release.is_local {
            tree_hash(release.chart.as_ref())
        } else {
            release.chart.clone()
        }];
        parts.extend(
            [&release.repo, &release.version].map(|value| value.clone().unwrap_or_default()),
        );
        for file in &release.values {
            parts.push(if file.contains("://") {
                file.clone()
            } else {
                file_hash(file.as_ref())
            });
        }
        fingerprint(parts.iter().chain(&release.set).map(String::as_str))
    }

    /// Lists the pods of the release and of its hooks, as far as they are in its namespace.
    fn pods(&self, cluster: &ClusterHandle<'_>) -> ClientResult<Vec<Pod>> {
        let namespace = self.release.namespace();
        let list = cluster
            .kubectl
            .command(&["get"])
            .arg("deployments,statefulsets,daemonsets,jobs,pods");
        let all = objects_in(
            &list
                .flag("namespace", namespace)
                .flag("output", "json")
                .call()?,
        );
        let is_own = |object: &&Json| {
            let annotations = &object["metadata"]["annotations"];
            annotations["meta.helm.sh/release-name"] == self.release.name.as_str()
                || annotations["helm.sh/hook"].is_string()
        };
        let mut pods = Vec::new();
        for object in all.iter().filter(|object| object["kind"] == "Pod") {
            let pod: Pod = serde_json::from_value(object.clone()).unwrap_or_default();
            if all.iter().filter(is_own).any(|owner| pod.belongs_to(owner)) {
                pods.push(pod);
            }
        }
        Ok(pods)
    }

    fn jobs(&self, cluster: &ClusterHandle<'_>) -> ClientResult<Vec<Job>> {
        if cluster.plan.provisioning.images.is_empty() {
            return Ok(Vec::new());
        }
        let helm = Helm {
            release: &self.release,
            kubectl: &cluster.kubectl,
        };
        Job::among(&helm.upgraded_objects()?, self.release.namespace(), cluster)
    }

    fn pods_report(&self, cluster: &ClusterHandle<'_>) -> Vec<String> {
        describe_pods(self.pods(cluster).unwrap_or_default(), &cluster.kubectl)
    }

    /// Returns the step's error once one of its pods cannot recover.
    fn verdict(&self, cluster: &ClusterHandle<'_>) -> Option<Error> {
        let verdict = self.watch.verdict(cluster, || self.pods(cluster))?;
        Some(
            self.entry
                .error(&[vec![verdict], self.pods_report(cluster)].concat()),
        )
    }

    fn upgrade(&self, cluster: &ClusterHandle<'_>, reporter: &mut Reporter<'_>) -> StepResult {
        let mut release = self.release.clone();
        for flag in &mut release.set {
            *flag = free_range::fill(flag, cluster)?;
        }
        let helm = Helm {
            release: &release,
            kubectl: &cluster.kubectl,
        };
        let outcome = helm.upgrade(self.policy.timeout)?.run_with(&mut |line| {
            if let Some(line) = line {
                reporter.send(Progress::Output(line));
            }
            self.verdict(cluster).map_or(Ok(()), Err)
        });
        match outcome {
            // A webhook may refuse connections for some seconds after its own chart is ready.
            Err(Error::Program { output, .. }) if classify(&output) == ErrorKind::Unavailable => {
                Err(StepError::Transient(
                    self.entry.after_output(&output, Vec::new()),
                ))
            }
            Err(Error::Program { output, .. }) => Err(self
                .entry
                .after_output(&output, self.pods_report(cluster))
                .into()),
            other => Ok(other.map(drop)?),
        }
    }
}

impl Resource for HelmStep {
    type State = Observed;
    type Action = Upgrade;

    fn step(&self) -> Step {
        self.entry.as_step()
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Observed> {
        let (journal, content) = (self.entry.journal(cluster)?, self.content());
        let (mut installed, mut verdict) = (None, None);
        if self
            .entry
            .finished(&journal)
            .is_some_and(|finished| finished.has_content(&content))
        {
            installed = Installed::observe(&self.release, cluster)?;
        }
        if installed
            .as_ref()
            .is_some_and(|found| !found.objects.unready.is_empty())
        {
            verdict = self.verdict(cluster);
        }
        Ok(Observed {
            outdated_jobs: self.entry.outdated_jobs(&journal, cluster)?,
            journal,
            content,
            installed,
            verdict,
        })
    }

    fn diff(&self, _: &Plan, observed: Observed) -> Diff<Upgrade> {
        let Observed {
            journal,
            content,
            installed,
            verdict,
            outdated_jobs,
        } = observed;
        let (mut diff, title) = (Diff::comparing("the steps"), self.entry.title());
        let earlier = self.entry.finished(&journal);
        let problems = match (earlier, installed) {
            (None, _) => Vec::new(),
            (Some(earlier), _) if !earlier.has_content(&content) => {
                vec!["its chart or its values have changed".into()]
            }
            (Some(earlier), None) if earlier.is_superseded => return diff,
            (Some(_), None) => vec!["the release is missing".into()],
            (Some(earlier), Some(found)) if earlier.release != found.manifest => {
                vec!["the release has been changed".into()]
            }
            (Some(earlier), Some(found)) => {
                let mut problems = found.problems(earlier);
                problems.extend(outdated_jobs.iter().map(Job::problem));
                if problems.is_empty() && self.unsaved.is_none() {
                    diff.pending = found.objects.unready;
                    if !diff.pending.is_empty() {
                        diff.add_task(&format!("{title} (wait for {})", listed(&diff.pending)));
                    }
                    diff.refusal = verdict;
                    return diff;
                }
                problems
            }
        };
        diff.add_task(&if problems.is_empty() {
            title
        } else {
            format!("{title} ({})", listed(problems))
        });
        let reruns_later_steps = earlier
            .is_none_or(|earlier| !earlier.has_content(&content) || earlier.may_be_overridden);
        diff.reruns_later_steps = reruns_later_steps;
        diff.action = Some(Upgrade {
            journal,
            content,
            reruns_later_steps,
            outdated_jobs,
        });
        diff
    }

    fn apply(
        &mut self,
        upgrade: Upgrade,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        let Upgrade {
            mut journal,
            content,
            reruns_later_steps,
            outdated_jobs,
        } = upgrade;
        if self.unsaved.is_none() {
            check_chart_files(&self.release, &self.entry.step)?;
            if reruns_later_steps {
                self.entry.start_anew(&mut journal, cluster)?;
            }
            Job::delete(&outdated_jobs, cluster)?;
            self.upgrade(cluster, reporter)?;
        }
        let (mut journal, content) = self.unsaved.get_or_insert((journal, content)).clone();
        let is_repair = self
            .entry
            .finished(&journal)
            .is_some_and(|earlier| earlier.has_content(&content));
        let mut finished = Finished {
            content: Some(content),
            jobs: self.jobs(cluster)?,
            ..Finished::new(&self.entry.step)
        };
        if let Some(installed) = Installed::observe(&self.release, cluster)? {
            if is_repair {
                for problem in installed.problems(&finished) {
                    reporter.warn(format!("{problem} after `helm upgrade`, and is left so"));
                }
            }
            installed.accept(&mut finished);
        }
        self.entry.record(&mut journal, finished);
        journal.has_new_work = true;
        Ok(journal.save(cluster)?)
    }

    fn explain(&self, error: Error, cluster: &ClusterHandle<'_>) -> Error {
        match error {
            Error::Timeout { nodes, timeout } => self
                .entry
                .error(&[still_waiting(&nodes, timeout), self.pods_report(cluster)].concat()),
            other => self.entry.explain(other),
        }
    }
}

impl Installed {
    pub fn observe(
        release: &HelmRelease,
        cluster: &ClusterHandle<'_>,
    ) -> ClientResult<Option<Self>> {
        let Some(text) = (Helm {
            release,
            kubectl: &cluster.kubectl,
        })
        .manifest()?
        else {
            return Ok(None);
        };
        let hash = fingerprint([text.as_str()]);
        let manifest = Manifest {
            source: ManifestSource::Inline {
                names: String::new(),
                text,
            },
            namespace: Some(release.namespace().into()),
        };
        let objects = match Objects::observe(&manifest, cluster) {
            Ok(objects) => objects,
            Err(failure) if matches!(failure.kind, ErrorKind::Unreachable | ErrorKind::NotRun) => {
                return Err(failure);
            }
            // A chart may have no object, or one that only Helm's own patch can apply.
            Err(_) => Objects::default(),
        };
        Ok(Some(Self {
            manifest: hash,
            objects,
        }))
    }

    /// Takes the release as it is for right. A controller may have filled in a field that the chart leaves empty.
    pub fn accept(self, finished: &mut Finished) {
        finished.release = self.manifest;
        finished.overrides = self.objects.hashes();
    }

    fn problems(&self, finished: &Finished) -> Vec<String> {
        let mut problems = Vec::new();
        for (id, hash) in self.objects.hashes() {
            if finished.overrides.get(&id) != Some(&hash) {
                problems.push(self.objects.drifted[&id].describe(&id));
            }
        }
        problems
    }
}
