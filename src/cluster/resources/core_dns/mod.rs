//! The topology's `coreDNS`, in the Corefile and in the pods that read it.

mod corefile;

use serde_json::{Value as Json, json};

use crate::base::error::Error;
use crate::base::fingerprint::fingerprint;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::kubectl::config_maps;
use crate::cluster::clients::pods::{Pod, Workload};
use crate::cluster::clients::status::{self, Status};
use crate::cluster::diagnosis::{PodWatch, describe_pods};
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Policy, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepError, StepResult, still_waiting};
use crate::cluster::runner::Step;
use crate::cluster::system::random;
use crate::compile::plan::Plan;

const NAME: &str = "coredns";
const NAMESPACE: &str = "kube-system";
/// The pods' annotation starts with a hash of the settings that they were started with. CoreDNS would take up to two
/// minutes to notice a new Corefile by itself.
const ANNOTATION: &str = "kind-config/core-dns";

pub(super) struct CoreDns {
    policy: Policy,
    watch: PodWatch,
    has_restarted: bool,
}

pub(super) struct Found {
    corefile: String,
    deployment: Json,
}

pub(super) struct Edit {
    /// The new Corefile, unless only the pods are behind.
    corefile: Option<String>,
    hash: String,
}

impl CoreDns {
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            watch: PodWatch::default(),
            has_restarted: false,
        }
    }

    /// Whether pods with the earlier settings may still answer. An earlier command may have left it so.
    fn is_rolling_out(&self, deployment: &Json) -> bool {
        let status = &deployment["status"];
        self.has_restarted || status["replicas"] != status["updatedReplicas"]
    }
}

impl Resource for CoreDns {
    /// It is `None` if the topology asks for nothing, and never did.
    type State = Option<Found>;
    type Action = Edit;

    fn step(&self) -> Step {
        Step::titled("services", "Configuring CoreDNS")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        if cluster.plan.provisioning.core_dns.is_empty() && !self.has_restarted {
            // The handle has these ConfigMaps already, so a topology with no `coreDNS` pays for no call.
            let was_edited = cluster
                .stored(NAME, "Corefile")?
                .is_some_and(|text| corefile::is_edited(&text));
            if !was_edited || !self.policy.is_whole_topology {
                return Ok(None);
            }
        }
        let config_map = cluster
            .kubectl
            .find(&config_maps(NAMESPACE), NAME)?
            .unwrap_or_default();
        let corefile = config_map["data"]["Corefile"]
            .as_str()
            .unwrap_or_default()
            .into();
        let deployment = cluster.kubectl.workload(&deployment())?.unwrap_or_default();
        if self.is_rolling_out(&deployment)
            && let Some(verdict) = self.watch.verdict(cluster, || pods(cluster))
        {
            return Err(error(vec![verdict], cluster).into());
        }
        Ok(Some(Found {
            corefile,
            deployment,
        }))
    }

    fn diff(&self, plan: &Plan, found: Self::State) -> Diff<Edit> {
        let Some(Found {
            corefile,
            deployment,
        }) = found
        else {
            return Diff::default();
        };
        let (mut diff, settings) = (Diff::comparing("CoreDNS"), &plan.provisioning.core_dns);
        let Some(wanted) = corefile::edited(&corefile, settings).filter(|_| !deployment.is_null())
        else {
            diff.refusal = Some(Error::Unusable {
                place: "`coreDNS`".into(),
                what: "the cluster has no CoreDNS with a block `.:53` in its Corefile; restore it, or remove this field".into(),
            });
            return diff;
        };
        let hash = fingerprint([corefile::edited(".:53 {", settings)
            .unwrap_or_default()
            .as_str()]);
        let task = if settings.is_empty() {
            "restore kubeadm's Corefile"
        } else {
            "configure CoreDNS"
        };
        let started_with =
            deployment["spec"]["template"]["metadata"]["annotations"][ANNOTATION].as_str();
        if wanted != corefile || !started_with.is_some_and(|value| value.starts_with(&hash)) {
            diff.add_task(task);
            diff.action = Some(Edit {
                corefile: Some(wanted).filter(|wanted| *wanted != corefile),
                hash,
            });
        } else if let Status::Pending(goal) = status::of(&deployment)
            && self.is_rolling_out(&deployment)
            && plan.spec.has_cni
        {
            // Without the default CNI, the pods cannot start until a step has installed one.
            diff.pending.push(format!("CoreDNS {goal}"));
            diff.add_task(task);
        }
        diff
    }

    fn apply(
        &mut self,
        edit: Edit,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        if let Some(corefile) = edit.corefile {
            cluster.kubectl.patch(
                "configmap",
                NAMESPACE,
                NAME,
                &json!({"data": {"Corefile": corefile}}),
            )?;
        }
        // The pods may have started from someone's edit since they got this hash, so each restart has a value of its own.
        let annotations = json!({ANNOTATION: format!("{}-{:x}", edit.hash, random())});
        let patch = json!({"spec": {"template": {"metadata": {"annotations": annotations}}}});
        cluster
            .kubectl
            .patch("deployment", NAMESPACE, NAME, &patch)?;
        self.has_restarted = true;
        Err(StepError::Pending(vec!["CoreDNS to restart".into()]))
    }

    fn explain(&self, failure: Error, cluster: &ClusterHandle<'_>) -> Error {
        match failure {
            Error::Timeout { nodes, timeout } => error(still_waiting(&nodes, timeout), cluster),
            other => other,
        }
    }
}

fn deployment() -> Workload {
    Workload {
        kind: "Deployment".into(),
        name: NAME.into(),
        namespace: NAMESPACE.into(),
    }
}

fn pods(cluster: &ClusterHandle<'_>) -> ClientResult<Vec<Pod>> {
    let mut pods = cluster.kubectl.pods(Some(NAMESPACE))?;
    pods.retain(|pod| pod.workload() == deployment());
    Ok(pods)
}

fn error(lines: Vec<String>, cluster: &ClusterHandle<'_>) -> Error {
    let report = describe_pods(pods(cluster).unwrap_or_default(), &cluster.kubectl);
    Error::of_step("`coreDNS`", "configure CoreDNS", &[lines, report].concat())
}
