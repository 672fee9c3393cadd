//! The labels that reach a kubelet through `labels:` or a patch.

use super::Subject;
use crate::{
    diagnostic::{Code, Finding, Findings, Problem, quoted},
    k8s::{LabelKey, LabelValue, key_of, label, parts},
    kind::{NODE_LABELS, NodeEffect},
};

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for node in subject.hand_patched_nodes() {
        let Some(argument) = node.kubelet_arg(NODE_LABELS) else { continue };
        // Unless a patch replaced it, kind made the argument of `labels:`.
        if argument.origin.is_derived() && !node.node.labels.is_empty() {
            for (key, value) in &node.node.labels {
                let joined = format!("{}={}", **key, **value);
                let found: Vec<Finding> = parts(&joined).filter_map(|part| judge(part, node, subject)).collect();
                if found.is_empty() && joined.contains(',') {
                    let finding = Finding::warning(
                        Code::InvalidLabel,
                        value.origin,
                        format!("the comma splits {} into several labels", quoted(&joined)),
                    );
                    findings.push(finding.help("write each label under its own key"));
                }
                findings.extend(
                    found.into_iter().map(|finding| Finding { origin: key.origin.to(value.origin), ..finding }),
                );
            }
        } else {
            let found = parts(argument.as_str().unwrap_or_default())
                .filter_map(|part| Some(judge(part, node, subject)?.focus(part)));
            findings.extend(found.map(|finding| Finding { origin: argument.origin, ..finding }));
        }
    }
}

/// What is wrong with one `key=value`, yet to be placed.
fn judge(part: &str, node: &NodeEffect<'_>, subject: &Subject<'_>) -> Option<Finding> {
    let (key, origin) = (key_of(part), node.node.origin);
    let Some((_, value)) = part.split_once('=') else {
        let problem = Problem::new(
            Code::InvalidLabel,
            format!("the kubelet exits on {}, which is not `key=value`", quoted(part)),
            "add `=`, even for an empty value; a value cannot hold a comma",
        );
        return Some(problem.at(origin));
    };
    if let Err(problem) = key.parse::<LabelKey>().and(value.trim().parse::<LabelValue>()) {
        return Some(problem.at(origin));
    }
    if !label::kubelet_may_set(key) {
        let help = if subject.is_topology() {
            "put it under `labels:`, and `kind-config apply` sets it".into()
        } else {
            format!("remove it, and once the cluster is up run `kubectl label node {} {part}`", *node.name)
        };
        return Some(
            Finding::error(
                Code::ReservedLabel,
                origin,
                format!("the kubelet may not set {}, and exits when asked to", quoted(key)),
            )
            .help(help),
        );
    }
    (!node.labels.contains_key(key)).then(|| {
        Finding::warning(Code::LabelsOverwritten, origin, "kind removes this label from a cluster of one node")
            .loses(format!("the label {part} is lost"))
            .help("set it with `kubectl label` once the cluster is up")
    })
}
