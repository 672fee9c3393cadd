//! What an object's status says: whether it is ready, still on its way, or has failed for good.

use serde_json::Value as Json;

#[derive(Debug, PartialEq)]
pub(crate) enum Status {
    Ready,
    /// It has yet to do this, such as "to be Ready".
    Pending(String),
    /// It will never be ready.
    Failed,
    /// It is a custom resource of which no controller has said anything yet.
    Unreported,
}

/// Judges an object by its kind.
pub(crate) fn of(object: &Json) -> Status {
    let status = &object["status"];
    let count = |field: &str| status[field].as_u64().unwrap_or_default();
    let replicas = object["spec"]["replicas"].as_u64().unwrap_or(1);
    if is_custom(object) {
        return of_custom(object);
    }
    let (wanted, updated, ready, all) = match object["kind"].as_str().unwrap_or_default() {
        "Deployment" => (
            replicas,
            count("updatedReplicas"),
            count("availableReplicas"),
            count("replicas"),
        ),
        "StatefulSet" => (
            replicas,
            count("updatedReplicas"),
            count("readyReplicas"),
            count("replicas"),
        ),
        "ReplicaSet" | "ReplicationController" => (
            replicas,
            count("replicas"),
            count("readyReplicas"),
            count("replicas"),
        ),
        "DaemonSet" => (
            count("desiredNumberScheduled"),
            count("updatedNumberScheduled"),
            count("numberAvailable"),
            0,
        ),
        "Pod" if status["phase"] == "Succeeded" => return Status::Ready,
        "Pod" if status["phase"] == "Failed" => return Status::Failed,
        "Job" if has_condition(object, "Failed") => return Status::Failed,
        "Pod" | "Node" => return by_condition(object, "Ready"),
        "Job" => return by_condition(object, "Complete"),
        "CustomResourceDefinition" => return by_condition(object, "Established"),
        "APIService" => return by_condition(object, "Available"),
        "PersistentVolumeClaim" if status["phase"] != "Bound" => {
            return Status::Pending("to be Bound".into());
        }
        _ if conditions(object).any(|each| each["type"] == "Ready") => {
            return by_condition(object, "Ready");
        }
        _ => return Status::Ready,
    };
    let is_observed =
        status["observedGeneration"].as_u64() >= object["metadata"]["generation"].as_u64();
    if is_observed && updated >= wanted && ready >= wanted && all <= wanted {
        return Status::Ready;
    }
    Status::Pending(format!(
        "to roll out, with {updated} of {wanted} updated and {ready} ready"
    ))
}

/// Whether an object's group is one that a CRD defines. Some of those end in `k8s.io` too.
fn is_custom(object: &Json) -> bool {
    const BUILT_IN: [&str; 15] = [
        "admissionregistration",
        "apiextensions",
        "apiregistration",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "metrics",
        "networking",
        "node",
        "rbac.authorization",
        "resource",
        "scheduling",
        "storage",
    ];
    let Some((group, _)) = object["apiVersion"]
        .as_str()
        .and_then(|version| version.split_once('/'))
    else {
        return false;
    };
    group.contains('.')
        && !group
            .strip_suffix(".k8s.io")
            .is_some_and(|name| BUILT_IN.contains(&name))
}

fn of_custom(object: &Json) -> Status {
    let Some(status) = object["status"]
        .as_object()
        .filter(|status| !status.is_empty())
    else {
        return Status::Unreported;
    };
    if let Some(observed) = status.get("observedGeneration").and_then(Json::as_i64)
        && Some(observed) < object["metadata"]["generation"].as_i64()
    {
        return Status::Pending("to be seen by its controller".into());
    }
    for name in ["Ready", "Available"] {
        if conditions(object).any(|each| each["type"] == name) {
            return by_condition(object, name);
        }
    }
    Status::Ready
}

fn by_condition(object: &Json, name: &str) -> Status {
    if has_condition(object, name) {
        Status::Ready
    } else {
        Status::Pending(format!("to be {name}"))
    }
}

fn has_condition(object: &Json, name: &str) -> bool {
    conditions(object).any(|each| each["type"] == name && each["status"] == "True")
}

fn conditions(object: &Json) -> impl Iterator<Item = &Json> {
    object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten()
}

/// Returns what the object itself says is in its way, in brackets and after a space, or else nothing.
pub(crate) fn obstacle(object: &Json) -> String {
    let mut states = Vec::new();
    for field in ["initContainerStatuses", "containerStatuses"] {
        for container in object["status"][field].as_array().into_iter().flatten() {
            states.push(&container["state"]["waiting"]);
        }
    }
    for condition in conditions(object) {
        let name = condition["type"].as_str().unwrap_or_default();
        let is_bad_if_true =
            name.ends_with("Pressure") || name.contains("Fail") || name.ends_with("Unavailable");
        if (condition["status"] == "True") == is_bad_if_true {
            states.push(condition);
        }
    }
    for state in states {
        if let Some(reason) = state["reason"].as_str() {
            return match state["message"].as_str() {
                Some(message) => format!(" ({reason}: {message})"),
                None => format!(" ({reason})"),
            };
        }
    }
    String::new()
}

#[test]
fn an_object_is_ready_only_once_its_status_says_so() {
    use serde_json::json;
    let pending = |what: &str| Status::Pending(what.into());
    let custom = |status| json!({"apiVersion": "example.com/v1", "kind": "Job", "metadata": {"generation": 2}, "status": status});
    let cases = [
        (
            json!({"kind": "ReplicaSet", "status": {"replicas": 1}}),
            pending("to roll out, with 1 of 1 updated and 0 ready"),
        ),
        (
            json!({"kind": "ReplicaSet", "status": {"replicas": 1, "readyReplicas": 1}}),
            Status::Ready,
        ),
        (
            json!({"kind": "Job", "status": {"conditions": [{"type": "Failed", "status": "True"}]}}),
            Status::Failed,
        ),
        (
            json!({"kind": "Pod", "status": {"phase": "Failed"}}),
            Status::Failed,
        ),
        (
            json!({"kind": "PersistentVolumeClaim", "status": {"phase": "Pending"}}),
            pending("to be Bound"),
        ),
        (
            json!({"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass"}),
            Status::Ready,
        ),
        (
            json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute"}),
            Status::Unreported,
        ),
        (custom(json!({})), Status::Unreported),
        (
            custom(json!({"observedGeneration": 1})),
            pending("to be seen by its controller"),
        ),
        (
            custom(json!({"conditions": [{"type": "Ready", "status": "False"}]})),
            pending("to be Ready"),
        ),
        (custom(json!({"phase": "Up"})), Status::Ready),
    ];
    for (object, status) in cases {
        assert_eq!(of(&object), status, "{object}");
    }
}
