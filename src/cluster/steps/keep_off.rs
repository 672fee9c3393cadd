//! Keeps kind's own pods off simulated nodes, where they would only pretend to run.

use serde_json::{Value as Json, json};

use crate::base::k8s::{TaintEffect, kwok};
use crate::cluster::kubectl::List;
use crate::cluster::session::{Attempt, Session, Setback};

/// They tolerate every taint.
const DAEMON_SETS: [(&str, &str); 2] = [("kube-system", "kindnet"), ("kube-system", "kube-proxy")];
/// These matter only if a pool has no taint.
const DEPLOYMENTS: [(&str, &str); 2] = [
    ("kube-system", "coredns"),
    ("local-path-storage", "local-path-provisioner"),
];

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    keep_off("daemonsets", &DAEMON_SETS, session)?;
    let is_open = |taints: &[crate::base::k8s::Taint]| {
        taints
            .iter()
            .all(|taint| taint.effect == TaintEffect::PreferNoSchedule)
    };
    if session
        .plan
        .simulated
        .iter()
        .any(|node| is_open(&node.taints))
    {
        keep_off("deployments", &DEPLOYMENTS, session)?;
    }
    Ok(())
}

fn keep_off(kind: &str, names: &[(&str, &str)], session: &mut Session<'_>) -> Attempt {
    let List::<Json> { items } = session.kubectl.get(&format!("/apis/apps/v1/{kind}"))?;
    for (namespace, name) in names {
        let found = items.iter().find(|object| {
            object["metadata"]["namespace"] == *namespace && object["metadata"]["name"] == *name
        });
        let Some(patch) = found.and_then(patch) else {
            continue;
        };
        session.change(&format!("keep {name} off simulated nodes"), |session| {
            let command = session
                .kubectl
                .command(&["patch", kind])
                .arg(name)
                .flag("namespace", namespace);
            command
                .flag("type", "merge")
                .flag("patch", patch.to_string())
                .run()
                .map(drop)
                .map_err(Setback::may_pass)
        })?;
    }
    Ok(())
}

/// Any one term lets a pod in, so each needs the rule.
fn patch(workload: &Json) -> Option<Json> {
    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    let rule = json!({"key": kwok::LABEL, "operator": "DoesNotExist"});
    let before = &workload["spec"]["template"]["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"];
    let mut terms = before
        .as_array()
        .cloned()
        .unwrap_or_else(|| vec![json!({})]);
    for term in terms.iter_mut().filter_map(Json::as_object_mut) {
        if let Json::Array(rules) = term.entry("matchExpressions").or_insert(json!([]))
            && !rules.contains(&rule)
        {
            rules.push(rule.clone());
        }
    }
    if before.as_array() == Some(&terms) {
        return None;
    }
    Some(
        json!({"spec": {"template": {"spec": {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}}}}),
    )
}
