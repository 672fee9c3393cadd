//! Warns of releases whose kubeadm gives the first node's kubelet patch to every node.

use super::Subject;
use crate::base::common::NodePath;
use crate::base::diagnostic::{Code, Finding, Findings, Origin};
use crate::base::k8s::Milestone;
use crate::kubeadm::KubeadmNode;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    if let Some(first) = subject.config.first()
        && subject.nodes().len() > 1
    {
        findings.extend(leaking_folder(first, subject));
    }
}

/// Returns the origin of a node's `patches.directory`, if that folder has a patch for the kubelet.
fn kubelet_patch_folder(node: &KubeadmNode<'_>, subject: &Subject<'_>) -> Option<Origin> {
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

fn leaking_folder(first: &KubeadmNode<'_>, subject: &Subject<'_>) -> Option<Finding> {
    let origin = first
        .kubelet_patch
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
