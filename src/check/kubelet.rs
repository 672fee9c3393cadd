//! Checks which nodes a kubelet's config reaches, and settings that the kubelet cannot start with.

use super::Subject;
use crate::base::common::NodePath;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, listed};
use crate::base::k8s::resource::CPU;
use crate::base::k8s::{Document, Milestone, key_of, parts};
use crate::base::limits;
use crate::base::yaml::Value;
use crate::kind::{Edit, EffectiveNode, InEffect, Setting};

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for (index, node) in subject.nodes().iter().enumerate() {
        let is_sized = subject
            .intents
            .get(index)
            .is_some_and(|intent| intent.resources.contains_key(CPU));
        findings.extend(static_policy_without_reservation(node, is_sized, subject));
    }
    if let Some(first) = subject.effect.first()
        && !subject.config().is_single_node()
    {
        leaking_patches(first, subject, findings);
        findings.extend(leaking_folder(first, subject));
    }
}

fn static_policy_without_reservation(
    node: &EffectiveNode<'_>,
    is_sized: bool,
    subject: &Subject<'_>,
) -> Option<Finding> {
    let from_config = |path: &[&str]| -> Option<&Value> {
        let own = node.node.kubelet_patch.as_deref().and_then(|patch| {
            patch
                .at(path)
                .or(patch.at(&path[..1]).filter(|parent| parent.is_null()))
        });
        own.or_else(|| subject.effect.kubelet.at(path))
    };
    let setting =
        |flag: &str, field: &str| node.kubelet_arg(flag).or_else(|| from_config(&[field]));
    let policy = setting("cpu-manager-policy", "cpuManagerPolicy")
        .filter(|policy| policy.as_str() == Some("static"))?;

    let is_some_cpu = |quantity: &str| quantity.contains(|digit| ('1'..='9').contains(&digit));
    let reserves = |flag: &str, field: &str| match node
        .kubelet_arg(flag)
        .and_then(|argument| argument.as_str())
    {
        Some(argument) => parts(argument).any(|part| key_of(part) == "cpu" && is_some_cpu(part)),
        None => from_config(&[field, "cpu"])
            .and_then(|cpu| cpu.as_str())
            .is_some_and(is_some_cpu),
    };
    let has_unseen_patches =
        node.node.kubelet_patch.is_none() && node.registration.get("patches").is_some();
    let is_reserved = setting("reserved-cpus", "reservedSystemCPUs")
        .and_then(|cpus| cpus.as_str())
        .is_some_and(|cpus| !cpus.is_empty())
        || reserves("kube-reserved", "kubeReserved")
        || reserves("system-reserved", "systemReserved");
    if is_reserved || has_unseen_patches {
        return None;
    }
    let help = if is_sized {
        "add `kubeReserved: {cpu: 100m}` to `kubelet.config`; it starts before it gets its size"
    } else if node.kubelet_arg("cpu-manager-policy").is_some() {
        "add `reserved-cpus: \"0\"` beside it"
    } else {
        "add `reservedSystemCPUs: \"0\"` beside it"
    };
    let message = "the kubelet exits: the static CPU policy needs some CPU reserved";
    Some(Finding::error(Code::CpuPolicyNeedsReservation, policy.origin, message).help(help))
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

/// Returns the origin of a node's `patches.directory`, if that folder has a patch for the kubelet.
fn kubelet_patch_folder(node: &EffectiveNode<'_>, subject: &Subject<'_>) -> Option<Origin> {
    let folder = node.registration.at(&["patches", "directory"])?;
    for suffix in [
        ".yaml",
        "+merge.yaml",
        "+strategic.yaml",
        "+json.yaml",
        ".json",
        "+merge.json",
        "+strategic.json",
        "+json.json",
    ] {
        let file = NodePath::new(&format!(
            "{}/kubeletconfiguration{suffix}",
            folder.as_str()?
        ));
        if super::files::mounted_text(node, &file, folder.origin, subject).is_some() {
            return Some(folder.origin);
        }
    }
    None
}

fn leaking_folder(first: &EffectiveNode<'_>, subject: &Subject<'_>) -> Option<Finding> {
    let origin = first
        .node
        .kubelet_patch
        .as_ref()
        .map(|patch| patch.origin)
        .or_else(|| kubelet_patch_folder(first, subject))?;
    let version = first.release.kubernetes;
    let fixed = Milestone::KeepsFirstPatchToItself
        .releases()
        .iter()
        .copied()
        .find(|fixed| {
            fixed.without_patch() == version.without_patch()
                && version.patch.is_some()
                && version < *fixed
        })?;
    let finding = Finding::warning(
        Code::KubeletConfigLeaks,
        origin,
        format!(
            "on Kubernetes {version}, the first control plane's kubelet config reaches every node"
        ),
    );
    let flags = if subject.is_topology() {
        "this pool's `kubelet.args`"
    } else {
        "this node's `kubeletExtraArgs`"
    };
    Some(finding.help(format!("use Kubernetes {fixed} or later, or {flags}")))
}
