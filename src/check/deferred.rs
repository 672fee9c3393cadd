//! Warns of labels and taints that a topology sets and its kind config cannot, which wait for
//! `apply`.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, quoted};
use crate::base::k8s::{control_plane, label};
use crate::kind::Deferred;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    // A label that a raw patch discards would be counted here too, and has its own error.
    let is_beyond_config = |key: &str, on_control_plane: bool| {
        !label::kubelet_may_set(key)
            || (key == control_plane::EXCLUDE_FROM_LOAD_BALANCERS && on_control_plane)
    };
    for (node, intent) in subject.nodes().iter().zip(subject.intents) {
        let deferred = Deferred::new(node, intent);
        for (key, value) in &intent.labels {
            if deferred.labels.contains_key(key)
                && is_beyond_config(key, node.node.is_control_plane())
            {
                let cause = if label::kubelet_may_set(key) {
                    "kind or kubeadm would undo"
                } else {
                    "a kubelet may not set"
                };
                findings.push(needs_apply(
                    value.origin,
                    &format!("{cause} the label {}", quoted(key)),
                ));
            }
        }
        for key in intent
            .absent_labels
            .iter()
            .filter(|key| deferred.remove_labels.contains(key))
        {
            findings.push(needs_apply(
                key.origin,
                "kubeadm always excludes a control plane from load balancers",
            ));
        }
        for taint in intent
            .taints
            .iter()
            .filter(|taint| node.taints_removed.contains(taint))
        {
            findings.push(needs_apply(
                taint.origin,
                "kind removes a lone node's control-plane taint",
            ));
        }
    }
}

fn needs_apply(origin: Origin, cause: &str) -> Finding {
    let message = format!("{cause}, so this waits for `kind-config apply`");
    let help = "use `kind-config up`; or after `kind create cluster` run `kind-config apply`, or the kubectl commands at the top of the generated config; once you do, add `allow: [needs-apply]` to the topology";
    Finding::warning(Code::NeedsApply, origin, message).help(help)
}
