//! Warns of a patch for one node's kubelet config that reaches every node.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, listed};
use crate::base::k8s::Document;
use crate::base::limits;
use crate::kind::{Edit, EffectiveNode, InEffect, Setting};

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    if let Some(first) = subject.effect.first()
        && !subject.config().is_single_node()
    {
        leaking_patches(first, subject, findings);
    }
}

/// Warns of the first node's KubeletConfiguration patches, which reach every other node too.
fn leaking_patches(first: &EffectiveNode<'_>, subject: &Subject<'_>, findings: &mut Findings) {
    let is_for_kubelet = |edit: &&Edit| edit.matches(Document::Kubelet, first.release.api());
    let mut patches: Vec<(&Edit, Vec<Setting>, Vec<Setting>)> = first
        .node
        .edits()
        .filter(is_for_kubelet)
        .map(|edit| (edit, edit.settings(), Vec::new()))
        .collect();
    patches.truncate(limits::DIAGNOSTICS);
    // A patch that every node has is no leak. What leaks is what the first node without it gets.
    for node in subject
        .nodes()
        .iter()
        .filter(|node| node.reads == Document::Join)
    {
        if patches.iter().all(|(.., leaked)| !leaked.is_empty()) {
            break;
        }
        let asked = InEffect::new(
            node.node
                .edits()
                .filter(is_for_kubelet)
                .flat_map(Edit::settings),
        );
        for (_, settings, leaked) in patches.iter_mut().filter(|(.., leaked)| leaked.is_empty()) {
            *leaked = settings
                .iter()
                .filter(|setting| !asked.holds(setting))
                .cloned()
                .collect();
        }
    }
    let help = if subject.is_topology() {
        "use this pool's `kubelet.config`, or `allNodes.kubelet.config` for every node"
    } else {
        "if that is meant, move it to the top level; for this node alone, use `kubeletExtraArgs` in an InitConfiguration patch"
    };
    for (edit, _, leaked) in patches.iter().filter(|(.., leaked)| !leaked.is_empty()) {
        let finding = Finding::warning(
            Code::KubeletConfigLeaks,
            edit.kind.origin,
            "this patch reaches every node: they all take the first node's KubeletConfiguration",
        );
        findings.push(
            finding
                .label(format!(
                    "the others get {} too",
                    listed(leaked.iter().map(Setting::describe))
                ))
                .help(help),
        );
    }
}
