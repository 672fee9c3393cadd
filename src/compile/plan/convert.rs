//! Conversions from the model's traced values to the plain ones of a plan.

use std::collections::BTreeMap;

use crate::base::collect::CollectMap;
use crate::base::diagnostic::Traced;
use crate::base::k8s::Component;
use crate::base::yaml::Value;
use crate::kubeadm::DesiredNode;

pub(super) fn resources(desired: &DesiredNode) -> BTreeMap<String, String> {
    desired
        .resources
        .iter()
        .map(|(name, amount)| (name.clone(), amount.text.clone()))
        .collect_map()
}

pub(crate) fn values<'a, T: Clone + 'a>(items: impl IntoIterator<Item = &'a Traced<T>>) -> Vec<T> {
    items.into_iter().map(|item| item.value.clone()).collect()
}

pub(crate) fn arguments(
    document: &Value,
    component: Component,
) -> impl Iterator<Item = (String, String)> {
    let entries = document
        .at(component.args_path())
        .into_iter()
        .flat_map(|arguments| arguments.entries());
    entries.map(|(name, value)| match value.to_json() {
        serde_json::Value::String(text) => (name.value.clone(), text),
        other => (name.value.clone(), other.to_string()),
    })
}

/// Returns the flags of each component in a `ClusterConfiguration`, by the component's field.
pub(crate) fn component_args(cluster: &Value) -> BTreeMap<String, BTreeMap<String, String>> {
    let of = |component: Component| {
        (
            component.field().into(),
            arguments(cluster, component).collect_map(),
        )
    };
    Component::CLUSTER.into_iter().map(of).collect_map()
}
