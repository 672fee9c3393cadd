//! The names of the clusters when kind-config is itself called by `run`, or by a `run` step.
//!
//! There `KIND_CLUSTER_NAME` has the whole name of one cluster, to which `clusters` must not add its keys again.

use kind_config::Options;
use serde_json::Value as Json;

/// Reads what the surrounding command says of its clusters.
pub fn description() -> Option<Json> {
    let bytes = std::fs::read(std::env::var_os("KIND_CONFIG_CLUSTER")?).ok()?;
    serde_json::from_slice(&bytes).ok()
}

/// Makes these keys of `clusters` mean the clusters that the surrounding command has started.
pub fn use_names(description: &Json, keys: &[String], options: &mut Options) {
    let started = started(description, keys);
    // The command may have set the variable to another name.
    let Some((first_key, first_name)) = started.first() else {
        return;
    };
    if keys.is_empty() || options.ambient_name.as_deref() != Some(first_name) {
        return;
    }
    options.ambient_name = None;
    if options.name.is_some() {
        return;
    }
    let start = first_name.strip_suffix(&format!("-{first_key}"));
    if started
        .iter()
        .all(|(key, name)| name.strip_suffix(&format!("-{key}")) == start)
    {
        options.name = start.map(String::from);
    }
    if started.len() == 1 && options.cluster.is_none() && keys.iter().any(|key| key == first_key) {
        options.cluster = Some((*first_key).into());
    }
}

/// Returns the key and the name of each cluster that is described.
fn started<'a>(description: &'a Json, keys: &'a [String]) -> Vec<(&'a str, &'a str)> {
    let mut all = Vec::new();
    if let Some(clusters) = description["clusters"].as_object() {
        for (key, cluster) in clusters {
            all.push((key.as_str(), cluster["name"].as_str().unwrap_or_default()));
        }
    } else if let Some(name) = description["name"].as_str() {
        // A step is told only of its own cluster, whose name ends in its key.
        let own = keys
            .iter()
            .filter(|key| name.ends_with(&format!("-{key}")))
            .max_by_key(|key| key.len());
        all.extend(own.map(|key| (key.as_str(), name)));
    }
    all
}
