//! `extraArgs` in its two shapes: a map up to kubeadm's v1beta3, and a list from v1beta4.

use crate::base::diagnostic::Traced;
use crate::base::k8s::{Component, KubeadmApi};
use crate::base::yaml::{Value, ValueKind};

/// Arguments whose value is itself a list of `key=value`.
pub(crate) const COMMA_SEPARATED: [&str; 4] = [
    "node-labels",
    "register-with-taints",
    "feature-gates",
    "runtime-config",
];

pub(crate) const PORTABLE_ARGUMENTS: &str =
    "write arguments as a map in a merge patch with no `apiVersion`, which works on every release";

/// Rewrites each component's arguments in the shape of `api`.
pub(crate) fn reshape(document: &mut Value, api: KubeadmApi) {
    for component in Component::ALL {
        if let Some(arguments) = document.at_mut(component.args_path()) {
            match (&arguments.value, api.has_argument_lists()) {
                (ValueKind::Map(_), true) => *arguments = to_list(arguments),
                (ValueKind::List(_), false) => *arguments = to_map(arguments),
                _ => {}
            }
        }
    }
}

/// Rewrites each component's arguments as a map, which is how the rules read them.
pub(crate) fn normalize(document: &mut Value) {
    reshape(document, KubeadmApi::V1beta3);
}

/// Returns a copy of a document whose arguments are lists, in the order of their names.
pub(crate) fn as_sorted_lists(document: &Value) -> Value {
    let mut document = document.clone();
    for component in Component::ALL {
        if let Some(arguments) = document
            .at_mut(component.args_path())
            .and_then(Value::as_map_mut)
        {
            arguments.sort_by(|one, _, other, _| one.value.cmp(&other.value));
        }
    }
    reshape(&mut document, KubeadmApi::V1beta4);
    document
}

/// Converts arguments of either shape to a map. As in kind, an item with no name is dropped.
pub(crate) fn to_map(arguments: &Value) -> Value {
    let mut entries = Vec::new();
    for item in arguments.items() {
        let Some(name) = item.get("name") else {
            continue;
        };
        let Some(text) = name.as_str() else { continue };
        let value = item
            .get("value")
            .cloned()
            .unwrap_or(Value::new(ValueKind::Null, name.origin));
        entries.push((Traced::new(text.into(), name.origin), value));
    }
    for (name, value) in arguments.entries() {
        entries.push((name.clone(), value.clone()));
    }
    Value::from_entries(entries, arguments.origin)
}

fn to_list(arguments: &Value) -> Value {
    let item = |(name, value): (&Traced<String>, &Value)| {
        Value::map(
            [
                ("name", Value::text(name.as_str(), name.origin)),
                ("value", value.clone()),
            ],
            name.origin,
        )
    };
    Value::list(arguments.entries().map(item), arguments.origin)
}
