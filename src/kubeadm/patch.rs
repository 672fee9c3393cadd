//! Helpers that build a kubeadm merge patch and write it as text.

use crate::base::diagnostic::Traced;
use crate::base::k8s::{Component, Document, KubeadmApi};
use crate::base::yaml;
use crate::base::yaml::Value;

/// Writes a merge patch as YAML. Without `api` it has no `apiVersion`, so kind applies it to any.
pub(crate) fn patch_text(document: Document, api: Option<KubeadmApi>, body: &Value) -> String {
    let api_version = api.map(|api| format!("apiVersion: {}\n", document.api_version(api)));
    let fields = if body.is_empty_map() {
        String::new()
    } else {
        yaml::write(body)
    };
    format!(
        "{}kind: {}\n{fields}",
        api_version.unwrap_or_default(),
        document.kind()
    )
}

pub(super) fn set_arg(
    patch: &mut Value,
    component: Component,
    name: &Traced<String>,
    value: Value,
) {
    let mut argument = Value::default();
    argument.set(
        component.args_path(),
        Value::from_entries([(name.clone(), value)], name.origin),
    );
    patch.merge_patch(&argument);
}

pub(super) fn text(value: &Traced<String>) -> Value {
    Value::text(value.as_str(), value.origin)
}
