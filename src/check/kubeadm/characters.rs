//! Refuses the control characters that no patch can carry. A patch is turned into JSON, which does
//! not escape them, and that is read as YAML, which refuses them or, for U+0085, makes a space of it.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin};
use crate::base::options::OutputFormat;
use crate::base::yaml::Value;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let config = subject.config;
    let program = match subject.format {
        OutputFormat::Kind => "kind",
        OutputFormat::ClusterApi => "Cluster API",
    };
    let registrations = subject.nodes().iter().map(|node| node.registration);
    for document in [config.cluster, config.kubelet, config.kube_proxy]
        .into_iter()
        .chain(registrations)
    {
        check_tree(document, program, findings);
    }
}

fn check_tree(value: &Value, program: &str, findings: &mut Findings) {
    if let Some(text) = value.as_str() {
        findings.extend(control_character(text, value.origin, program));
    }
    for item in value.items() {
        check_tree(item, program, findings);
    }
    for (key, field) in value.entries() {
        findings.extend(control_character(key, key.origin, program));
        check_tree(field, program, findings);
    }
}

fn control_character(text: &str, origin: Origin, program: &str) -> Option<Finding> {
    let character = text
        .chars()
        .find(|character| matches!(character, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'))?;
    let message = format!(
        "{program} cannot pass the control character U+{:04X} on to kubeadm",
        u32::from(character)
    );
    Some(Finding::error(Code::InvalidValue, origin, message).help("remove it from the value"))
}
