//! Checks the labels that reach a kubelet through `labels:` or a patch.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, quoted};
use crate::base::k8s::flag_line::{Arrival, label_pairs};
use crate::base::k8s::{LabelKey, LabelValue, NODE_LABELS, label};
use crate::kind::EffectiveNode;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for node in subject.hand_patched_nodes() {
        let Some(argument) = node.kubelet_arg(NODE_LABELS) else {
            continue;
        };
        // Unless a patch replaced it, kind made the argument of `labels:`.
        if argument.origin.is_derived() {
            check_field(node, subject, findings);
            continue;
        }
        let arrival = Arrival::of(argument.as_str().unwrap_or_default());
        for (key, value) in label_pairs(&arrival.value) {
            findings.extend(
                check_label(key, value, argument.origin, node, subject)
                    .map(|finding| finding.focus(key)),
            );
        }
    }
}

fn check_field(node: &EffectiveNode<'_>, subject: &Subject<'_>, findings: &mut Findings) {
    for (key, value) in &node.node.labels {
        let (written, origin) = (
            format!("{}={}", **key, **value),
            key.origin.to(value.origin),
        );
        let arrival = Arrival::of(&written);
        // A space or an open quote stops the kubelet, and is plainest shown as a fault of the label.
        let is_whole = arrival.spilt.is_empty() && !arrival.runs_on;
        let arrived = if is_whole { &arrival.value } else { &written };
        let found: Vec<Finding> = label_pairs(arrived)
            .filter_map(|(key, value)| check_label(key, value, origin, node, subject))
            .collect();
        if !found.is_empty() {
            findings.extend(found);
        } else if !is_whole {
            let message = format!("the kubelet exits on the space in {}", quoted(&written));
            findings
                .push(Finding::error(Code::InvalidLabel, origin, message).help("remove the space"));
        } else if arrived.contains(',') {
            let message = format!("the comma splits {} into several labels", quoted(&written));
            findings.push(
                Finding::warning(Code::InvalidLabel, value.origin, message)
                    .help("write each label under its own key"),
            );
        } else if *arrived != written {
            let message = format!("the node gets the label {}", quoted(arrived));
            findings.push(
                Finding::warning(Code::InvalidLabel, origin, message)
                    .help("write it so, with nothing more"),
            );
        }
    }
}

/// Checks one label. The key comes first, since no value would fix a bad key.
fn check_label(
    key: &str,
    value: &str,
    origin: Origin,
    node: &EffectiveNode<'_>,
    subject: &Subject<'_>,
) -> Option<Finding> {
    if let Err(problem) = key.parse::<LabelKey>() {
        return Some(problem.at(origin));
    }
    if !label::kubelet_may_set(key) {
        let help = if subject.is_topology() {
            "put it under `labels:`, and `kind-config apply` sets it".into()
        } else {
            format!(
                "remove it, and once the cluster is up run `kubectl label node {} {key}={value}`",
                *node.name
            )
        };
        let message = format!(
            "the kubelet may not set {}, and exits when asked to",
            quoted(key)
        );
        return Some(Finding::error(Code::ReservedLabel, origin, message).help(help));
    }
    if let Err(problem) = value.parse::<LabelValue>() {
        return Some(problem.at(origin));
    }
    if node.labels.contains_key(key) || !subject.config().is_single_node() {
        return None;
    }
    let finding = Finding::warning(
        Code::LabelsOverwritten,
        origin,
        "kind removes this label from a cluster of one node",
    );
    Some(
        finding
            .loses(format!("the label {key}={value} is lost"))
            .help("set it with `kubectl label` once the cluster is up"),
    )
}
