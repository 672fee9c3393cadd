//! The kubeadm documents that all nodes share, in a form that can be compared with those in a running node.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use crate::base::k8s::Document;
use crate::base::yaml::Value;
use crate::kind::{ConfigNode, Edit, EffectiveConfig};

/// A document's values by their paths, such as `apiServer.extraArgs.v`.
pub(crate) type FlatSettings = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DocumentSpec {
    /// The document's kind, such as `ClusterConfiguration`.
    pub kind: &'static str,
    /// All its values, kind's defaults included.
    pub all: FlatSettings,
    /// The paths that the input sets, whichever release of kind reads it.
    pub explicit: BTreeSet<String>,
}

impl DocumentSpec {
    pub(super) fn all(effect: &EffectiveConfig<'_>) -> Vec<Self> {
        let config = effect.config;
        // Whether a patch with an `apiVersion` applies depends on the release, which may only be assumed.
        let pinned = config
            .edits()
            .chain(config.control_planes().flat_map(ConfigNode::edits))
            .filter(|edit| edit.pinned().is_some());
        let is_certain = pinned.count()
            == config
                .tunings()
                .filter(|edit| edit.pinned().is_some())
                .count();
        let tuned: Vec<String> = config
            .tunings()
            .flat_map(Edit::settings)
            .map(|setting| setting.path)
            .collect();

        let documents = [
            (Document::Cluster, &effect.cluster),
            (Document::Kubelet, &effect.kubelet),
            (Document::KubeProxy, &effect.kube_proxy),
        ];
        let mut all = Vec::new();
        for (document, value) in documents {
            let mut explicit = BTreeSet::new();
            // A kubelet reports its own config, which says more than the document.
            if is_certain && document != Document::Kubelet {
                explicit.extend(flatten(&explicit_part(value).unwrap_or_default()).into_keys());
                explicit.retain(|path| !tuned.contains(path));
                if document == Document::Cluster && !config.runtime_config.is_empty() {
                    explicit.insert("apiServer.extraArgs.runtime-config".into());
                }
                if document == Document::KubeProxy && config.networking.kube_proxy_mode.is_some() {
                    explicit.insert("mode".into());
                }
            }
            all.push(Self {
                kind: document.kind(),
                all: flatten(&value.to_json()),
                explicit,
            });
        }
        all
    }
}

/// Returns the part of a document that the input sets.
pub(super) fn explicit_part(value: &Value) -> Option<Json> {
    let Some(fields) = value.as_map() else {
        return if value.origin.is_stated() {
            Some(value.to_json())
        } else {
            None
        };
    };
    let mut explicit = serde_json::Map::new();
    for (key, field) in fields {
        if let Some(part) = explicit_part(field) {
            explicit.insert(key.value.clone(), part);
        }
    }
    if explicit.is_empty() {
        None
    } else {
        Some(explicit.into())
    }
}

/// Lists a document's values. Arguments come out alike whether they are a map, or a list as in v1beta4.
pub(crate) fn flatten(document: &Json) -> FlatSettings {
    let mut flat = FlatSettings::new();
    add("", document, &mut flat);
    flat
}

fn add(path: &str, value: &Json, flat: &mut FlatSettings) {
    let below = |key: &str| {
        if path.is_empty() {
            key.to_owned()
        } else {
            format!("{path}.{key}")
        }
    };
    match value {
        Json::Null => {}
        Json::Object(fields) => {
            for (key, field) in fields {
                add(&below(key), field, flat);
            }
        }
        Json::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                match (item["name"].as_str(), item.get("value")) {
                    (Some(name), Some(value)) => add(&below(name), value, flat),
                    _ => add(&format!("{path}[{index}]"), item, flat),
                }
            }
        }
        Json::String(text) => drop(flat.insert(path.into(), text.clone())),
        other => drop(flat.insert(path.into(), other.to_string())),
    }
}
