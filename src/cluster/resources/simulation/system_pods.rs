//! kind's own pods in a cluster with simulated nodes. On those nodes they would only pretend to run.

use serde_json::{Value as Json, json};

use crate::base::k8s::{TaintEffect, kwok};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, SimulatedNode};

/// These tolerate every taint.
const DAEMON_SETS: [(&str, &str); 2] = [("kube-system", "kindnet"), ("kube-system", "kube-proxy")];
/// These matter only if a pool has no taint.
const DEPLOYMENTS: [(&str, &str); 2] = [
    ("kube-system", "coredns"),
    ("local-path-storage", "local-path-provisioner"),
];
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

pub(in crate::cluster::resources) struct SystemPods;

/// One of kind's workloads, with its object or with the patch for that.
pub(in crate::cluster::resources) struct Workload {
    resource: &'static str,
    namespace: &'static str,
    name: &'static str,
    body: Json,
}

impl Resource for SystemPods {
    type State = Vec<Workload>;
    type Action = Vec<Workload>;

    fn step(&self) -> Step {
        Step::titled("simulator", "Preparing kind's own pods for simulated nodes")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let mut lists = Vec::new();
        if cluster.plan.simulator.is_some() {
            lists.push(("daemonsets", DAEMON_SETS));
        }
        if cluster.plan.simulated.iter().any(takes_any_pod) {
            lists.push(("deployments", DEPLOYMENTS));
        }
        let mut workloads = Vec::new();
        for (resource, names) in lists {
            for body in cluster
                .kubectl
                .list::<Json>(&format!("/apis/apps/v1/{resource}"))?
            {
                let metadata = &body["metadata"];
                let known = names.into_iter().find(|(namespace, name)| {
                    metadata["namespace"] == *namespace && metadata["name"] == *name
                });
                if let Some((namespace, name)) = known {
                    workloads.push(Workload {
                        resource,
                        namespace,
                        name,
                        body,
                    });
                }
            }
        }
        Ok(workloads)
    }

    fn diff(&self, _: &Plan, workloads: Self::State) -> Diff<Self::Action> {
        let mut diff = Diff::<Self::Action>::default();
        for workload in workloads {
            let (name, pod) = (workload.name, &workload.body["spec"]["template"]["spec"]);
            let mut patch = json!({});
            if let Some(terms) =
                terms_with_rule(&pod["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"])
            {
                diff.add_task(&format!("keep {name} off simulated nodes"));
                patch["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"] = terms.into();
            }
            // kindnet caches every Node and Pod, and has a limit of 50Mi.
            let container = &pod["containers"][0];
            if name == "kindnet" && container["resources"]["limits"].is_object() {
                diff.add_task("remove the limits of kindnet");
                patch["containers"] =
                    json!([{"name": container["name"], "resources": {"limits": null}}]);
            }
            if patch != json!({}) {
                let body = json!({"spec": {"template": {"spec": patch}}});
                diff.action
                    .get_or_insert_default()
                    .push(Workload { body, ..workload });
            }
        }
        diff
    }

    fn apply(
        &mut self,
        patches: Self::Action,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        for Workload {
            resource,
            namespace,
            name,
            body,
        } in patches
        {
            let command = cluster
                .kubectl
                .command(&["patch", resource])
                .arg(name)
                .flag("namespace", namespace);
            command
                .flag("type", "strategic")
                .flag("patch", body.to_string())
                .execute()?;
        }
        Ok(())
    }
}

fn takes_any_pod(node: &SimulatedNode) -> bool {
    node.taints
        .iter()
        .all(|taint| taint.effect == TaintEffect::PreferNoSchedule)
}

/// Adds our rule to each term of a node selector, since any one term lets a pod in. Returns `None` if all have it.
fn terms_with_rule(before: &Json) -> Option<Vec<Json>> {
    let rule = json!({"key": kwok::LABEL, "operator": "DoesNotExist"});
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
        None
    } else {
        Some(terms)
    }
}
