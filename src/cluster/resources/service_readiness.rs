//! Whether a new pod on each node could resolve and reach a Service, which takes some seconds longer than Ready.

use std::net::IpAddr;

use serde_json::Value as Json;

use super::matching::Matched;
use crate::base::k8s::{Taint, TaintEffect};
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::node::{LiveNode, routes_from};
use crate::cluster::clients::status;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;

const PODS: &str =
    "/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app+in+(kube-dns,kube-proxy)";
const POLICIES: &str = "/apis/networking.k8s.io/v1/namespaces/kube-system/networkpolicies";

/// Each add-on's label, its name in messages, and the list and the name of its workload.
const ADD_ONS: [(&str, &str, &str, &str); 2] = [
    ("kube-dns", "CoreDNS", "deployments", "coredns"),
    ("kube-proxy", "kube-proxy", "daemonsets", "kube-proxy"),
];
/// Without one of these, the add-ons get no pods or DNS no endpoints.
const CONTROLLERS: [&str; 5] = [
    "daemonset",
    "deployment",
    "endpointslice",
    "replicaset",
    "serviceaccount",
];
const IMAGE_FAILURES: [&str; 3] = ["ErrImageNeverPull", "ImagePullBackOff", "InvalidImageName"];

pub(super) struct ServiceReadiness;

pub(super) enum Services {
    /// They work, or the user has turned off something that they need.
    NothingToWaitFor,
    Pending(Vec<String>),
    /// They will not work until the user acts, for this reason.
    Blocked(String),
}

impl Resource for ServiceReadiness {
    type State = Services;
    type Action = ();

    fn step(&self) -> Step {
        Step::titled("services", "Waiting until DNS and Services work").health_check()
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Services> {
        let plan = cluster.plan;
        let has_controllers = CONTROLLERS.iter().all(|name| plan.runs_controller(name));
        let server = match plan.spec.dns_service {
            Some(address) if plan.spec.has_cni && has_controllers => address,
            _ => return Ok(Services::NothingToWaitFor),
        };
        let (lacks_dns, pending) = match probe(server, cluster) {
            // `KIND` may lead to an engine that we cannot run.
            Err(_) if cluster.containers().unwrap_or_default().is_empty() => {
                let cause = "the engine did not list the cluster's containers";
                return Ok(Services::Blocked(cause.into()));
            }
            outcome => outcome?,
        };
        if lacks_dns {
            return Ok(explain(pending, cluster)?);
        }
        Ok(Services::Pending(pending))
    }

    fn diff(&self, _: &Plan, services: Services) -> Diff {
        let mut diff = Diff::default();
        match services {
            Services::NothingToWaitFor => {}
            Services::Pending(pending) => diff.pending = pending,
            Services::Blocked(cause) => diff
                .warnings
                .push(format!("not waiting for DNS and Services: {cause}")),
        }
        diff
    }
}

/// Asks each node. Returns whether any lacks DNS, and all that they lack.
fn probe(server: IpAddr, cluster: &ClusterHandle<'_>) -> ClientResult<(bool, Vec<String>)> {
    let (spec, nodes) = (&cluster.plan.spec, cluster.nodes()?);
    let pairs = Matched::new(cluster.plan, &nodes).pairs;
    let name = format!("kubernetes.default.svc.{}", spec.dns_domain);
    let answers = cluster.executor.each(&pairs, |(planned, _)| {
        cluster
            .engine
            .probe_pod_network(&planned.container, server, &name)
    });
    let real: Vec<&LiveNode> = pairs.iter().map(|(_, live)| *live).collect();
    // On podman's network, a node itself may not reach the pods of another node. One answer then has to do.
    let one_answer_counts =
        cluster.engine.is_podman() && answers.iter().flatten().any(|each| each.has_dns);
    let (mut lacks_dns, mut pending) = (false, Vec::new());
    for ((planned, live), network) in pairs.iter().zip(answers) {
        let (node, network) = (&planned.name, network?);
        let lacks_route = network.routes.is_some_and(|subnets| {
            let wanted = routes_from(live, &real);
            wanted.iter().any(|route| !subnets.contains(&route.subnet))
        });
        let has_dns = network.has_dns || (one_answer_counts && network.has_proxy_rules);
        if !has_dns {
            lacks_dns = true;
            pending.push(format!("DNS on {node}"));
        } else if lacks_route {
            pending.push(format!("kindnet on {node}"));
        } else if network.is_proxy_behind {
            pending.push(format!("kube-proxy on {node}"));
        }
    }
    Ok((lacks_dns, pending))
}

/// Finds out whether DNS is on its way.
fn explain(mut pending: Vec<String>, cluster: &ClusterHandle<'_>) -> ClientResult<Services> {
    let all: Vec<Json> = cluster.kubectl.list(PODS)?;
    let nodes = cluster.nodes()?;
    let mut unready = Vec::new();
    for (label, title, list, name) in ADD_ONS {
        let mut pods: Vec<&Json> = all.iter().collect();
        pods.retain(|pod| pod["metadata"]["labels"]["k8s-app"] == label);
        if pods.is_empty() {
            let list = format!("/apis/apps/v1/namespaces/kube-system/{list}");
            let workload = cluster.kubectl.find(&list, name)?;
            if workload.is_none_or(|workload| is_turned_off(&workload)) {
                return Ok(Services::NothingToWaitFor);
            }
        } else if pods.iter().all(|pod| cannot_start(pod, &nodes)) {
            let cause = status::obstacle(pods[0]);
            return Ok(Services::Blocked(format!("{title} cannot start{cause}")));
        }
        for pod in pods {
            if status::of(&with_kind(pod)) != status::Status::Ready {
                let name = pod["metadata"]["name"].as_str().unwrap_or_default();
                unready.push(format!("{name}{}", status::obstacle(pod)));
            }
        }
    }
    // A policy may let in pods and keep out the nodes, from which we ask.
    if unready.is_empty() && !cluster.kubectl.list::<Json>(POLICIES)?.is_empty() {
        let cause = "kube-system has a NetworkPolicy, and DNS does not answer every node";
        return Ok(Services::Blocked(cause.into()));
    }
    unready.append(&mut pending);
    Ok(Services::Pending(unready))
}

/// The items of a list do not say what kind they are.
fn with_kind(pod: &Json) -> Json {
    serde_json::json!({"kind": "Pod", "status": pod["status"]})
}

/// Whether a Deployment is scaled to nothing, or a DaemonSet selects no node.
fn is_turned_off(workload: &Json) -> bool {
    let status = &workload["status"];
    workload["spec"]["replicas"] == 0
        || (status["desiredNumberScheduled"] == 0 && status["observedGeneration"].is_number())
}

/// Whether a pod has no image, or no node that will take it.
fn cannot_start(pod: &Json, nodes: &[LiveNode]) -> bool {
    let lacks_image = items(&pod["status"]["containerStatuses"]).any(|container| {
        let reason = container["state"]["waiting"]["reason"].as_str();
        IMAGE_FAILURES.contains(&reason.unwrap_or_default())
    });
    let unschedulable =
        items(&pod["status"]["conditions"]).find(|each| each["reason"] == "Unschedulable");
    // The scheduler's verdict may be from before the nodes were Ready.
    let lacks_node = unschedulable.is_some_and(|condition| {
        let message = condition["message"].as_str().unwrap_or_default();
        message.contains("Insufficient")
            || message.contains("Too many pods")
            || nodes
                .iter()
                .all(|node| node.taints().any(|taint| repels(taint, pod)))
    });
    lacks_image || lacks_node
}

/// Whether a taint keeps a pod away. kubeadm's tolerations go by the key alone.
fn repels(taint: &Taint, pod: &Json) -> bool {
    taint.effect != TaintEffect::PreferNoSchedule
        && !items(&pod["spec"]["tolerations"]).any(|toleration| {
            let (key, effect) = (&toleration["key"], &toleration["effect"]);
            (key.is_null() || *key == taint.key)
                && (effect.is_null() || effect == taint.effect.as_str())
        })
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}
