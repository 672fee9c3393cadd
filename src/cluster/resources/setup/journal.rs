//! The journal in which a cluster keeps the steps of `setup` that it has had.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::files::released_content_hash;
use crate::base::diagnostic::one_line;
use crate::base::fingerprint::fingerprint;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::{SetupAction, SetupStep, is_url};

const STATE: &str = "steps";
/// The key under which an earlier release kept a hash of each finished step, in order, on a line each.
const HASHES: &str = "done";

/// The key of each step of a plan, in order.
pub(super) type Keys = Arc<[String]>;

/// Fields are only ever added, each with a default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Journal {
    /// The finished steps, by their keys.
    pub steps: BTreeMap<String, Finished>,
    /// Whether a step has changed the cluster since the steps' overrides were last recorded.
    pub has_new_work: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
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
}

impl Finished {
    pub fn new(step: &SetupStep) -> Self {
        Self {
            title: one_line(&step.title),
            ..Self::default()
        }
    }

    /// Whether a manifest's files are as they were when it was applied.
    pub fn has_content(&self, hash: &str) -> bool {
        self.content.as_ref().is_none_or(|known| known == hash)
    }
}

impl Journal {
    pub fn read(cluster: &ClusterHandle<'_>, keys: &[String]) -> ClientResult<Self> {
        if let Some(mut journal) = cluster.state::<Self>(STATE)? {
            journal.forget_stale_overrides(keys);
            return Ok(journal);
        }
        let hashes = cluster.state_text(HASHES)?.unwrap_or_default();
        Ok(Self::from_hashes(
            &hashes,
            &cluster.plan.provisioning.setup,
            keys,
        ))
    }

    pub fn save(&self, cluster: &ClusterHandle<'_>) -> ClientResult {
        cluster.save_state(STATE, self)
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
                SetupAction::Apply(path) => (true, released_content_hash(path.as_ref())),
                _ => (false, String::new()),
            };
            let hash = fingerprint([step.action.to_string().as_str(), &content]);
            let mut finished = Finished::new(step);
            // That release did not record what later programs changed or undid.
            let precedes_program = steps[index + 1..].iter().any(is_program);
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

pub(super) fn is_program(step: &SetupStep) -> bool {
    matches!(step.action, SetupAction::Run(_) | SetupAction::Exec { .. })
}

/// Gives each step a key: a hash of its text, which is the same from any checkout of the topology's files.
pub(super) fn keys(plan: &Plan) -> Keys {
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut keys = Vec::new();
    for step in &plan.provisioning.setup {
        let text = match &step.action {
            SetupAction::Apply(path) if !is_url(path) => {
                let relative = pathdiff::diff_paths(path, &step.folder).unwrap_or(path.into());
                format!("apply {}", relative.display())
            }
            other => other
                .to_string()
                .replace(&format!("{}/", step.folder), "./"),
        };
        // A step may be written twice.
        let count = counts.entry(text.clone()).or_default();
        keys.push(fingerprint([text.as_str(), &count.to_string()]));
        *count += 1;
    }
    keys.into()
}
