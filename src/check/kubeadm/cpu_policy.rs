//! Refuses the static CPU policy where no CPU is reserved, since the kubelet cannot start with it.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings};
use crate::base::k8s::resource::CPU;
use crate::base::k8s::{key_of, parts};
use crate::base::yaml::Value;
use crate::kubeadm::KubeadmNode;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for node in subject.nodes() {
        findings.extend(static_policy_without_reservation(node, subject));
    }
}

fn static_policy_without_reservation(
    node: &KubeadmNode<'_>,
    subject: &Subject<'_>,
) -> Option<Finding> {
    let from_config = |path: &[&str]| -> Option<&Value> {
        let own = node.kubelet_patch.and_then(|patch| {
            patch
                .at(path)
                .or(patch.at(&path[..1]).filter(|parent| parent.is_null()))
        });
        own.or_else(|| subject.config.kubelet.at(path))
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
        node.kubelet_patch.is_none() && node.registration.get("patches").is_some();
    let is_reserved = setting("reserved-cpus", "reservedSystemCPUs")
        .and_then(|cpus| cpus.as_str())
        .is_some_and(|cpus| !cpus.is_empty())
        || reserves("kube-reserved", "kubeReserved")
        || reserves("system-reserved", "systemReserved");
    if is_reserved || has_unseen_patches {
        return None;
    }
    let is_sized = node
        .desired
        .is_some_and(|desired| desired.resources.contains_key(CPU));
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
