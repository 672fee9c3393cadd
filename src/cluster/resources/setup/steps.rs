//! One list of steps, as its resources see it.

use std::collections::HashMap;

use super::command::Surroundings;
use crate::base::fingerprint::fingerprint;
use crate::topology::layout::provisioning::{Manifest, ManifestSource, SetupAction, SetupStep};

pub(super) struct Steps {
    pub list: Vec<SetupStep>,
    /// The key of each step in the journal.
    pub keys: Vec<String>,
    /// The key of the journal itself, among what the cluster keeps.
    pub journal: &'static str,
    pub clusters: Option<AllClusters>,
}

/// All of a topology's clusters, as the steps of `sharedSetup` see them.
pub(in crate::cluster) struct AllClusters {
    pub surroundings: Surroundings,
    /// A hash that changes when one of them is made anew.
    pub instance: String,
}

impl Steps {
    pub fn new(list: &[SetupStep], journal: &'static str) -> Self {
        Self {
            list: list.to_vec(),
            keys: keys(list),
            journal,
            clusters: None,
        }
    }

    pub fn with_keys(&self) -> impl Iterator<Item = (&String, &SetupStep)> {
        self.keys.iter().zip(&self.list)
    }
}

/// Gives each step a key: a hash of its text, which is the same from any checkout of the topology's files.
fn keys(steps: &[SetupStep]) -> Vec<String> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut keys = Vec::new();
    for step in steps {
        let text = match &step.action {
            SetupAction::Apply(Manifest {
                source: ManifestSource::Path(path),
                namespace,
            }) => {
                let relative = pathdiff::diff_paths(path, &step.folder).unwrap_or(path.into());
                let source = ManifestSource::Path(relative.display().to_string());
                SetupAction::Apply(Manifest {
                    source,
                    namespace: namespace.clone(),
                })
                .to_string()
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
    keys
}
