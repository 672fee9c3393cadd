//! Checks the taints in `nodeRegistration.taints` and in the flag `register-with-taints`.

use std::collections::HashSet;

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Fix, Origin, Problem, listed};
use crate::base::k8s::flag_line::{Arrival, taint_items};
use crate::base::k8s::{REGISTER_WITH_TAINTS, Taint, control_plane};
use crate::kind::EffectiveNode;
use crate::kubeadm::{TAINTS_PATH, listed_taint};

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for node in subject.hand_patched_nodes() {
        check_syntax(node, findings);
        findings.extend(dropped_default(node, subject));
        findings.extend(discarded_list(node, subject));
    }
}

fn check_syntax(node: &EffectiveNode<'_>, findings: &mut Findings) {
    let flag = node.kubelet_arg(REGISTER_WITH_TAINTS);
    // On a worker, the flag replaces the list.
    if (flag.is_none() || node.node.is_control_plane())
        && let Some(list) = node.registration.at(&TAINTS_PATH)
    {
        let taints = list
            .items()
            .iter()
            .map(|item| (listed_taint(item), item.origin, ""));
        check_each(taints, findings);
    }
    if let Some(flag) = flag {
        let argument = Arrival::of(flag.as_str().unwrap_or_default());
        // A value that a space cuts has its own finding.
        if argument.spilt.is_empty() {
            let taints = taint_items(&argument.value)
                .map(|item| (Taint::parse(item, false), flag.origin, item));
            check_each(taints, findings);
        }
    }
}

/// Reports malformed and repeated taints. Each comes with its origin and the text to mark there.
fn check_each<'a>(
    taints: impl Iterator<Item = (Result<Taint, Problem>, Origin, &'a str)>,
    findings: &mut Findings,
) {
    let mut seen = HashSet::new();
    for (taint, origin, text) in taints {
        match taint {
            Err(problem) => findings.push(problem.at(origin).focus(text)),
            Ok(taint) if !seen.insert((taint.key.clone(), taint.effect)) => {
                let message = format!("{taint} repeats the key and effect of another taint");
                findings
                    .push(Finding::error(Code::InvalidTaint, origin, message).help("remove one"));
            }
            Ok(_) => {}
        }
    }
}

/// Reports a control plane's list of taints that lacks kubeadm's own.
fn dropped_default(node: &EffectiveNode<'_>, subject: &Subject<'_>) -> Option<Finding> {
    let list = node.registration.at(&TAINTS_PATH)?;
    if !node.node.is_control_plane() || list.as_list().is_none() {
        return None;
    }
    let origin = if list.items().is_empty() {
        node.registration
            .get(TAINTS_PATH[0])?
            .key_origin(TAINTS_PATH[1])?
    } else {
        list.origin
    };
    let has = |key: &str| {
        node.taints
            .iter()
            .chain(&node.taints_removed)
            .any(|taint| taint.key == key)
    };
    let missing: Vec<String> = control_plane::taints(node.release.kubernetes)
        .filter(|taint| !has(&taint.key))
        .map(|taint| taint.to_string())
        .collect();
    if missing.is_empty() {
        return None;
    }
    let missing = listed(missing);
    if subject.config().is_single_node() {
        let help = if list.items().is_empty() {
            Fix::Remove {
                what: "`taints: []`",
                reason: "kind makes a lone node schedulable anyway".into(),
            }
        } else {
            format!("add {missing} to this list").into()
        };
        // Every release has some default taint, so only a list with another release's may be right.
        let assumption = if has(control_plane::LEGACY_ROLE) {
            node.release.kubernetes_assumption()
        } else {
            None
        };
        let finding = Finding::error(
            Code::SingleNodeTaints,
            origin,
            format!("kind fails when a lone node has no {missing} to remove"),
        );
        return Some(finding.help(help).assuming(assumption));
    }
    // An empty list and `schedulable: true` say that the defaults are not wanted.
    if list.items().is_empty() || list.origin.is_derived() {
        return None;
    }
    let message = format!(
        "this list replaces kubeadm's, so ordinary pods that tolerate it run on {}",
        *node.name
    );
    let help = format!("add {missing} to this list, or allow this code if that is what you want");
    Some(
        Finding::warning(Code::DefaultTaintDropped, origin, message)
            .label(format!("{missing} is dropped"))
            .help(help),
    )
}

fn discarded_list(node: &EffectiveNode<'_>, subject: &Subject<'_>) -> Option<Finding> {
    if node.node.is_control_plane() {
        return None;
    }
    let flag = node.kubelet_arg(REGISTER_WITH_TAINTS)?;
    let list = node.registration.at(&TAINTS_PATH)?;
    let kept: HashSet<&Taint> = node.taints.iter().map(|taint| &taint.value).collect();
    let lost: Vec<Taint> = list
        .items()
        .iter()
        .filter_map(|item| listed_taint(item).ok())
        .filter(|taint| !kept.contains(taint))
        .collect();
    if lost.is_empty() {
        return None;
    }
    Some(
        Finding::warning(
            Code::PatchOverwrites,
            flag.origin,
            "on a worker, `register-with-taints` discards `nodeRegistration.taints`",
        )
        .fatal_if(subject.is_topology())
        .loses(super::placement::are_lost(
            lost.iter().map(|taint| format!("the taint {taint}")),
        ))
        .related(
            list.items().first().map_or(list.origin, |item| item.origin),
            "set here",
        )
        .help("put all the taints in the list"),
    )
}
