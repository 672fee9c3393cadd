//! Warns of phases of kubeadm that a patch skips, and an old kind runs.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings};
use crate::base::k8s::{KubeadmApi, Milestone};
use crate::kind::EffectiveNode;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for node in subject.hand_patched_nodes() {
        findings.extend(overridden_phases(node));
    }
}

fn overridden_phases(node: &EffectiveNode<'_>) -> Option<Finding> {
    let phases = node.registration.get("skipPhases")?;
    let release = node.release;
    // v1beta2 has no such field, which another rule reports.
    if release.kind.has(Milestone::KindSkipsPhases) || release.api() == KubeadmApi::V1beta2 {
        return None;
    }
    let lost = phases
        .items()
        .iter()
        .find(|phase| phase.as_str() != Some("preflight"))?;
    let message = format!(
        "kind {} passes kubeadm `--skip-phases`, which overrides `skipPhases`",
        release.kind
    );
    let help = format!(
        "use kind v{} or later; `kubeProxyMode: none` leaves out kube-proxy in any release",
        Milestone::KindSkipsPhases.first()
    );
    let finding = Finding::warning(Code::OverriddenSetting, lost.origin, message);
    Some(
        finding
            .label(format!("the phase {} still runs", lost.describe()))
            .help(help),
    )
}
