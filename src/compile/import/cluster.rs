//! Imports the cluster-wide fields.

use serde_json::{Map, Value as Json};

use super::importer::{Importer, put};
use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::fields::Type;
use crate::base::k8s::{Component, Document, fields, parts};
use crate::base::yaml::{Value, ValueKind};
use crate::kind::{Config, defaults};
use crate::kubeadm;

impl Importer<'_> {
    /// Writes the cluster-wide fields, and returns those for `allNodes.kubelet.config`.
    pub(super) fn cluster(&self, topology: &mut Json) -> Json {
        let config = self.without_overridden_fields();
        let changes = |document: Document, actual: &Value| {
            let Some(base) = defaults::shared(&config, document, self.effect.release) else {
                return Value::empty_map(Origin::DEFAULT);
            };
            changes(&base, actual.clone())
        };
        let mut cluster = changes(Document::Cluster, &self.effect.cluster);
        let mut kubelet = changes(Document::Kubelet, &self.effect.kubelet);
        let mut kube_proxy = changes(Document::KubeProxy, &self.effect.kube_proxy);

        put(topology, &["networking"], config.networking.stated());
        for field in ["podSubnet", "serviceSubnet", "dnsDomain"] {
            put(
                topology,
                &["networking", field],
                take_text(&mut cluster, &["networking", field]),
            );
        }
        put(topology, &["featureGates"], &config.feature_gates);
        let switch = |value: &str| value.parse::<bool>().map_or(value.into(), Json::from);
        put(
            topology,
            &["runtimeConfig"],
            config
                .runtime_config
                .iter()
                .map(|(api, value)| (api.as_str(), switch(value)))
                .collect::<Json>(),
        );
        for component in Component::CLUSTER {
            put(
                topology,
                &[component.field(), "args"],
                take_arguments(&mut cluster, component),
            );
        }
        put(
            topology,
            &["apiServer", "certSANs"],
            take_cert_sans(&mut cluster, &config),
        );
        put(
            topology,
            &["etcd", "dataDir"],
            take_text(&mut cluster, &["etcd", "local", "dataDir"]),
        );
        put(topology, &["kubeProxy"], take_values(&mut kube_proxy));
        // Each node's taints are set on its pool.
        kubelet.take(&["registerWithTaints"]);
        let kubelet_config = take_values(&mut kubelet);

        let rest = [
            (Document::Cluster, cluster),
            (Document::Kubelet, kubelet),
            (Document::KubeProxy, kube_proxy),
        ];
        put(
            topology,
            &["kubeadmConfigPatches"],
            rest.iter()
                .filter_map(|(document, body)| raw_patch(*document, body))
                .collect::<Json>(),
        );
        put(
            topology,
            &["containerdConfigPatches"],
            &config.containerd_patches,
        );
        put(
            topology,
            &["containerdConfigPatchesJSON6902"],
            &config.containerd_json_patches,
        );
        kubelet_config
    }

    /// Returns the config without the feature gates and APIs that a patch removes from some
    /// component. In a topology the top-level field reaches every component, so those are set per
    /// component.
    fn without_overridden_fields(&self) -> Config {
        let effect = self.effect;
        let argument = |component: Component, name: &str| -> std::collections::HashSet<&str> {
            parts(
                effect
                    .cluster
                    .str_at(&component.arg_path(name))
                    .unwrap_or_default(),
            )
            .collect()
        };
        let gate_arguments =
            Component::CONTROL_PLANE.map(|component| argument(component, "feature-gates"));
        let is_everywhere = |gate: &Traced<String>, on: bool| {
            let in_map = |document: &Value| {
                document.is_null()
                    || document
                        .at(&["featureGates", gate])
                        .is_some_and(|value| value.to_json() == on)
            };
            gate_arguments
                .iter()
                .all(|parts| parts.contains(format!("{}={on}", **gate).as_str()))
                && in_map(&effect.kubelet)
                && in_map(&effect.kube_proxy)
        };
        let apis = argument(Component::ApiServer, "runtime-config");

        let mut config = effect.config.clone();
        config
            .feature_gates
            .retain(|gate, on| is_everywhere(gate, *on));
        config
            .runtime_config
            .retain(|api, value| apis.contains(format!("{}={value}", **api).as_str()));
        config
    }
}

/// Returns the merge patch that turns kind's default document into the actual one.
pub(super) fn changes(base: &Value, mut actual: Value) -> Value {
    // Arguments are removed one by one: a null for them all does nothing on v1beta4.
    for path in Component::ALL.map(Component::args_path) {
        if base.at(path).is_some() && actual.at(path).is_none_or(|arguments| arguments.is_null()) {
            actual.set(path, Value::empty_map(Origin::DEFAULT));
        }
    }
    base.difference(&actual)
}

pub(super) fn take_text(changes: &mut Value, path: &[&str]) -> Option<String> {
    let text = changes
        .str_at(path)
        .filter(|text| !text.is_empty())?
        .to_owned();
    changes.take(path)?;
    Some(text)
}

/// Takes the arguments that have values, and leaves the removals.
pub(super) fn take_arguments(changes: &mut Value, component: Component) -> Map<String, Json> {
    let Some(arguments) = changes.take(component.args_path()) else {
        return Map::new();
    };
    let (removed, set): (Vec<_>, Vec<_>) = arguments
        .entries()
        .partition(|(_, value)| value.as_str().is_none());
    for (name, value) in removed {
        changes.set(&component.arg_path(name), value.clone());
    }
    let mut all: Map<String, Json> = set
        .iter()
        .map(|(name, value)| (name.value.clone(), value.as_str().into()))
        .collect();
    // Of two spellings of a flag, kubeadm puts the one with `_` last, where it wins.
    for (name, _) in set.iter().filter(|(name, _)| name.contains('_')) {
        all.shift_remove(&name.replace('_', "-"));
    }
    all
}

/// Takes the `certSANs` other than kind's own. A list that lacks kind's own stays a raw patch.
fn take_cert_sans(changes: &mut Value, config: &Config) -> Option<Vec<String>> {
    let path = ["apiServer", "certSANs"];
    let own = ["localhost", config.networking.api_address()];
    let names: Vec<&str> = changes
        .at(&path)?
        .items()
        .iter()
        .filter_map(|name| name.as_str())
        .collect();
    let extra = names
        .iter()
        .filter(|name| !own.contains(name))
        .map(|name| (*name).to_owned())
        .collect();
    if !own.iter().all(|name| names.contains(name)) {
        return None;
    }
    changes.take(&path)?;
    Some(extra)
}

/// Takes what is set, and leaves the removals, which a topology's fields cannot say.
fn take_values(changes: &mut Value) -> Json {
    let mut values = Map::new();
    if let Some(map) = changes.as_map_mut() {
        map.retain(|key, change| match &change.value {
            ValueKind::Null => true,
            ValueKind::Map(inner) if !inner.is_empty() => {
                let nested = take_values(change);
                if nested.as_object().is_some_and(|fields| !fields.is_empty()) {
                    values.insert(key.value.clone(), nested);
                }
                !change.is_empty_map()
            }
            _ => {
                values.insert(key.value.clone(), change.to_json());
                false
            }
        });
    }
    values.into()
}

/// Returns a raw patch for the changes that no field of a topology can express.
pub(super) fn raw_patch(document: Document, body: &Value) -> Option<String> {
    let mut body = body.clone();
    if document.is_kubeadms() {
        drop_unknown(&mut body, fields::of(document));
    }
    if body.is_empty_map() {
        return None;
    }
    Some(kubeadm::patch_text(document, None, &body))
}

/// Drops the fields that kubeadm ignores, which have been reported as left out.
fn drop_unknown(tree: &mut Value, of_type: &Type) {
    match (&mut tree.value, of_type) {
        (ValueKind::List(items), Type::List(item)) => {
            for each in items {
                drop_unknown(each, item);
            }
        }
        (ValueKind::Map(map), Type::Struct { open: false, .. }) => map.retain(|key, value| {
            let Some(field_type) = of_type.child(key) else {
                return false;
            };
            let was_empty = value.is_empty_map();
            drop_unknown(value, field_type);
            was_empty || !value.is_empty_map()
        }),
        _ => {}
    }
}
