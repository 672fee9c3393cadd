//! Finds the line of a topology that a failed start points at. It knows no mistake, only names.

use crate::base::diagnostic::{Code, Finding, Origin, Traced};
use crate::base::failure::{Cause, StartFailure};
use crate::base::k8s::Component;
use crate::base::yaml::Value;
use crate::kind::{EffectiveConfig, EffectiveNode};

/// Keys that say nothing by themselves.
const COMMON_KEYS: [&str; 9] = [
    "name",
    "value",
    "key",
    "effect",
    "hostPath",
    "mountPath",
    "readOnly",
    "path",
    "config",
];

/// Something stated, as an error might name it.
struct Suspect {
    key: String,
    value: String,
    origin: Origin,
    /// The line to mark, in a text of many.
    line: Option<String>,
}

pub(crate) fn finding(failure: &StartFailure, effect: &EffectiveConfig<'_>) -> Option<Finding> {
    match &failure.cause {
        Cause::Component { node, component } => {
            let node = effect.nodes.iter().find(|each| each.container == *node)?;
            let suspects = suspects(component, node, effect);
            let error = without_header(&failure.said).to_lowercase();
            let scored = suspects
                .iter()
                .filter(|suspect| suspect.origin.is_stated())
                .map(|each| (each.score(&error), each));
            let (_, suspect) = scored
                .filter(|(score, _)| *score > 0)
                .max_by_key(|(score, each)| (*score, each.key.len()))?;
            let finding = Finding::error(
                Code::StartFailed,
                suspect.origin,
                format!("the error of {component} names this"),
            );
            Some(
                Finding {
                    focus: suspect.line.clone(),
                    ..finding
                }
                .help("correct it as the error says, or remove it"),
            )
        }
        Cause::PortInUse(Some(port)) => {
            let origin = effect
                .config
                .host_ports()
                .iter()
                .find(|stated| stated.host_port == i32::from(*port))?
                .origin;
            Some(
                Finding::error(Code::StartFailed, origin, format!("this needs port {port}"))
                    .help("free it, or state another"),
            )
        }
        Cause::ImagePull(name) => {
            let mut images = effect
                .config
                .nodes
                .iter()
                .filter_map(|node| node.image.as_ref());
            let origin = images
                .find(|image| image.value == *name && image.origin.is_stated())?
                .origin;
            Some(
                Finding::error(Code::StartFailed, origin, "this chooses the image")
                    .help("make sure that the engine has it, or can pull it"),
            )
        }
        _ => None,
    }
}

/// What is stated for this component on this node.
fn suspects(
    component: &str,
    node: &EffectiveNode<'_>,
    effect: &EffectiveConfig<'_>,
) -> Vec<Suspect> {
    let config = effect.config;
    let mut all = Vec::new();
    let documents = match Component::CLUSTER
        .into_iter()
        .find(|each| each.program() == component)
    {
        Some(own) => vec![
            own.args_path()
                .first()
                .and_then(|field| effect.cluster.get(field)),
            effect.cluster.get("imageRepository"),
        ],
        None if component == "containerd" => Vec::new(),
        None => vec![
            Some(&effect.cluster).filter(|_| component == "kubeadm"),
            Some(&effect.kube_proxy).filter(|_| component == "kubeadm"),
            Some(&effect.kubelet),
            node.node.kubelet_patch.as_deref(),
            Some(&node.registration),
        ],
    };
    for document in documents.into_iter().flatten() {
        collect(&Traced::default(), document, &mut all);
    }
    let switches = config
        .feature_gates
        .keys()
        .chain(config.runtime_config.keys());
    all.extend(switches.map(|name| Suspect::new(name, name, name.origin)));
    all.extend(
        node.node
            .mounts
            .iter()
            .map(|mount| Suspect::new("", &mount.container_path, mount.origin)),
    );
    // containerd's settings also show in the errors of those that it runs.
    for patch in config
        .containerd_patches
        .iter()
        .chain(&config.containerd_json_patches)
    {
        for line in patch.lines().map(str::trim) {
            let Some((key, value)) = line.split_once(['=', ':']) else {
                continue;
            };
            let suspect = Suspect::new(
                key.trim(),
                value.trim().trim_matches(['"', '\'']),
                patch.origin,
            );
            all.push(Suspect {
                line: Some(line.into()),
                ..suspect
            });
        }
    }
    all
}

fn collect(key: &Traced<String>, node: &Value, all: &mut Vec<Suspect>) {
    // kind spreads these over every component, and they are suspects one by one.
    if node.origin.is_derived() && ["feature-gates", "runtime-config"].contains(&key.as_str()) {
        return;
    }
    if let Some(value) = node.as_str() {
        let origin = if node.origin.is_stated() {
            key.origin.or(node.origin).to(node.origin)
        } else {
            node.origin
        };
        all.push(Suspect::new(key, value, origin));
    } else if node.entries().any(|(_, child)| child.origin.is_stated()) {
        all.push(Suspect::new(key, "", key.origin));
    }
    node.entries()
        .for_each(|(key, child)| collect(key, child, all));
    node.items().iter().for_each(|item| collect(key, item, all));
}

impl Suspect {
    fn new(key: &str, value: &str, origin: Origin) -> Self {
        let key = if COMMON_KEYS.contains(&key) { "" } else { key };
        Self {
            key: key.to_lowercase(),
            value: value.to_lowercase(),
            origin,
            line: None,
        }
    }

    /// How surely the error names it. A key and its value together beat either alone.
    fn score(&self, error: &str) -> u8 {
        let letters =
            |text: &str| text.replace(|character: char| !character.is_ascii_alphanumeric(), "");
        let by_key = if !self.key.is_empty()
            && ["--", "-"]
                .iter()
                .any(|dashes| has_word(error, &format!("{dashes}{}", self.key)))
        {
            5
        } else if self.key.len() > 3 && has_word(error, &self.key) {
            3
        } else {
            // Such as `cpuManagerPolicy` in "cpu manager policy".
            2 * u8::from(self.key.len() > 8 && letters(error).contains(&letters(&self.key)))
        };
        let parts = self
            .value
            .split([',', '=', '<'])
            .map(|part| part.trim().trim_start_matches("unix://"));
        let mut telling = parts.filter(|part| part.len() > 2 && !["true", "false"].contains(part));
        by_key + 3 * u8::from(telling.any(|part| has_word(error, part)))
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let joins = |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(joins) && !text[at + word.len()..].starts_with(joins))
}

/// The time and the source file at the start of a log line could pass for a value.
fn without_header(line: &str) -> &str {
    line.split_once(".go:")
        .and_then(|(_, rest)| rest.split_once("] "))
        .map_or(line, |(_, message)| message)
}
