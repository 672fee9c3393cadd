//! An `apply` step.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::drift::{self, Drift, Objects};
use super::entry::Entry;
use super::files::{content_hash, subfolders};
use super::inputs::check_manifest;
use super::journal::{Finished, Journal};
use crate::base::diagnostic::{listed, one_line};
use crate::base::error::Error;
use crate::cluster::clients::error::{ClientError, ErrorKind};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepError, StepResult};
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::{SetupAction, is_url};

/// A CRD or a namespace in the same manifest is there within this many attempts, and a typo never is.
const MOST_EARLY_ATTEMPTS: usize = 10;

pub(super) struct Manifest {
    entry: Entry,
    /// A URL, or an absolute path.
    source: String,
    policy: Policy,
    /// How often the manifest has named a kind, a namespace or a server that is not there.
    early_attempts: usize,
}

pub(super) struct Observed {
    journal: Journal,
    content: String,
    found: Found,
    /// The folders below the manifest's that hold manifests, and that kubectl does not enter.
    subfolders: Vec<PathBuf>,
}

enum Found {
    /// It has not been applied, and there is no use in comparing.
    Nothing,
    Objects(Objects),
    /// A dry run failed with this message, as it does if a namespace or a CRD is missing.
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
    },
}

impl Manifest {
    pub fn new(entry: Entry, source: String, policy: Policy) -> Self {
        Self {
            entry,
            source,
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
                diff.notes
                    .push(format!("{}, as `setup` left it", drift.describe(id)));
                continue;
            }
            if *drift == Drift::Terminating {
                diff.pending.push(format!("{id} to go"));
            }
            problems.push(drift.describe(id));
        }
        problems
    }

    fn warn_of_subfolders(&self, plan: &Plan, subfolders: &[PathBuf], diff: &mut Diff<Action>) {
        let is_applied = |folder: &Path| {
            let mut actions = plan.provisioning.setup.iter().map(|step| &step.action);
            actions.any(|action| matches!(action, SetupAction::Apply(path) if Path::new(path).starts_with(folder)))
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
    fn judge(&mut self, ClientError { kind, error }: ClientError) -> StepError {
        let is_early = match kind {
            ErrorKind::NotFound | ErrorKind::UnknownType => true,
            ErrorKind::Unreachable if is_url(&self.source) => true,
            ErrorKind::Unreachable | ErrorKind::Unavailable | ErrorKind::Conflict => {
                return StepError::Transient(error);
            }
            _ => false,
        };
        self.early_attempts += 1;
        if is_early && self.early_attempts < MOST_EARLY_ATTEMPTS {
            StepError::Transient(error)
        } else {
            StepError::Fatal(error)
        }
    }
}

impl Resource for Manifest {
    type State = Observed;
    type Action = Action;

    fn step(&self) -> Step {
        self.entry.as_step()
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Observed> {
        let journal = self.entry.journal(cluster)?;
        let is_finished = self.entry.finished(&journal).is_some();
        let exists = check_manifest(&self.source, &self.entry.step);
        // An earlier step that has yet to run may make the file.
        let found = if !is_finished && (self.policy.is_new_cluster || exists.is_err()) {
            Found::Nothing
        } else {
            exists?;
            match Objects::observe(&self.source, cluster) {
                Ok(objects) => Found::Objects(objects),
                Err(failure) => match failure.kind {
                    ErrorKind::Unreachable if is_url(&self.source) => Found::Unavailable,
                    ErrorKind::Unreachable | ErrorKind::NotRun => return Err(failure.into()),
                    _ => Found::Refused(one_line(
                        failure.output().lines().next().unwrap_or_default(),
                    )),
                },
            }
        };
        let path = Path::new(&self.source);
        Ok(Observed {
            journal,
            content: content_hash(path),
            found,
            subfolders: subfolders(path),
        })
    }

    fn diff(&self, plan: &Plan, observed: Observed) -> Diff<Action> {
        let Observed {
            mut journal,
            content,
            found,
            subfolders,
        } = observed;
        let (mut diff, title) = (Diff::comparing("the steps"), self.entry.title());
        self.warn_of_subfolders(plan, &subfolders, &mut diff);
        let earlier = self.entry.finished(&journal).cloned();
        let unedited = earlier
            .as_ref()
            .filter(|earlier| earlier.content.as_ref().is_none_or(|hash| *hash == content));

        let problems = match found {
            Found::Unavailable if earlier.is_some() => {
                diff.warnings.push(format!(
                    "the manifest of `{title}` cannot be fetched, so its objects were not compared"
                ));
                return diff;
            }
            Found::Nothing | Found::Unavailable => Vec::new(),
            Found::Refused(message) => vec![format!("a dry run says: {message}")],
            Found::Objects(objects) => {
                let problems = Self::problems(&objects, unedited, &mut diff);
                let mut finished = earlier
                    .clone()
                    .unwrap_or_else(|| Finished::new(&self.entry.step));
                let dropped: Vec<&String> = finished.objects.difference(&objects.all).collect();
                if !dropped.is_empty() {
                    diff.warnings.push(format!(
                        "`{title}` no longer has {}, and deletes no object",
                        listed(dropped)
                    ));
                }
                if problems.is_empty() {
                    (finished.content, finished.objects) = (Some(content), objects.all);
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
            } => {
                check_manifest(&self.source, &self.entry.step)?;
                if reruns_later_steps {
                    self.entry.start_anew(&mut journal, cluster)?;
                }
                (journal, content)
            }
        };
        let applied = cluster
            .kubectl
            .apply(&self.source)
            .map_err(|failure| self.judge(failure))?;
        let objects: BTreeSet<String> = applied.iter().map(drift::id).collect();
        self.entry.record(
            &mut journal,
            Finished {
                content: Some(content),
                objects,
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
