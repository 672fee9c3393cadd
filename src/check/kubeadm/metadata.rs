//! Warns of labels and taints that Kubernetes no longer uses, or changes by itself.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, quoted};
use crate::base::k8s::{TaintEffect, control_plane, label};
use crate::kubeadm::Release;

/// The taints under `node.kubernetes.io/` that the node controller adds and removes itself.
const CONTROLLED: [&str; 7] = [
    "not-ready",
    "unreachable",
    "unschedulable",
    "memory-pressure",
    "disk-pressure",
    "pid-pressure",
    "network-unavailable",
];

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    check_labels(subject, findings);
    check_taints(subject, findings);
}

fn check_labels(subject: &Subject<'_>, findings: &mut Findings) {
    for node in subject.nodes() {
        for (key, value) in node.desired.iter().flat_map(|desired| &desired.labels) {
            if key == control_plane::LEGACY_ROLE
                && !control_plane::labels(node.release.kubernetes).contains(&key.as_str())
            {
                findings.push(legacy_master("label", value.origin, node.release));
            }
            if label::FROM_MACHINE.contains(&key.as_str()) && **value != "linux" {
                let finding = Finding::warning(
                    Code::ReservedLabel,
                    value.origin,
                    format!(
                        "the kubelet sets {} from the machine, whatever it is given",
                        quoted(key)
                    ),
                );
                findings.push(finding.help("use a key of your own"));
            }
        }
    }
}

fn check_taints(subject: &Subject<'_>, findings: &mut Findings) {
    let real = subject
        .nodes()
        .iter()
        .map(|node| (node.taints, node.release));
    for (taints, release) in real.chain(
        subject
            .simulated_pools()
            .iter()
            .map(|pool| (&pool.taints[..], subject.config.release)),
    ) {
        for taint in taints {
            if taint.key == control_plane::LEGACY_ROLE
                && !control_plane::taint_keys(release.kubernetes).contains(&taint.key.as_str())
            {
                findings.push(legacy_master("taint", taint.origin, release));
            }
            let is_controlled = taint
                .key
                .strip_prefix("node.kubernetes.io/")
                .is_some_and(|name| CONTROLLED.contains(&name));
            if is_controlled && taint.effect != TaintEffect::PreferNoSchedule {
                let message = format!("Kubernetes removes {} from a healthy node", taint.key);
                let finding = Finding::warning(Code::InvalidTaint, taint.origin, message);
                findings.push(finding.help("use a key of your own"));
            }
        }
    }
}

fn legacy_master(noun: &str, origin: Origin, release: Release) -> Finding {
    let message = format!(
        "Kubernetes {} no longer uses the {noun} {}",
        release.kubernetes.without_patch(),
        control_plane::LEGACY_ROLE
    );
    Finding::warning(Code::LegacyMaster, origin, message)
        .help(format!("use {}", control_plane::ROLE))
        .assuming(release.kubernetes_assumption())
}
