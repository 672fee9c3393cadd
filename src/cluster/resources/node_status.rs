//! What each Node shows of its release and its IP family.

use std::sync::Arc;

use super::matching::Matched;
use crate::base::common::IpFamily;
use crate::base::difference::Difference;
use crate::cluster::clients::node::LiveNode;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::{Plan, PlannedNode};

pub(super) struct NodeStatus;

impl Resource for NodeStatus {
    type State = Arc<Vec<LiveNode>>;
    type Action = ();

    fn step(&self) -> Step {
        Step::silent("compare")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        Ok(cluster.nodes()?)
    }

    fn diff(&self, plan: &Plan, nodes: Self::State) -> Diff {
        let mut diff = Diff::default();
        let pairs = Matched::new(plan, &nodes).pairs;
        for (planned, live) in &pairs {
            compare_release(planned, live, &mut diff);
            if !live.is_ready() {
                diff.notes.push(format!("{} is not Ready", planned.name));
            }
        }
        if let Some((planned, live)) = pairs.first() {
            compare_ip_family(plan.spec.ip_family, planned, live, &mut diff);
        }
        diff
    }
}

fn compare_release(planned: &PlannedNode, live: &LiveNode, diff: &mut Diff) {
    let found = live.status.node_info.kubelet_version.parse();
    let (Some(wanted), Ok(found)) = (planned.spec.kubernetes, found) else {
        return;
    };
    diff.compared.push("the release");
    if !wanted.covers(found) {
        diff.add_conflict(Difference::setting(
            &planned.name,
            "kubernetesVersion",
            wanted,
            found,
        ));
    }
}

fn compare_ip_family(wanted: IpFamily, planned: &PlannedNode, live: &LiveNode, diff: &mut Diff) {
    let Some(found) = ip_family(live) else {
        return;
    };
    diff.compared.push("the IP family");
    if wanted != found {
        diff.add_conflict(Difference::setting(
            &planned.name,
            "networking.ipFamily",
            wanted.as_str(),
            found.as_str(),
        ));
    }
}

/// Tells the IP family by the node's share of the pod subnet, or else by its own addresses.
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
