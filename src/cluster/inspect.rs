//! Compares a running cluster with a plan, in all that can be seen of it.

use std::{fmt, sync::atomic::AtomicBool};

use serde_json::Value as Json;

use super::{
    kind::Kind, kubectl::Kubectl, kubelet_config, live::LiveNode, matching::Matched, parallel, runner,
    runner::Patience, session::Setback,
};
use crate::{
    difference::Difference,
    error::Error,
    plan::{Plan, PlannedNode},
    terms::IpFamily,
};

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
    let (kind, kubectl) = (Kind { cluster: &plan.name, kubeconfig: None, interrupt }, Kubectl::new(interrupt)?);
    let patience = Patience { waiting: runner::BRIEFLY, failing: runner::BRIEFLY };
    let nodes = patience.persist(interrupt, || kubectl.fetch_credentials(kind).and_then(|()| kubectl.nodes()))?;
    let matched = Matched::new(plan, &nodes);
    let pairs = matched.pairs.clone();
    let mut inspection = Inspection {
        differences: matched.differences(),
        compared: vec!["nodes", "labels", "taints"],
        notes: Vec::new(),
    };

    for (planned, live) in &pairs {
        if let (Some(stated), Ok(found)) = (planned.stated.kubernetes, live.status.node_info.kubelet_version.parse()) {
            inspection.compare("the release", planned, "kubernetesVersion", stated.covers(found), &stated, &found);
        }
        if !live.is_ready() {
            inspection.notes.push(format!("{} is not Ready", planned.name));
        }
    }
    if let Some((planned, found)) = pairs.iter().find_map(|(planned, live)| Some((planned, ip_family(live)?))) {
        let stated = plan.stated.ip_family;
        inspection.compare(
            "the IP family",
            planned,
            "networking.ipFamily",
            stated == found,
            &stated.as_str(),
            &found.as_str(),
        );
    }
    inspection.compare_kubelets(plan, &pairs, &kubectl)?;
    Ok(inspection)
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
        let stated = pairs.iter().map(|(planned, _)| (*planned, kubelet_config::stated(plan, planned)));
        let stated: Vec<_> = stated.filter(|(_, settings)| !settings.is_empty()).collect();
        let answers = parallel::each(&stated, |(planned, _)| {
            kubectl.get::<Json>(&format!("/api/v1/nodes/{}/proxy/configz", planned.name))
        });
        for ((planned, settings), answer) in stated.iter().zip(answers) {
            let config = match answer {
                Ok(answer) if answer["kubeletconfig"].is_object() => answer["kubeletconfig"].clone(),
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
                self.compare("the kubelet's settings", planned, &setting.field, is_same, &setting.value, &found);
            }
        }
        Ok(())
    }
}

/// By the node's share of the pod subnet, or else by its own addresses.
fn ip_family(node: &LiveNode) -> Option<IpFamily> {
    let ranges = &node.spec.pod_cidrs;
    let addresses: Vec<&String> =
        if ranges.is_empty() { node.internal_addresses().collect() } else { ranges.iter().collect() };
    match (addresses.iter().any(|each| !each.contains(':')), addresses.iter().any(|each| each.contains(':'))) {
        (true, true) => Some(IpFamily::Dual),
        (true, false) => Some(IpFamily::Ipv4),
        (false, true) => Some(IpFamily::Ipv6),
        (false, false) => None,
    }
}
