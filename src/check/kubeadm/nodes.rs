//! Checks the number and roles of the nodes.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Traced};
use crate::base::k8s::{Taint, TaintEffect, control_plane};
use crate::base::options::OutputFormat;
use crate::kubeadm::KubeadmNode;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let control_planes: Vec<_> = subject
        .nodes()
        .iter()
        .filter(|node| node.is_control_plane())
        .collect();
    let Some(last) = control_planes.last() else {
        return;
    };
    let count = control_planes.len();

    let any_has_role = control_planes
        .iter()
        .any(|node| node.role.origin.is_stated());
    // Where none has a role, the first is the control plane that every cluster needs.
    let implied = usize::from(!any_has_role);
    for node in control_planes
        .iter()
        .filter(|node| !node.role.origin.is_stated())
        .skip(implied)
    {
        let finding = Finding::warning(
            Code::NodeWithoutRole,
            node.origin,
            format!(
                "this item has no role, so it adds the control plane {}",
                node.hostname
            ),
        );
        findings.push(
            finding.help(
                "if it belongs to the node above, remove its `-`; otherwise give it a `role`",
            ),
        );
    }
    // Cluster API refuses an even number, which has its own error.
    if count.is_multiple_of(2) && subject.format == OutputFormat::Kind {
        let message = format!(
            "{count} control planes survive no more failures than {}",
            count - 1
        );
        let help = "use an odd number, or allow this code if the count is what you test";
        findings.push(Finding::warning(Code::EvenControlPlanes, last.origin, message).help(help));
    }
    findings.extend(nothing_schedulable(subject, &control_planes));
}

fn nothing_schedulable(
    subject: &Subject<'_>,
    control_planes: &[&KubeadmNode<'_>],
) -> Option<Finding> {
    let nodes = subject.nodes();
    if nodes
        .iter()
        .all(|node| taint_against_core_dns(node).is_some())
    {
        let taint = taint_against_core_dns(nodes.first()?)?;
        let finding = Finding::warning(
            Code::NothingSchedulable,
            taint.origin,
            "every node has a taint that CoreDNS does not tolerate, so it stays Pending",
        );
        return Some(finding.help("add a node without it, or use the effect PreferNoSchedule"));
    }
    if control_planes.len() < nodes.len()
        || nodes
            .iter()
            .any(|node| !node.taints.iter().any(|taint| blocks_pods(taint)))
    {
        return None;
    }
    let help = if subject.is_topology() {
        "add a pool of workers, or set `schedulable: true`"
    } else {
        "add a worker, or give a control plane `taints: []`"
    };
    let finding = Finding::warning(
        Code::NothingSchedulable,
        control_planes.last()?.origin,
        "there is no worker and every control plane is tainted, so ordinary pods stay Pending",
    );
    Some(finding.help(help))
}

fn blocks_pods(taint: &Taint) -> bool {
    taint.effect != TaintEffect::PreferNoSchedule
}

/// Returns the first taint that keeps CoreDNS off `node`.
fn taint_against_core_dns<'a>(node: &'a KubeadmNode<'_>) -> Option<&'a Traced<Taint>> {
    let control_plane_keys = control_plane::taint_keys(node.release.kubernetes);
    node.taints.iter().find(|taint| {
        let is_tolerated = taint.key == "CriticalAddonsOnly"
            || (taint.effect == TaintEffect::NoSchedule
                && control_plane_keys.contains(&taint.key.as_str()));
        blocks_pods(taint) && !is_tolerated
    })
}
