//! A `wait` step: one look at its objects.

use serde_json::Value as Json;

use crate::base::error::Error;
use crate::cluster::kubectl::Kubectl;
use crate::cluster::session::{Attempt, Setback, wait_for};
use crate::cluster::system::Program;
use crate::topology::layout::provisioning::WaitSpec;

pub(super) fn look(awaited: &WaitSpec, kubectl: &Kubectl<'_>) -> Attempt {
    let objects = objects(awaited, kubectl)?;
    match awaited.condition.as_deref() {
        Some("delete") => wait_for(
            objects
                .iter()
                .map(|object| format!("{} to go", name(object)))
                .collect(),
        ),
        _ if objects.is_empty() => wait_for(vec![format!("{} to appear", awaited.resource)]),
        Some("create") => Ok(()),
        Some(condition) => match about("wait", awaited, kubectl)
            .flag("for", condition)
            .flag("timeout", "0")
            .run()
        {
            Err(Error::Program { output, .. }) => {
                let last = output.lines().last().unwrap_or_default();
                let states = objects.iter().map(|object| {
                    format!("{} to have {condition}{}", name(object), hindrances(object))
                });
                wait_for(
                    states
                        .chain(
                            (!last.contains("timed out"))
                                .then(|| format!("kubectl, which says: {last}")),
                        )
                        .collect(),
                )
            }
            other => Ok(other.map(drop)?),
        },
        None => wait_for(
            objects
                .iter()
                .filter_map(|object| {
                    Some(format!(
                        "{} {}{}",
                        name(object),
                        pending(object)?,
                        hindrances(object)
                    ))
                })
                .collect(),
        ),
    }
}

fn about<'a>(verb: &str, awaited: &WaitSpec, kubectl: &Kubectl<'a>) -> Program<'a> {
    let command = kubectl.command(&[verb]);
    let flags = [
        ("selector", &awaited.selector),
        ("namespace", &awaited.namespace),
    ];
    let command = flags
        .into_iter()
        .filter_map(|(flag, value)| Some((flag, value.as_ref()?)))
        .fold(command, |command, (flag, value)| command.flag(flag, value));
    let means_all = awaited.selector.is_none() && !awaited.resource.contains('/') && verb == "wait";
    if means_all {
        command.arg("--all")
    } else {
        command
    }
    .arg(&awaited.resource)
}

/// None while the object, or its very kind, is still to come.
fn objects(awaited: &WaitSpec, kubectl: &Kubectl<'_>) -> Attempt<Vec<Json>> {
    let output = match about("get", awaited, kubectl)
        .flag("output", "json")
        .arg("--ignore-not-found")
        .run()
    {
        Err(Error::Program { output, .. }) if output.contains("have a resource type") => {
            return Ok(Vec::new());
        }
        Err(error) if matches!(&error, Error::Program { output, .. } if output.contains("(BadRequest)") || output.contains("selector")) =>
        {
            return Err(error.into());
        }
        other => other.map_err(Setback::may_pass)?,
    };
    let found: Json = serde_json::from_str(&output).unwrap_or_default();
    Ok(found["items"]
        .as_array()
        .cloned()
        .unwrap_or_else(|| Vec::from_iter(Some(found).filter(Json::is_object))))
}

fn name(object: &Json) -> String {
    format!(
        "{}/{}",
        object["kind"].as_str().unwrap_or_default().to_lowercase(),
        object["metadata"]["name"].as_str().unwrap_or_default()
    )
}

/// What it still has to do, by its kind.
fn pending(object: &Json) -> Option<String> {
    let status = &object["status"];
    let count = |field: &str| status[field].as_u64().unwrap_or_default();
    let replicas = object["spec"]["replicas"].as_u64().unwrap_or(1);
    let condition = |wanted: &str| {
        let holds =
            conditions(object).any(|each| each["type"] == wanted && each["status"] == "True");
        (!holds).then(|| format!("to be {wanted}"))
    };
    let (wanted, updated, ready, all) = match object["kind"].as_str()? {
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
        "DaemonSet" => (
            count("desiredNumberScheduled"),
            count("updatedNumberScheduled"),
            count("numberAvailable"),
            0,
        ),
        "Pod" if status["phase"] == "Succeeded" => return None,
        "Pod" | "Node" => return condition("Ready"),
        "Job" => return condition("Complete"),
        "CustomResourceDefinition" => return condition("Established"),
        "APIService" => return condition("Available"),
        _ if conditions(object).any(|each| each["type"] == "Ready") => return condition("Ready"),
        _ => return None,
    };
    let is_seen =
        status["observedGeneration"].as_u64() >= object["metadata"]["generation"].as_u64();
    let is_done = is_seen && updated >= wanted && ready >= wanted && all <= wanted;
    (!is_done).then(|| format!("to roll out, with {updated} of {wanted} updated and {ready} ready"))
}

fn conditions(object: &Json) -> impl Iterator<Item = &Json> {
    object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten()
}

/// What the object itself says is in its way.
pub(crate) fn hindrances(object: &Json) -> String {
    let containers = ["initContainerStatuses", "containerStatuses"]
        .into_iter()
        .filter_map(|field| object["status"][field].as_array())
        .flatten();
    let is_bad = |each: &&Json| {
        let sort = each["type"].as_str().unwrap_or_default();
        let is_a_fault =
            sort.ends_with("Pressure") || sort.contains("Fail") || sort.ends_with("Unavailable");
        (each["status"] == "True") == is_a_fault
    };
    let mut states = containers
        .map(|each| &each["state"]["waiting"])
        .chain(conditions(object).filter(is_bad));
    let reason = states.find_map(|state| {
        Some(format!(
            " ({}: {})",
            state["reason"].as_str()?,
            state["message"].as_str().unwrap_or("no message")
        ))
    });
    reason.unwrap_or_default()
}

/// A workload's own status seldom says why its pods do not run.
pub(super) fn of_its_pods(awaited: &WaitSpec, kubectl: &Kubectl<'_>) -> Vec<String> {
    let owners = objects(awaited, kubectl).unwrap_or_default();
    let Some(labels) = owners
        .iter()
        .find_map(|owner| owner["spec"]["selector"]["matchLabels"].as_object())
    else {
        return Vec::new();
    };
    let selector: Vec<String> = labels
        .iter()
        .map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default()))
        .collect();
    let pods = WaitSpec {
        resource: "pods".into(),
        selector: Some(selector.join(",")),
        ..awaited.clone()
    };
    let pods = objects(&pods, kubectl).unwrap_or_default();
    pods.iter()
        .filter(|pod| pending(pod).is_some())
        .map(|pod| format!("{} is not Ready{}", name(pod), hindrances(pod)))
        .collect()
}
