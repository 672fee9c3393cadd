//! The settings of `fastFailover`. docs/failures.md gives the reason for each.

use crate::base::diagnostic::Origin;
use crate::base::k8s::Component::{ApiServer, ControllerManager};
use crate::base::k8s::{Component, Document};
use crate::base::yaml::Value;

const FLAGS: [(Component, &str, &str); 6] = [
    (ControllerManager, "node-monitor-grace-period", "10s"),
    (ControllerManager, "node-monitor-period", "1s"),
    // By default it taints one node of a zone every 10 s, and none once most of a zone is down.
    (ControllerManager, "node-eviction-rate", "100"),
    (ControllerManager, "unhealthy-zone-threshold", "1"),
    (ApiServer, "default-not-ready-toleration-seconds", "2"),
    (ApiServer, "default-unreachable-toleration-seconds", "2"),
];

const KUBELET_FIELDS: [(&str, &str); 3] = [
    // A kubelet renews its lease four times in this period, so it may miss four renewals in the grace period.
    ("nodeLeaseDurationSeconds", "8"),
    // A node that is back turns Ready only at the next of these updates.
    ("nodeStatusUpdateFrequency", "4s"),
    // This is the default, which the field above would otherwise replace.
    ("nodeStatusReportFrequency", "5m0s"),
];

/// Returns each setting's document, its path there, and its value.
pub(crate) fn settings() -> Vec<(Document, Vec<&'static str>, &'static str)> {
    let mut all = Vec::new();
    for (component, name, value) in FLAGS {
        all.push((Document::Cluster, component.arg_path(name), value));
    }
    for (field, value) in KUBELET_FIELDS {
        all.push((Document::Kubelet, vec![field], value));
    }
    all
}

/// Returns a setting's value. A flag's is text, and a field of the kubelet has its own type.
pub(crate) fn value(document: Document, text: &str) -> Value {
    match document {
        Document::Kubelet => Value::plain(text, Origin::DEFAULT),
        _ => Value::text(text, Origin::DEFAULT),
    }
}

/// Adds the settings that `tree`, which holds only what the user set, does not have.
pub(crate) fn set_unless_set(tree: &mut Value, document: Document) {
    for (own, path, text) in settings() {
        let Some((name, parent)) = path.split_last() else {
            continue;
        };
        let is_set = tree.at(parent).is_some_and(|fields| {
            fields
                .entries()
                .any(|(key, _)| key.replace('_', "-") == *name)
        });
        if own == document && !is_set {
            tree.set(&path, value(document, text));
        }
    }
}
