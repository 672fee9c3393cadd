//! Tells whether the user's kubeconfig is up to date. Its credentials are never used: they may be another cluster's.

use std::path::Path;

use serde_json::{Value as Json, json};

const SECTIONS: [&str; 3] = ["clusters", "contexts", "users"];

/// A kubeconfig with only `context`, if the file has it as its current one, which is how kind leaves it.
fn extract(file: &Path, context: &str) -> Option<Json> {
    extract_from(&std::fs::read_to_string(file).ok()?, context)
}

/// Whether exporting these credentials to the file would change nothing.
pub(super) fn is_exported(credentials: &str, file: &Path, context: &str) -> bool {
    extract(file, context).is_some_and(|found| Some(found) == extract_from(credentials, context))
}

fn extract_from(text: &str, context: &str) -> Option<Json> {
    let all: Json = serde_yaml::from_str(text).ok()?;
    let mut own = json!({"apiVersion": "v1", "kind": "Config", "current-context": context});
    // kind gives the cluster, the context and the user one name.
    for section in SECTIONS {
        own[section] = json!([all[section].as_array()?.iter().find(|entry| entry["name"] == context)?]);
    }
    (all["current-context"] == context).then_some(own)
}
