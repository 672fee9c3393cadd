//! Finds the line of a topology that a failed start points at, by the settings that its error message names.

use crate::base::common::PortMapping;
use crate::base::diagnostic::{Code, Finding, Origin, Traced};
use crate::base::failure::{Cause, StartFailure};
use crate::base::k8s::Component;
use crate::base::yaml::Value;
use crate::kind::EffectiveConfig;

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

/// A setting of the topology, as an error message might name it.
struct Suspect {
    key: String,
    value: String,
    origin: Origin,
    /// The line to mark, in a text of many.
    line: Option<String>,
}

/// The settings of a topology that can fail a start, by the program that reads them.
pub(crate) struct Blame {
    components: Vec<(&'static str, Vec<Suspect>)>,
    kubeadm: Vec<Suspect>,
    kubelet: Vec<Suspect>,
    /// Gates, APIs and containerd's settings, which show in the errors of any program.
    global: Vec<Suspect>,
    nodes: Vec<NodeSuspects>,
    ports: Vec<Traced<PortMapping>>,
    images: Vec<Traced<String>>,
}

struct NodeSuspects {
    container: String,
    kubelet: Vec<Suspect>,
    mounts: Vec<Suspect>,
}

impl Blame {
    pub fn new(effect: &EffectiveConfig<'_>) -> Self {
        let config = effect.config;
        let mut components = Vec::new();
        for component in Component::CLUSTER {
            let own = component
                .args_path()
                .first()
                .and_then(|field| effect.cluster.get(field));
            components.push((
                component.program(),
                suspects([own, effect.cluster.get("imageRepository")]),
            ));
        }
        let mut global = Vec::new();
        for name in config
            .feature_gates
            .keys()
            .chain(config.runtime_config.keys())
        {
            global.push(Suspect::new(name, name, name.origin));
        }
        for patch in config
            .containerd_patches
            .iter()
            .chain(&config.containerd_json_patches)
        {
            for line in patch.lines().map(str::trim) {
                if let Some((key, value)) = line.split_once(['=', ':']) {
                    let value = value.trim().trim_matches(['"', '\'']);
                    global.push(Suspect {
                        line: Some(line.into()),
                        ..Suspect::new(key.trim(), value, patch.origin)
                    });
                }
            }
        }
        let mut nodes = Vec::new();
        for node in &effect.nodes {
            let mounts = node.node.mounts.iter();
            nodes.push(NodeSuspects {
                container: node.container.clone(),
                kubelet: suspects([node.node.kubelet_patch.as_deref(), Some(&node.registration)]),
                mounts: mounts
                    .map(|mount| Suspect::new("", &mount.container_path, mount.origin))
                    .collect(),
            });
        }
        Self {
            components,
            kubeadm: suspects([Some(&effect.cluster), Some(&effect.kube_proxy)]),
            kubelet: suspects([Some(&effect.kubelet)]),
            global,
            nodes,
            ports: config.host_ports(),
            images: config
                .nodes
                .iter()
                .filter_map(|node| node.image.clone())
                .collect(),
        }
    }

    pub fn finding(&self, failure: &StartFailure) -> Option<Finding> {
        let error = |origin, message: String| Finding::error(Code::StartFailed, origin, message);
        match &failure.cause {
            Cause::Component { node, component } => {
                let suspect = self.likeliest(node, component, &failure.said)?;
                let mut finding = error(
                    suspect.origin,
                    format!("the error of {component} names this"),
                );
                finding.focus.clone_from(&suspect.line);
                Some(finding.help("correct it as the error says, or remove it"))
            }
            Cause::PortInUse(Some(port)) => {
                let mapping = self
                    .ports
                    .iter()
                    .find(|mapping| mapping.host_port == i32::from(*port))?;
                Some(
                    error(mapping.origin, format!("this needs port {port}"))
                        .help("free it, or choose another"),
                )
            }
            Cause::ImagePull(name) => {
                let image = self
                    .images
                    .iter()
                    .find(|image| image.value == *name && image.origin.is_stated())?;
                let finding = error(image.origin, "this chooses the image".into());
                Some(finding.help("make sure that the engine has it, or can pull it"))
            }
            _ => None,
        }
    }

    /// Returns the setting that a program's error message names most surely.
    fn likeliest(&self, container: &str, program: &str, message: &str) -> Option<&Suspect> {
        let node = self.nodes.iter().find(|node| node.container == container)?;
        let mut lists = match self.components.iter().find(|(name, _)| *name == program) {
            Some((_, own)) => vec![own],
            None if program == "containerd" => Vec::new(),
            None if program == "kubeadm" => vec![&self.kubeadm, &self.kubelet, &node.kubelet],
            None => vec![&self.kubelet, &node.kubelet],
        };
        lists.extend([&node.mounts, &self.global]);

        let message = without_header(message).to_lowercase();
        lists
            .into_iter()
            .flatten()
            .filter(|suspect| suspect.origin.is_stated() && suspect.score(&message) > 0)
            .max_by_key(|suspect| (suspect.score(&message), suspect.key.len()))
    }
}

fn suspects<const N: usize>(documents: [Option<&Value>; N]) -> Vec<Suspect> {
    let mut all = Vec::new();
    for document in documents.into_iter().flatten() {
        collect(&Traced::default(), document, &mut all);
    }
    all
}

fn collect(key: &Traced<String>, setting: &Value, all: &mut Vec<Suspect>) {
    // kind spreads these over every component, and they are suspects one by one.
    if setting.origin.is_derived() && ["feature-gates", "runtime-config"].contains(&key.as_str()) {
        return;
    }
    if let Some(value) = setting.as_str() {
        let origin = if setting.origin.is_stated() {
            key.origin.or(setting.origin).to(setting.origin)
        } else {
            setting.origin
        };
        all.push(Suspect::new(key, value, origin));
    } else if setting.entries().any(|(_, child)| child.origin.is_stated()) {
        all.push(Suspect::new(key, "", key.origin));
    }
    setting
        .entries()
        .for_each(|(key, child)| collect(key, child, all));
    setting
        .items()
        .iter()
        .for_each(|item| collect(key, item, all));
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
