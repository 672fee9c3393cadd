//! The journal in which a cluster keeps the steps of `setup` that it has had.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files::released_content_hash;
use super::jobs::Job;
use super::steps::Steps;
use crate::base::diagnostic::one_line;
use crate::base::fingerprint::fingerprint;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;
use crate::topology::layout::provisioning::{SetupAction, SetupStep};

pub(super) const OF_SETUP: &str = "steps";
pub(super) const OF_SHARED_SETUP: &str = "sharedSteps";
/// The key under which an earlier release kept a hash of each finished step, in order, on a line each.
const HASHES: &str = "done";

/// Fields are only ever added, each with a default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Journal {
    /// The finished steps, by their keys.
    pub steps: BTreeMap<String, Finished>,
    /// Whether a step has changed the cluster since the steps' overrides were last recorded.
    pub has_new_work: bool,
    /// The key under which the cluster keeps it.
    #[serde(skip)]
    key: &'static str,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[allow(clippy::struct_excessive_bools, reason = "clusters store these fields")]
pub(super) struct Finished {
    pub title: String,
    /// A hash of a manifest's files. It tells an edit, after which later programs run again, from drift.
    pub content: Option<String>,
    /// The objects of a manifest.
    pub objects: BTreeSet<String>,
    /// How the later steps left those of a manifest's objects that they changed or deleted: a hash for each.
    pub overrides: BTreeMap<String, String>,
    /// Whether a later program may have changed what this step applied.
    pub may_be_overridden: bool,
    /// Whether it was finished by an earlier release, which recorded no overrides.
    pub lacks_overrides: bool,
    /// Whether a later step has undone what this step waited for.
    pub is_superseded: bool,
    /// The keys of the later steps to which `overrides` and `is_superseded` are due, in order.
    pub later_steps: Vec<String>,
    /// A hash of the manifest that Helm rendered.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub release: String,
    /// The Jobs of a manifest or a chart that use images of `loadImages`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<Job>,
    /// The files of a program.
    pub files: Option<FileHashes>,
    /// For a program of `sharedSetup`, a hash that changes when one of the clusters is made anew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<String>,
    /// Whether it only waited, and so leaves no work behind.
    pub is_wait: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct FileHashes {
    /// The hash of the files that `inputs` matched before the program ran.
    pub inputs: String,
    /// The hash of the files that its arguments name, after it ran.
    pub arguments: String,
}

impl Finished {
    pub fn new(step: &SetupStep) -> Self {
        Self {
            title: one_line(&step.title),
            is_wait: matches!(step.action, SetupAction::Wait(_)),
            ..Self::default()
        }
    }

    /// Whether a manifest's files are as they were when it was applied.
    pub fn has_content(&self, hash: &str) -> bool {
        self.content.as_ref().is_none_or(|known| known == hash)
    }
}

impl Journal {
    pub fn read(cluster: &ClusterHandle<'_>, steps: &Steps) -> ClientResult<Self> {
        let mut journal = match cluster.state::<Self>(steps.journal)? {
            Some(journal) => journal,
            None if steps.journal == OF_SETUP => {
                let hashes = cluster.state_text(HASHES)?.unwrap_or_default();
                Self::from_hashes(&hashes, &steps.list, &steps.keys)
            }
            None => Self::default(),
        };
        journal.key = steps.journal;
        journal.forget_stale_overrides(&steps.keys);
        Ok(journal)
    }

    pub fn save(&self, cluster: &ClusterHandle<'_>) -> ClientResult {
        cluster.save_state(self.key, self)
    }

    /// Forgets what later steps did to a step's work, if one of them has since been dropped, edited or moved.
    fn forget_stale_overrides(&mut self, keys: &[String]) {
        for (index, key) in keys.iter().enumerate() {
            let Some(finished) = self.steps.get_mut(key) else {
                continue;
            };
            let mut later = keys[index + 1..].iter();
            let still_follow = finished
                .later_steps
                .iter()
                .all(|recorded| later.any(|key| key == recorded));
            if !still_follow {
                finished.overrides.clear();
                finished.is_superseded = false;
                finished.later_steps.clear();
            }
        }
    }

    /// Reads the earlier release's list of hashes.
    fn from_hashes(hashes: &str, steps: &[SetupStep], keys: &[String]) -> Self {
        let mut journal = Self::default();
        let mut unused: Vec<&str> = hashes.lines().collect();
        let count = unused.len();
        for (index, (step, key)) in steps.iter().zip(keys).enumerate() {
            if unused.is_empty() {
                break;
            }
            let (is_manifest, content) = match &step.action {
                SetupAction::Apply(manifest) => (
                    true,
                    manifest
                        .path()
                        .map(Path::new)
                        .map(released_content_hash)
                        .unwrap_or_default(),
                ),
                _ => (false, String::new()),
            };
            let hash = fingerprint([step.action.to_string().as_str(), &content]);
            let mut finished = Finished::new(step);
            // That release did not record what later programs changed or undid.
            let precedes_program = steps[index + 1..]
                .iter()
                .any(|step| step.action.is_program());
            if let Some(position) = unused.iter().position(|each| *each == hash) {
                unused.remove(position);
                finished.lacks_overrides = is_manifest && precedes_program;
                finished.is_superseded = precedes_program;
            } else if is_manifest && index < count {
                // Its hash holds an absolute path, so it may come from another checkout. It counts as edited.
                finished.content = Some(String::new());
            } else {
                continue;
            }
            journal.steps.insert(key.clone(), finished);
        }
        journal
    }
}
