//! Reads the YAML that other programs print.

use serde::Deserialize;
use serde_json::Value as Json;

/// Returns the documents that are objects, up to the first that cannot be read.
pub(crate) fn yaml_objects(text: &str) -> Vec<Json> {
    serde_yaml::Deserializer::from_str(text)
        .map_while(|document| Json::deserialize(document).ok())
        .filter(Json::is_object)
        .collect()
}
