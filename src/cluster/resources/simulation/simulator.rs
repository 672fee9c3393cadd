//! KWOK, as a pod on the host network of the first control plane, where it needs no CNI and no RBAC.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::given::Given;
use super::manager_flags::ManagerFlags;
use crate::base::common::Role;
use crate::base::error::Error;
use crate::base::k8s::kwok;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::status::obstacle;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::resources::images::Images;
use crate::cluster::retry::{StepResult, wait_for};
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};
use crate::topology::layout::provisioning::ImageLoad;

/// The number of objects for one kubectl, which sends them one after another.
pub(super) const BATCH: usize = 125;
const NAME: &str = "kwok-controller";
const PODS: &str = "/api/v1/namespaces/kube-system/pods";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
const KUBECONFIG: &str = "/etc/kubernetes/admin.conf";
const BOOT_TIME: &str = r#"date -u -d "$(systemctl show containerd --property=ExecMainStartTimestamp --value)" +%FT%TZ"#;
/// Two cores bear this many renewals of leases, and are swamped by five times as many.
const RENEWALS_A_SECOND: u64 = 100;

pub(in crate::cluster::resources) struct Simulator {
    policy: Policy,
    /// Whether this command has created the pod, so that all that is left is to wait for it.
    has_started: bool,
}

#[derive(Default)]
pub(in crate::cluster::resources) struct Observed {
    pod: Option<Json>,
    /// How long the leases may last, by the running controller manager's flags.
    lease_seconds: u64,
    /// When the pod's node last started.
    booted: String,
}

pub(in crate::cluster::resources) enum Action {
    Start(Json),
    Stop,
}

impl Simulator {
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            has_started: false,
        }
    }
}

impl Resource for Simulator {
    type State = Observed;
    type Action = Action;

    fn step(&self) -> Step {
        Step::titled("simulator", "Setting up the simulator")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Observed> {
        let mut observed = Observed::default();
        let wanted = wanted(cluster.plan);
        if wanted.is_some()
            || cluster
                .nodes()?
                .iter()
                .any(|node| Given::of(node).is_some())
        {
            observed.pod = cluster.kubectl.find(PODS, NAME)?;
        }
        if let Some((_, host)) = wanted {
            observed.lease_seconds =
                kwok::lease_seconds(ManagerFlags::read(&cluster.kubectl)?.grace_seconds());
            if observed.pod.is_some() && !self.has_started {
                observed.booted = cluster
                    .engine
                    .script(&host.container, BOOT_TIME, &[])
                    .call()?
                    .trim()
                    .into();
            }
        }
        Ok(observed)
    }

    fn diff(&self, plan: &Plan, observed: Observed) -> Diff<Action> {
        let mut diff = Diff::default();
        let is_ours = |pod: &Json| !pod["metadata"]["labels"][kwok::LABEL].is_null();
        let Some((image, host)) = wanted(plan) else {
            if observed.pod.as_ref().is_some_and(is_ours) {
                diff.add_task("stop the simulator");
                diff.action = Some(Action::Stop);
            }
            return diff;
        };
        let (count, lease) = (plan.simulated.len(), observed.lease_seconds);
        if count as u64 * 4 > RENEWALS_A_SECOND * lease {
            diff.warnings.push(format!(
                "KWOK must renew {count} leases every {} s, which may swamp the API server; a new cluster gets a longer `node-monitor-grace-period`, unless the topology sets that",
                lease / 4
            ));
        }
        let wanted = pod(image, lease, host);
        match &observed.pod {
            Some(found) if !is_ours(found) => {
                diff.refusal = Some(Error::NameTaken(format!(
                    "kube-system has a pod {NAME} that kind-config did not make"
                )));
            }
            Some(found) if self.has_started => await_running(found, &mut diff),
            Some(found) if is_current(found, &wanted, &observed.booted) => {}
            _ => {
                diff.add_task(&format!("start the simulator {image}"));
                diff.action = Some(Action::Start(wanted));
            }
        }
        diff
    }

    fn apply(
        &mut self,
        action: Action,
        cluster: &ClusterHandle<'_>,
        reporter: &mut Reporter<'_>,
    ) -> StepResult {
        let (Action::Start(pod), Some((image, host))) = (action, wanted(cluster.plan)) else {
            return Ok(stop(cluster)?);
        };
        load(image, host, cluster, reporter)?;
        if !self.policy.is_new_cluster {
            stop(cluster)?;
        }
        cluster.kubectl.create_all(&[pod])?;
        self.has_started = true;
        wait_for(vec!["the simulator".into()])
    }
}

/// Returns KWOK's image and the node to run it on, if the plan has simulated nodes.
fn wanted(plan: &Plan) -> Option<(&str, &PlannedNode)> {
    if plan.simulated.is_empty() {
        return None;
    }
    let host = plan
        .nodes
        .iter()
        .find(|node| node.role == Role::ControlPlane)?;
    Some((plan.simulator.as_deref()?, host))
}

/// Whether KWOK works. Nodes are created Ready, so only a lease shows that.
pub(in crate::cluster::resources) enum Takeover {
    Done,
    Waiting { node: String, pod: Option<Json> },
}

impl Takeover {
    pub(super) fn observe(cluster: &ClusterHandle<'_>) -> ClientResult<Self> {
        let Some(first) = cluster.plan.simulated.iter().map(|node| &node.name).min() else {
            return Ok(Self::Done);
        };
        if cluster.kubectl.has(&format!("{LEASES}/{first}"))? {
            return Ok(Self::Done);
        }
        Ok(Self::Waiting {
            node: first.clone(),
            pod: cluster.kubectl.find(PODS, NAME)?,
        })
    }

    pub(super) fn add_to<A>(self, diff: &mut Diff<A>) {
        if let Self::Waiting { node, pod } = self {
            if let Some(pod) = pod {
                await_running(&pod, diff);
            }
            diff.pending
                .push(format!("the simulator's first lease of {node}"));
        }
    }
}

fn pod(image: &str, lease: u64, host: &PlannedNode) -> Json {
    let (key, value) = kwok::MARK;
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": NAME, "namespace": "kube-system", "labels": {"app": NAME, kwok::LABEL: "controller"}},
        "spec": {
            "nodeName": host.name,
            "hostNetwork": true,
            "tolerations": [{"operator": "Exists"}],
            "priorityClassName": "system-node-critical",
            "automountServiceAccountToken": false,
            "terminationGracePeriodSeconds": 1,
            "securityContext": {"runAsUser": 0},
            "volumes": [{"name": "kubeconfig", "hostPath": {"path": KUBECONFIG, "type": "File"}}],
            "containers": [{
                "name": NAME,
                "image": image,
                "imagePullPolicy": "IfNotPresent",
                "args": [
                    format!("--kubeconfig={KUBECONFIG}"),
                    format!("--manage-nodes-with-annotation-selector={key}={value}"),
                    format!("--node-lease-duration-seconds={lease}"),
                ],
                "volumeMounts": [{"name": "kubeconfig", "mountPath": KUBECONFIG, "readOnly": true}],
                "terminationMessagePolicy": "FallbackToLogsOnError",
            }],
        },
    })
}

/// Whether the pod is as wanted, and has run without a break since its node started.
///
/// KWOK that has restarted takes its own leases for another's, and leaves their nodes alone until they end.
fn is_current(found: &Json, wanted: &Json, booted: &str) -> bool {
    let status = &found["status"]["containerStatuses"][0];
    let is_same = |field: &str| {
        found["spec"]["containers"][0][field] == wanted["spec"]["containers"][0][field]
    };
    is_same("image")
        && is_same("args")
        && status["restartCount"] == 0
        && status["state"]["running"]["startedAt"].as_str() >= Some(booted)
}

/// Loads the image from the engine. If the engine lacks it, the node pulls it.
fn load(
    image: &str,
    host: &PlannedNode,
    cluster: &ClusterHandle<'_>,
    reporter: &mut Reporter<'_>,
) -> StepResult {
    let load = ImageLoad {
        source: image.into(),
        is_optional: true,
        place: "simulator.image".into(),
        ..ImageLoad::default()
    };
    let mut images = Images::new(vec![load], vec![(host.container.clone(), None)]);
    match images.diff(cluster.plan, images.observe(cluster)?).action {
        Some(action) => images.apply(action, cluster, reporter),
        None => Ok(()),
    }
}

/// Deletes the pod, and the leases that it held, so that the next one takes the nodes over at once.
fn stop(cluster: &ClusterHandle<'_>) -> ClientResult {
    let kubectl = &cluster.kubectl;
    kubectl
        .command(&["delete", "pod"])
        .arg(NAME)
        .flag("namespace", "kube-system")
        .arg("--ignore-not-found")
        .execute()?;
    let nodes = cluster.nodes()?;
    let ours: HashSet<&str> = nodes
        .iter()
        .filter(|node| Given::of(node).is_some())
        .map(|node| node.metadata.name.as_str())
        .collect();
    let mut held = Vec::new();
    for lease in kubectl.list::<Json>(LEASES)? {
        if let Some(name) = lease["metadata"]["name"]
            .as_str()
            .filter(|name| ours.contains(name))
        {
            let metadata = json!({"name": name, "namespace": "kube-node-lease"});
            held.push(json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata}));
        }
    }
    let batches: Vec<&[Json]> = held.chunks(BATCH).collect();
    cluster
        .executor
        .each(&batches, |leases| kubectl.delete_all(leases))
        .into_iter()
        .collect()
}

/// Waits for a pod that is starting, and refuses one that has exited or cannot start.
fn await_running<A>(pod: &Json, diff: &mut Diff<A>) {
    let status = &pod["status"]["containerStatuses"][0];
    let ends = [
        &status["state"]["terminated"],
        &status["lastState"]["terminated"],
    ];
    let output = if let Some(end) = ends.into_iter().find(|end| end.is_object()) {
        format!(
            "it exited with {}: {}",
            end["exitCode"],
            end["message"].as_str().unwrap_or_default().trim()
        )
    } else if let Some("ImagePullBackOff" | "InvalidImageName" | "CreateContainerError") =
        status["state"]["waiting"]["reason"].as_str()
    {
        format!("it cannot start{}", obstacle(pod))
    } else {
        if !status["state"]["running"].is_object() {
            diff.pending.push(format!("the simulator{}", obstacle(pod)));
        }
        return;
    };
    let image = pod["spec"]["containers"][0]["image"]
        .as_str()
        .unwrap_or_default();
    diff.refusal = Some(Error::Program {
        command: format!("the simulator {image}"),
        output,
        help: "check `simulator.image`: it must be KWOK v0.7, and in the engine or where the node can pull it",
        was_shown: false,
    });
}
