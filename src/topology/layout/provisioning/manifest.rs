//! Reads the objects of a `manifest` step. They go to kubectl as JSON, so no value is parsed again.

use serde_json::{Value as Json, json};

use crate::base::diagnostic::{Code, Finding, Origin, quoted};
use crate::base::yaml::{Value, ValueKind};

/// Returns a List of the objects, as JSON.
pub(super) fn read(manifest: &Value) -> Result<String, Box<Finding>> {
    let mut items = Vec::new();
    for object in objects(manifest) {
        check(object)?;
        let mut object = object.clone();
        if let Some("ConfigMap" | "Secret") = object.str_at(&["kind"]) {
            keep_as_text(&mut object, &["data", "stringData"]);
        }
        keep_strings_as_text(&mut object);
        items.push(object.to_json());
    }
    if items.is_empty() {
        return Err(invalid(
            manifest.origin,
            "this manifest has no object",
            "add one, or remove the step",
        ));
    }
    Ok(json!({"apiVersion": "v1", "kind": "List", "items": Json::Array(items)}).to_string())
}

/// Names the objects, such as `configmap/a, secret/b`.
pub(super) fn names(manifest: &Value) -> String {
    let mut names = Vec::new();
    for object in objects(manifest) {
        let kind = object.str_at(&["kind"]).unwrap_or_default().to_lowercase();
        let name = object.str_at(&["metadata", "name"]).unwrap_or_default();
        names.push(format!("{kind}/{name}"));
    }
    names.join(", ")
}

fn objects(manifest: &Value) -> &[Value] {
    manifest.as_list().unwrap_or(std::slice::from_ref(manifest))
}

fn check(object: &Value) -> Result<(), Box<Finding>> {
    if object.as_map().is_none() {
        return Err(invalid(
            object.origin,
            "`manifest` must be an object, or a list of objects",
            "write its fields as YAML, with no `|` and no quotes around them; a file goes in `apply`",
        ));
    }
    for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"]] {
        if object.str_at(path).is_none_or(str::is_empty) {
            let message = format!("this object has no {}", quoted(&path.join(".")));
            let help = "write it like `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}`";
            return Err(invalid(object.origin, &message, help));
        }
    }
    Ok(())
}

fn invalid(origin: Origin, message: &str, help: &str) -> Box<Finding> {
    Finding::error(Code::InvalidValue, origin, message)
        .help(help)
        .into()
}

/// Quotes the values that are strings in every kind of object, so that `version: 1.10` in a label stays as it is.
fn keep_strings_as_text(value: &mut Value) {
    match &mut value.value {
        ValueKind::List(items) => items.iter_mut().for_each(keep_strings_as_text),
        ValueKind::Map(fields) => {
            for (key, field) in fields.iter_mut() {
                match (key.as_str(), &mut field.value) {
                    ("metadata", _) => {
                        keep_as_text(field, &["name", "namespace", "labels", "annotations"]);
                    }
                    ("matchLabels" | "nodeSelector", _) => quote_members(field),
                    ("containers" | "initContainers", ValueKind::List(containers)) => {
                        containers.iter_mut().for_each(quote_container);
                    }
                    _ => keep_strings_as_text(field),
                }
            }
        }
        _ => {}
    }
}

fn quote_container(container: &mut Value) {
    keep_as_text(container, &["command", "args"]);
    if let Some(ValueKind::List(variables)) = container.get_mut("env").map(|env| &mut env.value) {
        variables.iter_mut().for_each(quote_members);
    }
}

fn keep_as_text(object: &mut Value, fields: &[&str]) {
    for field in fields {
        if let Some(value) = object.get_mut(field) {
            quote(value);
            quote_members(value);
        }
    }
}

fn quote_members(collection: &mut Value) {
    match &mut collection.value {
        ValueKind::List(items) => items.iter_mut().for_each(quote),
        ValueKind::Map(fields) => fields.values_mut().for_each(quote),
        _ => {}
    }
}

fn quote(value: &mut Value) {
    if let ValueKind::Plain(text) = &mut value.value {
        value.value = ValueKind::Text(std::mem::take(text));
    }
}
