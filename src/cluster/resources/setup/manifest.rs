//! An `apply` or a `manifest` step.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::checks::check_manifest;
use super::drift::{self, Drift, Objects};
use super::entry::Entry;
use super::files::{content_hash, subfolders};
use super::jobs::Job;
use super::journal::{Finished, Journal};
use crate::base::diagnostic::{listed, one_line};
use crate::base::error::Error;
use crate::base::fingerprint::fingerprint;
use crate::cluster::clients::error::{ClientError, ClientResult, ErrorKind};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::resources::free_range;
use crate::cluster::retry::{StepError, StepResult};
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::{Manifest, ManifestSource, SetupAction};

/// A CRD or a namespace in the same manifest is there within this many attempts, and a typo never is.
const MOST_EARLY_ATTEMPTS: usize = 10;

pub(super) struct ApplyStep {
    entry: Entry,
    manifest: Manifest,
    policy: Policy,
    /// How often the manifest has named a kind, a namespace or a server that is not there.
    early_attempts: usize,
}

pub(super) struct Observed {
    journal: Journal,
    content: String,
    found: Found,
    outdated_jobs: Vec<Job>,
    /// The folders below the manifest's that hold manifests, and that kubectl does not enter.
    subfolders: Vec<PathBuf>,
}

enum Found {
    /// It has not been applied, and there is no use in comparing.
    Nothing,
    Objects(Objects),
    /// A dry run failed for this reason.
    Refused(String),
    /// Its URL cannot be fetched.
    Unavailable,
}

pub(super) enum Action {
    Record(Journal),
    Apply {
        journal: Journal,
        content: String,
        reruns_later_steps: bool,
        outdated_jobs: Vec<Job>,
    },
}

impl ApplyStep {
    pub fn new(entry: Entry, manifest: Manifest, policy: Policy) -> Self {
        Self {
            entry,
            manifest,
            policy,
            early_attempts: 0,
        }
    }

    /// Describes each object's drift, less what the later steps did and what is gone by design.
    fn problems(
        objects: &Objects,
        finished: Option<&Finished>,
        diff: &mut Diff<Action>,
    ) -> Vec<String> {
        let mut problems = Vec::new();
        for (id, drift) in &objects.drifted {
            if let Some(finished) = finished
                && (*drift == Drift::Expired || finished.overrides.get(id) == Some(&drift.hash()))
            {
                if !finished.lacks_overrides {
                    diff.notes
                        .push(format!("{}, as `setup` left it", drift.describe(id)));
                }
                continue;
            }
            if *drift == Drift::Terminating {
                diff.pending.push(format!("{id} to go"));
            }
            problems.push(drift.describe(id));
        }
        for id in finished
            .iter()
            .flat_map(|finished| finished.overrides.keys())
        {
            if !objects.drifted.contains_key(id) {
                problems.push(format!("{id} has lost what a later step did to it"));
            }
        }
        problems
    }

    /// Takes each changed object for the work of a later program, where an earlier release did not record that.
    ///
    /// Returns a warning for each.
    fn assume_overrides(&self, objects: &Objects, finished: &mut Finished) -> Vec<String> {
        let mut warnings = Vec::new();
        for (id, drift) in &objects.drifted {
            if matches!(drift, Drift::Changed(_)) {
                warnings.push(format!(
                    "{}, and is left so, since a step after `{}` may have done that under an earlier release; delete it to have it applied again",
                    drift.describe(id),
                    self.entry.title()
                ));
                finished.overrides.insert(id.clone(), drift.hash());
                finished.may_be_overridden = true;
            }
        }
        warnings
    }

    fn warn_of_subfolders(&self, subfolders: &[PathBuf], diff: &mut Diff<Action>) {
        let is_applied = |folder: &Path| {
            let mut actions = self.entry.steps.list.iter().map(|step| &step.action);
            actions.any(|action| matches!(action, SetupAction::Apply(manifest) if manifest.path().is_some_and(|path| Path::new(path).starts_with(folder))))
        };
        for folder in subfolders.iter().filter(|folder| !is_applied(folder)) {
            diff.warnings.push(format!(
                "{}: the manifests in {} are not applied, since `apply` does not enter subfolders; give that folder a step of its own",
                self.entry.step.place,
                folder.display()
            ));
        }
    }

    /// Decides whether another attempt at a failed apply may do better.
    fn judge(&mut self, failure: ClientError, is_repair: bool) -> StepError {
        let ClientError { kind, mut error } = failure;
        let is_early = match kind {
            ErrorKind::NotFound | ErrorKind::UnknownType => true,
            ErrorKind::Unreachable if self.manifest.is_url() => true,
            ErrorKind::Unreachable | ErrorKind::Unavailable | ErrorKind::Conflict => {
                return StepError::Transient(error);
            }
            _ => false,
        };
        self.early_attempts += 1;
        if is_early && self.early_attempts < MOST_EARLY_ATTEMPTS {
            return StepError::Transient(error);
        }
        // An apply can neither change an immutable field, nor remove an item that someone else put in a list.
        if kind == ErrorKind::Rejected
            && is_repair
            && let Error::Program { output, .. } = &mut error
        {
            output.push_str(
                "\nthis manifest was applied before; delete the object that is refused, and it is made again",
            );
        }
        StepError::Fatal(error)
    }
}

/// Returns a manifest with the values that only the running cluster has.
pub(super) fn filled(manifest: &Manifest, cluster: &ClusterHandle<'_>) -> ClientResult<Manifest> {
    let mut manifest = manifest.clone();
    if let ManifestSource::Inline { text, .. } = &mut manifest.source {
        *text = free_range::fill(text, cluster)?;
    }
    Ok(manifest)
}

fn why_refused(failure: &ClientError) -> String {
    if failure.kind == ErrorKind::UnknownType {
        return "a CRD that it needs is missing".into();
    }
    let message = failure.message();
    let mut lines = message.lines();
    let mut reason = lines.next().unwrap_or_default().to_owned();
    // kubectl lists several causes on the lines below.
    if reason.ends_with(':') {
        reason = format!("{reason} {}", lines.next().unwrap_or_default());
    }
    format!("a dry run says: {}", one_line(&reason))
}

impl Resource for ApplyStep {
    type State = Observed;
    type Action = Action;

    fn step(&self) -> Step {
        self.entry.as_step()
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Observed> {
        let journal = self.entry.journal(cluster)?;
        let is_finished = self.entry.finished(&journal).is_some();
        let exists = check_manifest(&self.manifest, &self.entry.step);
        // An earlier step that has yet to run may make the file.
        let found = if !is_finished && (self.policy.is_new_cluster || exists.is_err()) {
            Found::Nothing
        } else {
            exists?;
            match Objects::observe(&filled(&self.manifest, cluster)?, cluster) {
                Ok(objects) => Found::Objects(objects),
                Err(failure) => match failure.kind {
                    ErrorKind::Unreachable if self.manifest.is_url() => Found::Unavailable,
                    ErrorKind::Unreachable | ErrorKind::NotRun => return Err(failure.into()),
                    _ => Found::Refused(why_refused(&failure)),
                },
            }
        };
        let (content, subfolders) = match &self.manifest.source {
            ManifestSource::Inline { text, .. } => (fingerprint([text.as_str()]), Vec::new()),
            ManifestSource::Path(path) | ManifestSource::Url(path) => {
                (content_hash(path.as_ref()), subfolders(path.as_ref()))
            }
        };
        Ok(Observed {
            outdated_jobs: self.entry.outdated_jobs(&journal, cluster)?,
            journal,
            content,
            found,
            subfolders,
        })
    }

    fn diff(&self, _: &Plan, observed: Observed) -> Diff<Action> {
        let Observed {
            mut journal,
            content,
            found,
            subfolders,
            outdated_jobs,
        } = observed;
        let (mut diff, title) = (Diff::comparing("the steps"), self.entry.title());
        self.warn_of_subfolders(&subfolders, &mut diff);
        let earlier = self.entry.finished(&journal).cloned();
        let mut unedited = earlier
            .clone()
            .filter(|earlier| earlier.has_content(&content));

        let problems = match found {
            Found::Unavailable if earlier.is_some() => {
                diff.warnings.push(format!(
                    "the manifest of `{title}` cannot be fetched, so its objects were not compared"
                ));
                return diff;
            }
            Found::Nothing | Found::Unavailable => Vec::new(),
            Found::Refused(message) => vec![message],
            Found::Objects(objects) => {
                let mut left_alone = Vec::new();
                if let Some(finished) = &mut unedited
                    && finished.lacks_overrides
                {
                    left_alone = self.assume_overrides(&objects, finished);
                }
                let mut problems = Self::problems(&objects, unedited.as_ref(), &mut diff);
                problems.extend(outdated_jobs.iter().map(Job::problem));
                let mut finished = unedited
                    .clone()
                    .unwrap_or_else(|| Finished::new(&self.entry.step));
                let dropped: Vec<&String> = earlier
                    .iter()
                    .flat_map(|earlier| earlier.objects.difference(&objects.all))
                    .collect();
                if !dropped.is_empty() {
                    diff.warnings.push(format!(
                        "`{title}` no longer has {}, and deletes no object",
                        listed(dropped)
                    ));
                }
                if problems.is_empty() {
                    diff.warnings.append(&mut left_alone);
                    (finished.content, finished.objects) = (Some(content), objects.all);
                    finished.lacks_overrides = false;
                    finished.jobs = earlier.iter().flat_map(|each| each.jobs.clone()).collect();
                    if earlier.as_ref() != Some(&finished) {
                        self.entry.record(&mut journal, finished);
                        diff.action = Some(Action::Record(journal));
                    }
                    return diff;
                }
                problems
            }
        };

        if earlier.is_some() {
            diff.add_task(&format!("{title} ({})", listed(problems)));
        } else {
            diff.add_task(&title);
        }
        // An apply also undoes whatever later programs did to the objects.
        let reruns_later_steps = unedited.is_none_or(|earlier| earlier.may_be_overridden);
        diff.reruns_later_steps = reruns_later_steps;
        if diff.pending.is_empty() {
            diff.action = Some(Action::Apply {
                journal,
                content,
                reruns_later_steps,
                outdated_jobs,
            });
        }
        diff
    }

    fn apply(
        &mut self,
        action: Action,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        let (mut journal, content) = match action {
            Action::Record(journal) => return Ok(journal.save(cluster)?),
            Action::Apply {
                mut journal,
                content,
                reruns_later_steps,
                outdated_jobs,
            } => {
                check_manifest(&self.manifest, &self.entry.step)?;
                if reruns_later_steps {
                    self.entry.start_anew(&mut journal, cluster)?;
                }
                Job::delete(&outdated_jobs, cluster)?;
                (journal, content)
            }
        };
        let is_repair = self
            .entry
            .finished(&journal)
            .is_some_and(|earlier| earlier.has_content(&content));
        let applied = cluster
            .kubectl
            .apply(&filled(&self.manifest, cluster)?)
            .map_err(|failure| self.judge(failure, is_repair))?;
        let objects: BTreeSet<String> = applied.iter().map(drift::id).collect();
        self.entry.record(
            &mut journal,
            Finished {
                content: Some(content),
                objects,
                jobs: Job::among(&applied, "default", cluster)?,
                ..Finished::new(&self.entry.step)
            },
        );
        journal.has_new_work = true;
        Ok(journal.save(cluster)?)
    }

    fn explain(&self, error: Error, _: &ClusterHandle<'_>) -> Error {
        self.entry.explain(error)
    }
}
