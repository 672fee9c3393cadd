//! Gathers each program's settings in the form in which the program reads them.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::base::diagnostic::{Code, Finding, Findings, Origin, Statement, Traced, quoted};
use crate::base::k8s::fields::Type;
use crate::base::k8s::flag_line::Arrival;
use crate::base::k8s::{
    Component, Document, NODE_LABELS, REGISTER_WITH_TAINTS, fields, form, parts,
};
use crate::base::yaml::Value;
use crate::check::kubeadm::Subject;
use crate::kubeadm::{KubeadmNode, Release, patched_kubelet};

pub(super) struct ProgramSettings {
    /// A program's name, or a document's kind.
    pub program: &'static str,
    pub release: Release,
    /// Fields and flags by name, with the gates under `featureGates`. A flag takes the place of its field.
    pub tree: Value,
    /// The flag that took each field's place, by the field's path.
    flags: HashMap<String, String>,
    /// The values whose wrong type another rule has reported.
    reported: HashSet<Statement>,
}

/// Calls `check` with the settings of each program. It skips a program for which the user set
/// nothing, so that most topologies load no table.
pub(super) fn for_each(
    subject: &Subject<'_>,
    findings: &mut Findings,
    check: &dyn Fn(&ProgramSettings, &mut Findings),
) {
    let config = subject.config;
    let is_of_type =
        |finding: &&Finding| matches!(finding.code, Code::InvalidValue | Code::MalformedValue);
    let reported: HashSet<_> = findings
        .iter()
        .filter(is_of_type)
        .map(|finding| finding.origin.statement())
        .collect();
    let new_settings = |program, tree: Value, release| ProgramSettings {
        program,
        release,
        tree,
        flags: HashMap::new(),
        reported: reported.clone(),
    };
    for component in Component::CLUSTER {
        let Some(flags) = config
            .cluster
            .at(component.args_path())
            .filter(|flags| has_user_values(flags))
        else {
            continue;
        };
        let mut tree = Value::default();
        for (name, value) in flags.entries() {
            tree.set(&[&name.replace('_', "-")], value.clone());
        }
        add_gates(&mut tree, flags.get("feature-gates"));
        tree.set(
            &["nodes"],
            Value::plain(subject.nodes().len().to_string(), Origin::DEFAULT),
        );
        check(
            &new_settings(component.program(), tree, config.release),
            findings,
        );
    }
    for (document, tree) in [
        (Document::Cluster, config.cluster),
        (Document::KubeProxy, config.kube_proxy),
    ] {
        if has_user_values(tree) {
            check(
                &new_settings(document.kind(), tree.clone(), config.release),
                findings,
            );
        }
    }
    for node in subject.hand_patched_nodes() {
        check(
            &new_settings(node.reads.kind(), node.registration.clone(), node.release),
            findings,
        );
    }
    let (has_shared, mut seen) = (has_user_values(config.kubelet), HashSet::new());
    for node in subject.nodes() {
        let flags: Vec<_> = user_flags(node)
            .map(|(_, value)| (value.origin.statement(), value.as_str()))
            .collect();
        let patch = node.kubelet_patch.map(Rc::as_ptr);
        if (has_shared || patch.is_some() || !flags.is_empty())
            && seen.insert((flags, patch, node.release.kubernetes))
        {
            let mut kubelet = new_settings(
                Component::Kubelet.program(),
                patched_kubelet(config.kubelet, node.kubelet_patch),
                node.release,
            );
            for (name, value) in user_flags(node) {
                kubelet.add_kubelet_flag(name, value, findings);
            }
            check(&kubelet, findings);
        }
    }
}

fn has_user_values(tree: &Value) -> bool {
    tree.entries().any(|(_, value)| {
        if value.as_map().is_some() {
            has_user_values(value)
        } else {
            value.origin.is_stated()
        }
    })
}

/// Returns the kubelet flags that the user set, except labels and taints, which have rules of their
/// own.
fn user_flags<'a>(
    node: &'a KubeadmNode<'_>,
) -> impl Iterator<Item = (&'a Traced<String>, &'a Value)> {
    let flags = node
        .registration
        .at(Component::Kubelet.args_path())
        .into_iter()
        .flat_map(|flags| flags.entries());
    flags.filter(|(name, value)| {
        value.origin.is_stated() && ![NODE_LABELS, REGISTER_WITH_TAINTS].contains(&name.as_str())
    })
}

fn add_gates(tree: &mut Value, flag: Option<&Value>) {
    let Some(flag) = flag else { return };
    for (gate, value) in
        parts(flag.as_str().unwrap_or_default()).filter_map(|part| part.split_once('='))
    {
        tree.set(
            &["featureGates", gate.trim().trim_start_matches("kube:")],
            Value::plain(value.trim(), flag.origin),
        );
    }
}

impl ProgramSettings {
    fn add_kubelet_flag(&mut self, name: &str, value: &Value, findings: &mut Findings) {
        let (text, origin) = (
            Arrival::of(value.as_str().unwrap_or_default()).value,
            value.origin,
        );
        let Some((path, of_type)) = fields::of_kubelet_flag(name) else {
            return self
                .tree
                .set(&[&name.replace('_', "-")], Value::text(text, origin));
        };
        let field = match of_type {
            _ if path == ["featureGates"] => return add_gates(&mut self.tree, Some(value)),
            Type::List(_) => {
                Value::list(parts(&text).map(|item| Value::text(item, origin)), origin)
            }
            Type::Map(_) => {
                let is_limit = matches!(path[..], ["evictionHard" | "evictionSoft"]);
                let (form, separator) = if is_limit {
                    ("limit", '<')
                } else {
                    ("pair", '=')
                };
                for part in parts(&text) {
                    let Some(mismatch) = form::mismatch(form, part, self.release.kubernetes) else {
                        continue;
                    };
                    let problem = format!(
                        "each of {} must be {}, not {}",
                        quoted(name),
                        mismatch.wanted,
                        quoted(part)
                    );
                    findings.push(
                        self.finding(mismatch.code, origin, true, &problem)
                            .focus(part)
                            .help(mismatch.fix),
                    );
                }
                let pairs = parts(&text).filter_map(|part| part.split_once(separator));
                Value::map(
                    pairs.map(|(key, value)| (key.trim(), Value::text(value.trim(), origin))),
                    origin,
                )
            }
            Type::Boolean => Value::plain(text, origin),
            _ => Value::text(text, origin),
        };
        self.tree.set(&path, field);
        self.flags.insert(path.join("."), name.into());
    }

    /// Returns the setting at a path with dots, such as `evictionHard.memory`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        name.split('.')
            .try_fold(&self.tree, Value::get)
            .filter(|value| !value.is_null())
    }

    pub fn as_written<'a>(&'a self, name: &'a str) -> &'a str {
        self.flags.get(name).map_or(name, String::as_str)
    }

    pub fn is_reported(&self, value: Origin) -> bool {
        self.reported.contains(&value.statement())
    }

    pub fn finding(&self, code: Code, origin: Origin, is_fatal: bool, problem: &str) -> Finding {
        match (is_fatal, Document::from_kind(self.program)) {
            (false, _) => Finding::warning(code, origin, problem),
            (true, Some(_)) => Finding::error(code, origin, format!("kubeadm fails: {problem}")),
            (true, None) => {
                Finding::error(code, origin, format!("{} exits: {problem}", self.program))
            }
        }
    }
}
