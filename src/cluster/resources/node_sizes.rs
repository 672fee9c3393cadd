//! A real node's size. Only the running node knows its capacity, so its kubelet gets the rest as a
//! reservation and starts again. Extended resources are written to the Node, which may lose them when
//! its kubelet starts.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::matching::{self, Matched};
use super::running_nodes::{InNode, in_node};
use crate::base::collect::CollectMap;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::base::k8s::Quantity;
use crate::base::k8s::resource::{GIVEN, is_extended};
use crate::cluster::clients::node::LiveNode;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::{StepError, StepResult};
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};
use crate::kind::{Quantities, Shortfall};

/// Prints when the kubelet started, and then the flags that [`WRITE`] gave it.
pub(super) const READ: &str = r#"set -e
date -u -d "$(systemctl show kubelet --property=ExecMainStartTimestamp --value)" +%FT%TZ
file=/var/lib/kubelet/kubeadm-flags.env
first=$(head -n 1 $file) second=$(sed -n 2p $file)
second=${second#"${first%\"} "}
printf '%s\n' "${second%\"}""#;

/// Puts flags after kubeadm's, on a second line that overrides its own, and restarts the kubelet. The CPU manager
/// refuses a state that was made with other reservations.
const WRITE: &str = r#"set -e
file=/var/lib/kubelet/kubeadm-flags.env
first=$(head -n 1 $file)
{ printf '%s\n' "$first"; [ -z "$1" ] || printf '%s %s"\n' "${first%\"}" "$1"; } >$file.new
mv $file.new $file
rm -f /var/lib/kubelet/cpu_manager_state
systemctl restart kubelet"#;

pub(super) struct NodeSizes;

pub(super) struct Kubelet {
    started: String,
    flags: String,
}

pub(super) enum Resize {
    Restart { container: String, flags: String },
    PatchStatus { node: String, patch: Json },
}

impl Resource for NodeSizes {
    /// Each node that has a size or had one, with its kubelet.
    type State = Vec<(PlannedNode, LiveNode, InNode<Kubelet>)>;
    type Action = Vec<Resize>;

    fn step(&self) -> Step {
        Step::titled("resources", "Setting the sizes of nodes")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        let nodes = cluster.nodes()?;
        let sized = sized(cluster.plan, &nodes);
        let answers = cluster.executor.each(&sized, |(planned, _)| {
            cluster.engine.script(&planned.container, READ, &[]).call()
        });
        let mut state = Vec::new();
        for ((planned, live), answer) in sized.into_iter().zip(answers) {
            let kubelet = in_node(&planned.container, answer)?.map(|output| {
                let (started, flags) = output.split_once('\n').unwrap_or((&output, ""));
                Kubelet {
                    started: started.into(),
                    flags: flags.trim().into(),
                }
            });
            state.push((planned.clone(), live.clone(), kubelet));
        }
        Ok(state)
    }

    fn diff(&self, plan: &Plan, state: Self::State) -> Diff<Self::Action> {
        let mut diff = Diff::<Self::Action>::default();
        for (planned, live, kubelet) in state {
            diff.compared.push("resources");
            for difference in
                matching::of_resources(&planned.resources, &dropped(&planned, &live), &live)
            {
                diff.add(difference);
            }
            match (kubelet, flags(&planned, &live)) {
                (Err(difference), _) => diff.add_conflict(difference),
                (_, Err(error)) => diff.refusal = Some(error),
                (Ok(kubelet), Ok(flags)) if kubelet.flags != flags => {
                    let restart = Resize::Restart {
                        container: planned.container,
                        flags,
                    };
                    diff.action.get_or_insert_default().push(restart);
                }
                // Written before the kubelet has registered, extended resources could be lost.
                (Ok(kubelet), _) if !live.has_reported_since(&kubelet.started) => {
                    diff.pending.push(planned.name);
                }
                _ => diff_status(plan, &planned, &live, &mut diff),
            }
        }
        diff
    }

    fn apply(
        &mut self,
        resizes: Self::Action,
        cluster: &ClusterHandle<'_>,
        _: &mut Reporter<'_>,
    ) -> StepResult {
        let outcomes = cluster.executor.each(&resizes, |resize| match resize {
            Resize::Restart { container, flags } => {
                cluster.engine.script(container, WRITE, &[flags]).execute()
            }
            Resize::PatchStatus { node, patch } => cluster.kubectl.patch_status(&[node], patch),
        });
        for outcome in outcomes {
            outcome?;
        }
        Err(StepError::Pending(vec!["the resized nodes".into()]))
    }
}

fn sized<'a>(plan: &'a Plan, nodes: &'a [LiveNode]) -> Vec<(&'a PlannedNode, &'a LiveNode)> {
    let mut pairs = Matched::new(plan, nodes).pairs;
    pairs.retain(|(planned, live)| {
        !planned.resources.is_empty() || live.metadata.annotations.contains_key(GIVEN)
    });
    pairs
}

/// Compares the status of a Node whose kubelet has its flags and has registered.
fn diff_status(plan: &Plan, planned: &PlannedNode, live: &LiveNode, diff: &mut Diff<Vec<Resize>>) {
    let mut dropped = dropped(planned, live);
    dropped.retain(|name| is_extended(name));
    let mut needs_patch = live.metadata.annotations.get(GIVEN) != names(planned).as_ref();
    for difference in matching::of_resources(&planned.resources, &dropped, live) {
        if let Difference::Resource { name, found, .. } = difference {
            needs_patch |= is_extended(&name);
            let found = found.as_deref().unwrap_or("none");
            diff.pending
                .push(format!("the {name} of {} (now {found})", planned.name));
        }
    }
    if plan.spec.has_cni && !live.is_ready() {
        diff.pending.push(planned.name.clone());
    }
    if needs_patch {
        let wanted = planned
            .resources
            .keys()
            .map(String::as_str)
            .filter(|name| is_extended(name));
        let amounts: BTreeMap<&str, Option<&String>> = wanted
            .chain(dropped)
            .map(|name| (name, planned.resources.get(name)))
            .collect_map();
        let patch = json!({
            "metadata": {"annotations": {GIVEN: names(planned)}},
            "status": {"capacity": amounts, "allocatable": amounts},
        });
        diff.action
            .get_or_insert_default()
            .push(Resize::PatchStatus {
                node: planned.name.clone(),
                patch,
            });
    }
}

/// Returns the kubelet's flags that leave the node its size.
fn flags(planned: &PlannedNode, live: &LiveNode) -> Result<String, Error> {
    let parsed = |amounts: &BTreeMap<String, String>| -> Quantities {
        amounts
            .iter()
            .filter_map(|(name, text)| Some((name.clone(), Quantity::parse(text)?)))
            .collect_map()
    };
    match planned
        .spec
        .reservations
        .flags(&parsed(&planned.resources), &parsed(&live.status.capacity))
    {
        Ok(flags) => Ok(flags.join(" ")),
        Err(Shortfall { resource, most }) => Err(Error::NoRoom(format!(
            "{} can offer at most {most} of `{resource}`; set no more in `resources`, or make the pool `simulated: true`",
            planned.name
        ))),
    }
}

/// Returns the resources that the node was given, and that the topology no longer has.
fn dropped<'a>(planned: &PlannedNode, live: &'a LiveNode) -> Vec<&'a str> {
    let given = live
        .metadata
        .annotations
        .get(GIVEN)
        .into_iter()
        .flat_map(|names| names.split(','));
    given
        .filter(|name| !planned.resources.contains_key(*name))
        .collect()
}

/// Returns the value of the annotation that names the resources which we gave a node.
fn names(planned: &PlannedNode) -> Option<String> {
    let names: Vec<&str> = planned.resources.keys().map(String::as_str).collect();
    if names.is_empty() {
        None
    } else {
        Some(names.join(","))
    }
}
