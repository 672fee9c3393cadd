//! A `wait` step.

use serde_json::Value as Json;

use super::entry::Entry;
use super::journal::{Finished, Journal};
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::clients::error::{ClientResult, ErrorKind};
use crate::cluster::clients::kubectl::{Kubectl, object_name, objects_in};
use crate::cluster::clients::pods::Pod;
use crate::cluster::clients::status::{self, Status, obstacle};
use crate::cluster::diagnosis::{PodWatch, describe_pods};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepResult, still_waiting};
use crate::cluster::runner::Step;
use crate::cluster::system::Program;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::WaitSpec;

pub(super) struct Wait {
    entry: Entry,
    spec: WaitSpec,
    watch: PodWatch,
}

/// What one look at a step's objects shows.
#[derive(Default)]
pub(super) struct Look {
    /// What is still to happen.
    pub pending: Vec<String>,
    /// Why the wait can never end.
    failures: Vec<String>,
    objects: Vec<Json>,
}

impl Look {
    pub fn has_ended(&self) -> bool {
        self.pending.is_empty() && self.failures.is_empty()
    }
}

impl Wait {
    pub fn new(entry: Entry, spec: WaitSpec) -> Self {
        let watch = PodWatch::new(spec.timeout.is_some());
        Self { entry, spec, watch }
    }

    /// Whether the wait can end only if its pods run. A test may also wait for a pod to fail.
    fn needs_running_pods(&self) -> bool {
        let condition = self
            .spec
            .condition
            .as_deref()
            .unwrap_or_default()
            .to_lowercase();
        let goals = [
            "",
            "condition=ready",
            "condition=available",
            "condition=complete",
        ];
        goals.contains(&condition.trim_end_matches("=true"))
    }

    fn pods_report(&self, cluster: &ClusterHandle<'_>) -> Vec<String> {
        let objects = objects(&self.spec, &cluster.kubectl).unwrap_or_default();
        describe_pods(
            pods_of(&objects, &self.spec, &cluster.kubectl).unwrap_or_default(),
            &cluster.kubectl,
        )
    }

    /// Whether the wait has ended once, and what it waited for has gone by design since.
    fn is_history(&self, finished: &Finished, look: &Look) -> bool {
        let kind = self
            .spec
            .resource
            .split(['/', '.'])
            .next()
            .unwrap_or_default()
            .to_lowercase();
        if look.objects.is_empty() {
            // A Job may be deleted some time after it has finished.
            finished.is_superseded
                || kind == "job"
                || kind == "jobs"
                || self.spec.condition.as_deref() == Some("delete")
        } else {
            finished.is_superseded && self.spec.condition.is_some()
        }
    }
}

impl Resource for Wait {
    type State = (Journal, Look);
    type Action = Journal;

    fn step(&self) -> Step {
        Step {
            timeout: self.spec.timeout,
            ..self.entry.as_step()
        }
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let journal = self.entry.journal(cluster)?;
        let mut look = look(&self.spec, &cluster.kubectl)?;
        if !look.has_ended() && self.needs_running_pods() {
            let pods = || pods_of(&look.objects, &self.spec, &cluster.kubectl);
            look.failures.extend(self.watch.verdict(cluster, pods));
        }
        Ok((journal, look))
    }

    fn diff(&self, _: &Plan, (mut journal, look): Self::State) -> Diff<Journal> {
        let (mut diff, title) = (Diff::comparing("the steps"), self.entry.title());
        let finished = self.entry.finished(&journal);
        if look.has_ended() {
            if finished.is_none() {
                diff.changes.push(Difference::Step { description: title });
                self.entry
                    .record(&mut journal, Finished::new(&self.entry.step));
                diff.action = Some(journal);
            }
        } else if finished.is_some_and(|finished| self.is_history(finished, &look)) {
            diff.already_ran = Some(title);
        } else {
            diff.add_task(&title);
            diff.pending = look.pending;
            if !look.failures.is_empty() {
                diff.refusal = Some(self.entry.error(&look.failures));
            }
        }
        diff
    }

    fn apply(
        &mut self,
        journal: Journal,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        Ok(journal.save(cluster)?)
    }

    fn explain(&self, error: Error, cluster: &ClusterHandle<'_>) -> Error {
        let mut lines = match error {
            Error::Timeout { nodes, timeout } => still_waiting(&nodes, timeout),
            Error::Setup { output, .. } => {
                let failures = output
                    .lines()
                    .map(|line| line.trim_start().into())
                    .collect();
                return self
                    .entry
                    .error(&[failures, self.pods_report(cluster)].concat());
            }
            other => return self.entry.explain(other),
        };
        lines.extend(self.pods_report(cluster));
        let has_ended_before = self
            .entry
            .journal(cluster)
            .is_ok_and(|journal| self.entry.finished(&journal).is_some());
        if has_ended_before
            && self.entry.steps.list[..self.entry.index]
                .iter()
                .any(|step| step.action.is_program())
        {
            lines.push("if a `run` or `exec` step that already ran makes this, use --rerun".into());
        }
        self.entry.error(&lines)
    }
}

pub(super) fn look(spec: &WaitSpec, kubectl: &Kubectl<'_>) -> ClientResult<Look> {
    let mut look = Look::default();
    let condition = spec.condition.as_deref();
    let objects = match objects(spec, kubectl) {
        Err(failure) if failure.kind == ErrorKind::UnknownType => {
            // A CRD may be still to come. There is no such hope in waiting for its objects to go.
            if condition == Some("delete") {
                look.failures.push(failure.message());
            }
            Vec::new()
        }
        other => other?,
    };
    match condition {
        Some("delete") => look.pending.extend(
            objects
                .iter()
                .map(|object| format!("{} to go", object_name(object))),
        ),
        _ if objects.is_empty() => look.pending.push(format!("{} to appear", spec.resource)),
        Some("create") => {}
        Some(condition) => look_for(condition, spec, &objects, kubectl, &mut look)?,
        None => {
            for object in &objects {
                look_at_status(object, spec, kubectl, &mut look)?;
            }
        }
    }
    look.objects = objects;
    Ok(look)
}

/// Has `kubectl wait` judge a condition, once.
fn look_for(
    condition: &str,
    spec: &WaitSpec,
    objects: &[Json],
    kubectl: &Kubectl<'_>,
    look: &mut Look,
) -> ClientResult {
    let mut command = selecting("wait", spec, kubectl)
        .flag("for", condition)
        .flag("timeout", "0");
    if spec.selector.is_none() && !spec.resource.contains('/') {
        command = command.arg("--all");
    }
    match command.execute() {
        Ok(()) => return Ok(()),
        Err(failure) if matches!(failure.kind, ErrorKind::Other | ErrorKind::NotFound) => {
            let message = failure.message();
            let last = message.lines().last().unwrap_or_default();
            if !last.contains("timed out") && !last.contains("condition not met") {
                look.pending.push(format!("kubectl, which says: {last}"));
            }
        }
        Err(failure) => return Err(failure),
    }
    let awaits_failure = condition.to_lowercase().contains("fail");
    for object in objects {
        if has_failed_for_good(object, spec) && !awaits_failure {
            look.failures.push(failure(object));
        }
        look.pending.push(format!(
            "{} to have {condition}{}",
            object_name(object),
            obstacle(object)
        ));
    }
    Ok(())
}

fn look_at_status(
    object: &Json,
    spec: &WaitSpec,
    kubectl: &Kubectl<'_>,
    look: &mut Look,
) -> ClientResult {
    let goal = match status::of(object) {
        Status::Ready => return Ok(()),
        Status::Unreported if !may_have_status(object, kubectl)? => return Ok(()),
        Status::Unreported => "to report a status (use `for: create` if it never does)".into(),
        Status::Failed if has_failed_for_good(object, spec) => {
            look.failures.push(failure(object));
            return Ok(());
        }
        Status::Failed => "to be replaced".into(),
        Status::Pending(goal) => goal,
    };
    look.pending.push(format!(
        "{} {goal}{}",
        object_name(object),
        obstacle(object)
    ));
    Ok(())
}

/// Whether an object has failed, and is not one of several pods whose controller may replace it.
fn has_failed_for_good(object: &Json, spec: &WaitSpec) -> bool {
    let may_be_replaced = object["kind"] == "Pod"
        && object["metadata"]["ownerReferences"].is_array()
        && !spec.resource.contains('/');
    status::of(object) == Status::Failed && !may_be_replaced
}

fn failure(object: &Json) -> String {
    format!("{} has failed{}", object_name(object), obstacle(object))
}

/// Whether the definition of a custom resource leaves room for a status.
fn may_have_status(object: &Json, kubectl: &Kubectl<'_>) -> ClientResult<bool> {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = api_version.split_once('/').unwrap_or_default();
    let api: Json = kubectl.get(&format!("/apis/{api_version}"))?;
    let resource = api["resources"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|resource| resource["kind"] == object["kind"]);
    let plural = resource
        .and_then(|resource| resource["name"].as_str()?.split('/').next())
        .unwrap_or_default();
    let definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    let definition = kubectl
        .find(definitions, &format!("{plural}.{group}"))?
        .unwrap_or_default();
    let Some(served) = definition["spec"]["versions"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|each| each["name"] == version)
    else {
        return Ok(false);
    };
    let schema = &served["schema"]["openAPIV3Schema"];
    Ok(served["subresources"]["status"].is_object()
        || schema["properties"]["status"].is_object()
        || schema["x-kubernetes-preserve-unknown-fields"] == true)
}

fn selecting<'a>(verb: &str, spec: &WaitSpec, kubectl: &Kubectl<'a>) -> Program<'a> {
    let mut command = kubectl.command(&[verb]);
    if let Some(selector) = &spec.selector {
        command = command.flag("selector", selector);
    }
    if let Some(namespace) = &spec.namespace {
        command = command.flag("namespace", namespace);
    }
    command.arg(&spec.resource)
}

fn objects(spec: &WaitSpec, kubectl: &Kubectl<'_>) -> ClientResult<Vec<Json>> {
    Ok(objects_in(
        &selecting("get", spec, kubectl)
            .flag("output", "json")
            .arg("--ignore-not-found")
            .call()?,
    ))
}

/// Returns the pods that a step's objects are, or own.
fn pods_of(objects: &[Json], spec: &WaitSpec, kubectl: &Kubectl<'_>) -> ClientResult<Vec<Pod>> {
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    let mut pods = kubectl.pods(Some(spec.namespace.as_deref().unwrap_or("default")))?;
    pods.retain(|pod| objects.iter().any(|object| pod.belongs_to(object)));
    Ok(pods)
}
