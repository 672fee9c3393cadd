//! The stated settings of a kubelet, against the config that it reports.

use serde_json::Value as Json;

use crate::base::diagnostic::Origin;
use crate::base::k8s::fields;
use crate::base::k8s::fields::Type;
use crate::base::k8s::flag_line::Arrival;
use crate::base::yaml::Value;
use crate::compile::plan::{Plan, PlannedNode};

pub(super) struct KubeletSetting {
    /// Its path in a topology.
    pub field: String,
    /// Its path in `KubeletConfiguration`.
    path: Vec<String>,
    pub value: String,
}

/// Those whose value the kubelet reports as it was given. A flag takes the place of its field.
pub(super) fn stated(plan: &Plan, node: &PlannedNode) -> Vec<KubeletSetting> {
    let mut config = Value::from_json(plan.spec.kubelet.clone(), Origin::DEFAULT);
    if let Some(patch) = &node.spec.kubelet_patch {
        config.merge_patch(&Value::from_json(patch.clone(), Origin::DEFAULT));
    }
    let mut settings = Vec::new();
    for (flag, value) in &node.kubelet_args {
        let Some((path, of_type)) = fields::of_kubelet_flag(flag) else {
            continue;
        };
        config.take(&path);
        let value = Arrival::of(value).value;
        let value = match of_type {
            Type::Boolean => value.starts_with(['t', 'T', '1']).to_string(),
            Type::Integer | Type::Duration | Type::Keyword(_) | Type::String => value,
            _ => continue,
        };
        settings.push(KubeletSetting {
            field: format!("kubelet.args.{flag}"),
            path: path.into_iter().map(String::from).collect(),
            value,
        });
    }
    // The kubelet works these out again from the CPUs that are reserved.
    if config.get("reservedSystemCPUs").is_some() || node.kubelet_args.contains_key("reserved-cpus")
    {
        config.take(&["systemReserved", "cpu"]);
        config.take(&["kubeReserved", "cpu"]);
    }
    // It masks the one, and rewrites the other's durations and sizes.
    config.take(&["staticPodURLHeader"]);
    config.take(&["logging"]);
    collect(&config.to_json(), &[], &mut settings);
    settings
}

fn collect(value: &Json, path: &[String], settings: &mut Vec<KubeletSetting>) {
    match value {
        Json::Object(fields) => {
            for (key, value) in fields {
                collect(value, &[path, std::slice::from_ref(key)].concat(), settings);
            }
        }
        Json::Array(items) if items.iter().any(Json::is_object) => {}
        Json::Null => {}
        other => settings.push(KubeletSetting {
            field: format!("kubelet.config.{}", path.join(".")),
            path: path.to_vec(),
            value: text(other),
        }),
    }
}

fn text(value: &Json) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}

impl KubeletSetting {
    /// Whether the config has it, and what it has.
    pub fn compare(&self, config: &Json) -> (bool, String) {
        let Some(found) = self
            .path
            .iter()
            .try_fold(config, |value, key| value.get(key))
            .map(text)
        else {
            // The kubelet leaves out a zero.
            return (
                ["", "0", "false", "[]"].contains(&self.value.as_str()),
                "unset".into(),
            );
        };
        let same_number = |read: fn(&str) -> Option<f64>| matches!((read(&found), read(&self.value)), (Some(one), Some(other)) if (one - other).abs() < 1e-9);
        (
            found == self.value
                || same_number(fields::seconds)
                || same_number(|text| text.parse().ok()),
            found,
        )
    }
}
