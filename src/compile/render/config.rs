//! The kind config that `generate` prints.

use std::borrow::Cow;
use std::rc::Rc;

use serde::Serialize;

use crate::base::common::{JsonPatch, Mount, PortMapping, Role};
use crate::base::diagnostic::{Finding, Traced};
use crate::base::template;
use crate::base::template::Syntax;
use crate::compile::plan::Plan;
use crate::kind::{API_VERSION, Action, Config, Patch, Written};
use crate::kubeadm;

#[derive(Serialize)]
struct ConfigView<'a> {
    /// The kubectl commands for the header comment. They hold only names, labels and taints, so
    /// they need no escaping.
    commands: Vec<String>,
    needs_kind: Option<String>,
    api_version: &'a str,
    name: &'a str,
    has_settings: bool,
    networking: Vec<(String, serde_json::Value)>,
    feature_gates: Vec<(&'a Traced<String>, &'a bool)>,
    runtime_config: Vec<(&'a Traced<String>, &'a String)>,
    patches: Vec<Cow<'a, str>>,
    json_patches: Vec<&'a JsonPatch>,
    containerd_patches: &'a [Traced<String>],
    containerd_json_patches: &'a [Traced<String>],
    nodes: Vec<NodeView<'a>>,
}

#[derive(Serialize)]
struct NodeView<'a> {
    title: String,
    role: Role,
    image: Option<&'a str>,
    ports: &'a [PortMapping],
    mounts: &'a [Mount],
    patches: Vec<Cow<'a, str>>,
    json_patches: Vec<&'a JsonPatch>,
}

/// Renders a kind config as YAML. The config must have passed the checks.
pub(crate) fn config(config: &Config, plan: &Plan) -> Result<String, Box<Finding>> {
    let nodes = config.nodes.iter().zip(&plan.nodes).map(|(node, planned)| {
        let container = if planned.name == planned.container {
            String::new()
        } else {
            format!(" in {}", planned.container)
        };
        NodeView {
            title: format!(
                "{}{container} (pool {})",
                planned.name,
                planned.pool.as_deref().unwrap_or_default()
            ),
            role: planned.role,
            image: planned.image.as_deref(),
            ports: &planned.ports,
            mounts: &planned.mounts,
            patches: merge_patches(&node.patches),
            json_patches: json_patches(&node.patches),
        }
    });
    let networking = config.networking.stated();
    let lengths = [
        networking.len(),
        config.feature_gates.len(),
        config.runtime_config.len(),
        config.patches.len(),
        config.containerd_patches.len(),
        config.containerd_json_patches.len(),
    ];
    let view = ConfigView {
        commands: deferred_commands(plan),
        needs_kind: config.needs_kind.map(|kind| {
            format!(
                "Its image needs kind v{kind} or later; `kindVersion` chooses one for your kind."
            )
        }),
        api_version: API_VERSION,
        name: &config.name,
        has_settings: lengths.iter().any(|length| *length > 0),
        networking: networking.into_iter().collect(),
        feature_gates: config.feature_gates.iter().collect(),
        runtime_config: config.runtime_config.iter().collect(),
        patches: merge_patches(&config.patches),
        json_patches: json_patches(&config.patches),
        containerd_patches: &config.containerd_patches,
        containerd_json_patches: &config.containerd_json_patches,
        nodes: nodes.collect(),
    };
    template::render(
        include_str!("../../../templates/cluster.yaml.j2"),
        Syntax::Yaml,
        view,
    )
}

fn merge_patches(patches: &[Rc<Patch>]) -> Vec<Cow<'_, str>> {
    let mut texts = Vec::new();
    for patch in patches {
        match &patch.written {
            Written::Merge(text) => texts.push(text.into()),
            Written::Generated | Written::Tuning => {
                if let Some(edit) = patch.edits.first()
                    && let Action::Merge(body) = &edit.action
                    && let Some(document) = edit.target()
                {
                    texts.push(kubeadm::patch_text(document, edit.pinned(), body).into());
                }
            }
            Written::Json(_) => {}
        }
    }
    texts
}

fn json_patches(patches: &[Rc<Patch>]) -> Vec<&JsonPatch> {
    let patches = patches.iter().filter_map(|patch| match &patch.written {
        Written::Json(patch) => Some(patch),
        _ => None,
    });
    patches.collect()
}

/// Returns kubectl commands that make the deferred changes, as an alternative to `apply`.
fn deferred_commands(plan: &Plan) -> Vec<String> {
    let mut commands = Vec::new();
    for nodes in plan
        .nodes
        .chunk_by(|one, next| one.deferred == next.deferred)
    {
        let Some(deferred) = nodes.first().map(|node| &node.deferred) else {
            continue;
        };
        let mut labels = Vec::new();
        for (key, value) in &deferred.labels {
            labels.push(format!("{key}={value}"));
        }
        for key in &deferred.remove_labels {
            labels.push(format!("{key}-"));
        }
        let taints: Vec<String> = deferred.taints.iter().map(ToString::to_string).collect();
        for (verb, changes) in [("label", labels), ("taint", taints)] {
            if changes.is_empty() {
                continue;
            }
            let names: Vec<&str> = nodes.iter().map(|node| node.name.as_str()).collect();
            commands.push(format!(
                "  kubectl --context {} {verb} node {} {} --overwrite",
                plan.context,
                names.join(" "),
                changes.join(" ")
            ));
        }
    }
    commands
}
