//! Compares a running cluster with a plan, in all that can be seen of it.

use std::fmt;
use std::sync::atomic::AtomicBool;

use serde_json::Value as Json;

use super::kind::Kind;
use super::kubectl::Kubectl;
use super::live::LiveNode;
use super::matching::Matched;
use super::runner::Patience;
use super::session::{Session, Setback};
use super::{Progress, UpOptions, kubelet_config, runner};
use crate::base::common::IpFamily;
use crate::base::difference::Difference;
use crate::base::error::Error;
use crate::cluster::system::{Executor, Machine};
use crate::compile::plan::{Plan, PlannedNode};

/// What [`inspect`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inspection {
    /// How the cluster is not what the plan says.
    pub differences: Vec<Difference>,
    /// What was compared, such as "labels".
    pub compared: Vec<&'static str>,
    /// What is no difference and worth knowing, such as a node that is not Ready.
    pub notes: Vec<String>,
}

/// What the cluster that the plan names lacks of it. Set `interrupt` to stop early.
///
/// # Errors
///
/// [`Error::UnknownCluster`], [`Error::MissingProgram`] or [`Error::Program`] if it cannot be reached.
pub fn verify(plan: &Plan, interrupt: Option<&AtomicBool>) -> Result<Vec<Difference>, Error> {
    inspect(plan, interrupt).map(|inspection| inspection.differences)
}

/// The same as [`verify`], with what was compared and what could not be.
///
/// # Errors
///
/// As for [`verify`].
pub fn inspect(plan: &Plan, interrupt: Option<&AtomicBool>) -> Result<Inspection, Error> {
    inspect_on(Executor::new(&Machine, interrupt), plan)
}

pub(crate) fn inspect_on(executor: Executor<'_>, plan: &Plan) -> Result<Inspection, Error> {
    let (kind, kubectl) = (
        Kind {
            cluster: &plan.name,
            kubeconfig: None,
            executor,
        },
        Kubectl::new(plan, executor)?,
    );
    let patience = Patience {
        waiting: runner::BRIEFLY,
        failing: runner::BRIEFLY,
    };
    let nodes = patience.persist(executor, || {
        kubectl
            .fetch_credentials(kind)
            .and_then(|()| kubectl.nodes())
    })?;
    let matched = Matched::new(plan, &nodes);
    let pairs = matched.pairs.clone();
    let mut inspection = Inspection {
        differences: matched.differences(),
        compared: vec!["nodes", "labels", "taints"],
        notes: Vec::new(),
    };

    for (planned, live) in &pairs {
        if let (Some(stated), Ok(found)) = (
            planned.spec.kubernetes,
            live.status.node_info.kubelet_version.parse(),
        ) {
            inspection.compare(
                "the release",
                planned,
                "kubernetesVersion",
                stated.covers(found),
                &stated,
                &found,
            );
        }
        if !live.is_ready() {
            inspection
                .notes
                .push(format!("{} is not Ready", planned.name));
        }
    }
    if let Some((planned, found)) = pairs
        .iter()
        .find_map(|(planned, live)| Some((planned, ip_family(live)?)))
    {
        let stated = plan.spec.ip_family;
        inspection.compare(
            "the IP family",
            planned,
            "networking.ipFamily",
            stated == found,
            &stated.as_str(),
            &found.as_str(),
        );
    }
    let fleet = super::fleet::Fleet::new(plan, &nodes);
    let unready = fleet
        .kept
        .iter()
        .filter(|kept| !kept.live.is_ready())
        .map(|kept| kept.planned.name.as_str());
    inspection.notes.extend(
        Some(crate::base::diagnostic::listed(unready))
            .filter(|names| !names.is_empty())
            .map(|names| format!("not Ready: {names}")),
    );
    inspection.differences.extend(fleet.differences());
    if plan.simulator.is_some() {
        inspection.compared.push("simulated nodes");
    }
    inspection.compare_kubelets(plan, &pairs, &kubectl)?;
    if plan.nodes.iter().any(|node| !node.annotations.is_empty()) {
        inspection.compared.push("annotations");
    }
    if plan.nodes.iter().any(|node| !node.resources.is_empty()) {
        inspection.compared.push("resources");
    }
    if !plan.steps.is_empty() && pairs.len() == plan.nodes.len() {
        inspection.compared.push("the steps");
        inspection
            .differences
            .extend(steps_not_done(plan, executor)?);
    }
    Ok(inspection)
}

fn steps_not_done(plan: &Plan, executor: Executor<'_>) -> Result<Vec<Difference>, Error> {
    let mut differences = Vec::new();
    let mut collect = |progress: Progress<'_>| {
        if let Progress::Changed(change) = progress {
            differences.push(change.difference.clone());
        }
    };
    let options = UpOptions {
        timeout: runner::BRIEFLY,
        ..UpOptions::default()
    };
    let mut session = Session::new(executor, plan, &options, &mut collect)?;
    session.is_dry_run = true;
    runner::run(&crate::cluster::step_list::for_verify(plan), &mut session)?;
    let found = session.site.network.name.clone();
    drop(session);
    if let Some((stated, node)) = plan
        .provisioning
        .network
        .as_ref()
        .filter(|stated| stated.name != found)
        .zip(plan.nodes.first())
    {
        let (node, field) = (node.name.clone(), "engine.network.name".into());
        differences.push(Difference::Setting {
            node,
            field,
            expected: stated.name.clone(),
            found,
        });
    }
    Ok(differences)
}

impl Inspection {
    fn compare(
        &mut self,
        topic: &'static str,
        node: &PlannedNode,
        field: &str,
        is_same: bool,
        expected: &dyn fmt::Display,
        found: &dyn fmt::Display,
    ) {
        if !self.compared.contains(&topic) {
            self.compared.push(topic);
        }
        if !is_same {
            let (expected, found) = (expected.to_string(), found.to_string());
            self.differences.push(Difference::Setting {
                node: node.name.clone(),
                field: field.into(),
                expected,
                found,
            });
        }
    }

    fn compare_kubelets(
        &mut self,
        plan: &Plan,
        pairs: &[(&PlannedNode, &LiveNode)],
        kubectl: &Kubectl<'_>,
    ) -> Result<(), Error> {
        let stated = pairs
            .iter()
            .map(|(planned, _)| (*planned, kubelet_config::stated(plan, planned)));
        let stated: Vec<_> = stated
            .filter(|(_, settings)| !settings.is_empty())
            .collect();
        let answers = kubectl.executor.each(&stated, |(planned, _)| {
            kubectl.get::<Json>(&format!("/api/v1/nodes/{}/proxy/configz", planned.name))
        });
        for ((planned, settings), answer) in stated.iter().zip(answers) {
            let config = match answer {
                Ok(answer) if answer["kubeletconfig"].is_object() => {
                    answer["kubeletconfig"].clone()
                }
                Err(Setback::Fatal(error)) => return Err(error),
                _ => {
                    self.notes.push(format!(
                        "the kubelet of {} did not answer, so its settings were not compared",
                        planned.name
                    ));
                    continue;
                }
            };
            for setting in settings {
                let (is_same, found) = setting.compare(&config);
                self.compare(
                    "the kubelet's settings",
                    planned,
                    &setting.field,
                    is_same,
                    &setting.value,
                    &found,
                );
            }
        }
        Ok(())
    }
}

/// By the node's share of the pod subnet, or else by its own addresses.
fn ip_family(node: &LiveNode) -> Option<IpFamily> {
    let ranges = &node.spec.pod_cidrs;
    let addresses: Vec<&String> = if ranges.is_empty() {
        node.internal_addresses().collect()
    } else {
        ranges.iter().collect()
    };
    match (
        addresses.iter().any(|each| !each.contains(':')),
        addresses.iter().any(|each| each.contains(':')),
    ) {
        (true, true) => Some(IpFamily::Dual),
        (true, false) => Some(IpFamily::Ipv4),
        (false, true) => Some(IpFamily::Ipv6),
        (false, false) => None,
    }
}
