use serde_json::Value as Json;

use crate::base::k8s::{Component, parts};
use crate::cluster::kubectl::{Kubectl, List};
use crate::cluster::session::{Attempt, Session, wait_for};
use crate::compile::plan::Plan;

/// A pod is refused until its service account exists.
pub(super) const SERVICE_ACCOUNT: &str = "/api/v1/namespaces/default/serviceaccounts/default";
const UNPLACED_PODS: &str = "/api/v1/namespaces/kube-system/pods?fieldSelector=spec.nodeName%3D";

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let (kubectl, is_ours) = (&session.kubectl, session.is_ours());
    let is_known = session.seen.has_service_account || !makes_service_accounts(session.plan);
    let (has_account, is_scheduling) = session.executor.both(
        || {
            if is_known {
                Ok(true)
            } else {
                kubectl.has(SERVICE_ACCOUNT)
            }
        },
        || !is_ours || is_scheduling(kubectl),
    );
    session.seen.has_service_account = has_account?;
    let awaited = [
        (
            "the default ServiceAccount",
            session.seen.has_service_account,
        ),
        ("the scheduler", is_scheduling),
    ];
    wait_for(
        awaited
            .into_iter()
            .filter(|(_, is_there)| !is_there)
            .map(|(name, _)| name.into())
            .collect(),
    )
}

fn makes_service_accounts(plan: &Plan) -> bool {
    let flags = plan
        .component_args
        .get(Component::ControllerManager.field());
    let Some(controllers) = flags.and_then(|flags| flags.get("controllers")) else {
        return true;
    };
    let has = |prefix: &str| {
        parts(controllers)
            .any(|name| [prefix, "serviceaccount"].concat() == name.trim_end_matches("-controller"))
    };
    has("") || (parts(controllers).any(|name| name == "*") && !has("-"))
}

/// A scheduler at work places each of kubeadm's pods, or gives it a condition that says why not.
fn is_scheduling(kubectl: &Kubectl<'_>) -> bool {
    let Ok(List::<Json> { items }) = kubectl.get(UNPLACED_PODS) else {
        return true;
    };
    items.iter().all(|pod| {
        pod["spec"]["schedulerName"] != "default-scheduler"
            || pod["status"]["conditions"].is_array()
    })
}
