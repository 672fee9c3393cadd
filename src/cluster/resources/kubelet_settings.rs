//! The config that each kubelet says it runs with.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use super::matching::Matched;
use crate::base::diagnostic::Origin;
use crate::base::difference::Difference;
use crate::base::k8s::fields;
use crate::base::k8s::fields::Type;
use crate::base::k8s::flag_line::Arrival;
use crate::base::yaml::Value;
use crate::cluster::clients::error::ErrorKind;
use crate::cluster::clients::node::LiveNode;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};

pub(super) struct KubeletSettings;

impl Resource for KubeletSettings {
    /// The Nodes, and by a Node's name the config of each kubelet that was asked and answered.
    type State = (Arc<Vec<LiveNode>>, BTreeMap<String, Json>);
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("compare")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let nodes = cluster.nodes()?;
        let mut asked = Matched::new(cluster.plan, &nodes).pairs;
        asked.retain(|(planned, _)| !wanted(cluster.plan, planned).is_empty());
        let answers = cluster.executor.each(&asked, |(planned, _)| {
            cluster
                .kubectl
                .get::<Json>(&format!("/api/v1/nodes/{}/proxy/configz", planned.name))
        });
        let mut configs = BTreeMap::new();
        for ((planned, _), answer) in asked.iter().zip(answers) {
            match answer {
                Ok(answer) if answer["kubeletconfig"].is_object() => {
                    configs.insert(planned.name.clone(), answer["kubeletconfig"].clone());
                }
                Err(failure) if failure.kind == ErrorKind::NotRun => return Err(failure.into()),
                _ => {}
            }
        }
        Ok((nodes, configs))
    }

    fn diff(&self, plan: &Plan, (nodes, configs): Self::State) -> Diff {
        let mut diff = Diff::default();
        for (planned, _) in Matched::new(plan, &nodes).pairs {
            compare_config(
                &wanted(plan, planned),
                planned,
                configs.get(&planned.name),
                &mut diff,
            );
        }
        diff
    }
}

fn compare_config(
    settings: &[Setting],
    planned: &PlannedNode,
    config: Option<&Json>,
    diff: &mut Diff,
) {
    if settings.is_empty() {
        return;
    }
    let name = &planned.name;
    let Some(config) = config else {
        diff.warnings.push(format!(
            "the kubelet of {name} did not answer, so its settings were not compared"
        ));
        return;
    };
    diff.compared.push("the kubelet's settings");
    for setting in settings {
        let (is_same, found) = setting.compare(config);
        if !is_same {
            diff.add_conflict(Difference::setting(
                name,
                &setting.field,
                &setting.value,
                found,
            ));
        }
    }
}

/// One field of a kubelet's config.
struct Setting {
    /// Its path in a topology.
    field: String,
    /// Its path in `KubeletConfiguration`.
    path: Vec<String>,
    value: String,
}

/// Lists the settings whose value the kubelet reports as it was given. A flag takes the place of its field.
fn wanted(plan: &Plan, node: &PlannedNode) -> Vec<Setting> {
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
        settings.push(Setting {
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
    // The kubelet masks the first, and rewrites the durations and sizes of the second.
    config.take(&["staticPodURLHeader"]);
    config.take(&["logging"]);
    collect(&config.to_json(), &[], &mut settings);
    settings
}

fn collect(value: &Json, path: &[String], settings: &mut Vec<Setting>) {
    match value {
        Json::Object(fields) => {
            for (key, value) in fields {
                collect(value, &[path, std::slice::from_ref(key)].concat(), settings);
            }
        }
        Json::Array(items) if items.iter().any(Json::is_object) => {}
        Json::Null => {}
        other => settings.push(Setting {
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

impl Setting {
    /// Returns whether the config has this value, and the value that it has.
    fn compare(&self, config: &Json) -> (bool, String) {
        let mut value = config;
        for key in &self.path {
            value = &value[key];
        }
        if value.is_null() {
            // The kubelet leaves out a zero.
            return (
                ["", "0", "false", "[]"].contains(&self.value.as_str()),
                "unset".into(),
            );
        }
        let found = text(value);
        let is_same_number = |read: fn(&str) -> Option<f64>| match (read(&found), read(&self.value))
        {
            (Some(one), Some(other)) => (one - other).abs() < 1e-9,
            _ => false,
        };
        let is_same = found == self.value
            || is_same_number(fields::seconds)
            || is_same_number(|text| text.parse().ok());
        (is_same, found)
    }
}
