//! Widens a derived schema to all that the reader takes: empty values, variables, and scalars that
//! are quoted differently from their type.

use schemars::Schema;
use serde_json::{Value as Json, json};

use super::types::any_case;

const VARIABLE: &str = r"\$\{";
const BOOLEAN: &str =
    "^(true|True|TRUE|false|False|FALSE|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF|y|Y|n|N)$";

/// Reduces what schemars derives to the few shapes that [`widen`] knows.
pub(super) fn simplify(schema: &mut Schema) {
    schema.remove("format");
    schema.remove("default");
    if let Some(Json::Array(types)) = schema.get("type") {
        let main = types.first().cloned().unwrap_or_default();
        schema.insert("type".into(), main);
    }
    if let Some(Json::Array(variants)) = schema.remove("oneOf") {
        schema.insert("type".into(), "string".into());
        schema.insert(
            "enum".into(),
            variants
                .iter()
                .map(|variant| variant["const"].clone())
                .collect(),
        );
    }
}

/// Widens each schema inside `schema`.
pub(super) fn widen_below(schema: &mut Json) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "definitions", Json::Object(schemas)) => {
                schemas.values_mut().for_each(widen);
            }
            ("anyOf" | "allOf", Json::Array(schemas)) => schemas.iter_mut().for_each(widen),
            ("items" | "additionalProperties", schema) => widen(schema),
            _ => {}
        }
    }
}

/// Widens `schema` and each schema inside it.
fn widen(schema: &mut Json) {
    widen_below(schema);
    let Some(name) = schema["type"].as_str().map(String::from) else {
        return;
    };
    let or_variable = |pattern: &str| Json::from(format!("{pattern}|{VARIABLE}"));
    let (types, pattern) = match name.as_str() {
        "string" if schema.get("enum").is_some() => {
            let words = schema["enum"].take();
            let patterns: Vec<String> = words
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Json::as_str)
                .map(any_case)
                .collect();
            let pattern = or_variable(&format!("^({})$", patterns.join("|")));
            if let Some(keywords) = schema.as_object_mut() {
                keywords.shift_remove("enum");
            }
            schema["anyOf"] = json!([{"enum": words}, {"pattern": pattern}]);
            (json!(["string", "null"]), None)
        }
        "string" => (
            json!(["string", "number", "boolean", "null"]),
            schema["pattern"].as_str().map(or_variable),
        ),
        "boolean" => (
            json!(["boolean", "string", "null"]),
            Some(or_variable(BOOLEAN)),
        ),
        "integer" if schema["minimum"] == 0 => (
            json!(["integer", "string", "null"]),
            Some(or_variable("^[0-9]+$")),
        ),
        "integer" => (
            json!(["integer", "string", "null"]),
            Some(or_variable("^-?[0-9]+$")),
        ),
        "number" => (
            json!(["number", "string", "null"]),
            Some(or_variable("^-?[0-9.]+$")),
        ),
        "array" | "object" => (json!([name, "string", "null"]), Some(VARIABLE.into())),
        _ => return,
    };
    schema["type"] = types;
    if let Some(pattern) = pattern {
        schema["pattern"] = pattern;
    }
    if let Some(Json::Object(by_pattern)) = schema.get_mut("patternProperties") {
        let widened = std::mem::take(by_pattern)
            .into_iter()
            .map(|(pattern, value)| (format!("{pattern}|{VARIABLE}"), value));
        *by_pattern = widened.collect();
    }
}
