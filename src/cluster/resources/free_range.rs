//! The addresses of `${network.freeRange}`. A cluster keeps its range in a file of its first control plane, where the
//! other clusters on its network can see that it is taken.

use ipnet::IpNet;

use crate::base::common::IpFamily;
use crate::base::error::Error;
use crate::cluster::clients::error::ClientResult;
use crate::cluster::clients::free_range::AddressRange;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::locks;
use crate::cluster::reconcile::{Diff, Resource};
use crate::cluster::reporter::Reporter;
use crate::cluster::retry::StepResult;
use crate::cluster::runner::Step;
use crate::compile::plan::Plan;
use crate::kind::first_control_plane;
use crate::topology::placeholders;

const FILE: &str = "/kind/kind-config-free-range";
/// The start of the file's line, by which it is found in an archive.
const PREFIX: &str = "freeRange=";
const WRITE: &str = r#"echo "$2" >"$1.new" && mv "$1.new" "$1""#;

pub(super) struct FreeRange;

impl Resource for FreeRange {
    type State = Option<AddressRange>;
    type Action = ();
    const WRITES_OBJECTS: bool = false;

    fn step(&self) -> Step {
        Step::titled("attach", "Choosing free addresses")
    }

    fn observe(&self, cluster: &ClusterHandle<'_>) -> StepResult<Self::State> {
        Ok(kept_in(cluster.first_control_plane(), cluster)?)
    }

    fn diff(&self, _: &Plan, range: Self::State) -> Diff {
        let mut diff = Diff::default();
        if range.is_none() {
            diff.add_task("choose the addresses of ${network.freeRange}");
            diff.action = Some(());
        }
        diff
    }

    fn apply(&mut self, (): (), cluster: &ClusterHandle<'_>, _: &mut Reporter<'_>) -> StepResult {
        let _lock = locks::take_shared(cluster.executor)?;
        let line = format!("{PREFIX}{}", choose(cluster)?);
        Ok(cluster
            .engine
            .script(cluster.first_control_plane(), WRITE, &[FILE, &line])
            .execute()?)
    }
}

/// Fills in `${network.freeRange}`. A cluster that has no range yet gives the one that it would choose.
pub(super) fn fill(text: &str, cluster: &ClusterHandle<'_>) -> ClientResult<String> {
    if !placeholders::has_free_range(text) {
        return Ok(text.into());
    }
    let range = match kept_in(cluster.first_control_plane(), cluster)? {
        Some(range) => range,
        None => choose(cluster)?,
    };
    Ok(placeholders::with_free_range(text, &range.to_string()))
}

/// Reads a node's file with `cp`, which also works if the node is stopped.
fn kept_in(container: &str, cluster: &ClusterHandle<'_>) -> ClientResult<Option<AddressRange>> {
    let text = cluster.engine.copy_out(container, FILE)?;
    let line = text
        .split_once(PREFIX)
        .and_then(|(_, rest)| rest.lines().next());
    Ok(line.and_then(AddressRange::parse))
}

fn choose(cluster: &ClusterHandle<'_>) -> ClientResult<AddressRange> {
    let network = &cluster.network()?.network;
    let mut taken = Vec::new();
    for container in cluster.engine.containers(None)? {
        let Some(endpoint) = container.networks.get(&network.name) else {
            continue;
        };
        taken.extend(
            [endpoint.ipv4, endpoint.ipv6]
                .into_iter()
                .flatten()
                .map(AddressRange::single),
        );
        if container
            .cluster()
            .is_some_and(|name| container.name == first_control_plane(name))
        {
            taken.extend(kept_in(&container.name, cluster)?);
        }
    }
    let wants_ipv6 = cluster.plan.spec.ip_family == IpFamily::Ipv6;
    for subnet in network
        .subnets
        .iter()
        .filter_map(|subnet| subnet.parse::<IpNet>().ok())
    {
        if subnet.addr().is_ipv6() == wants_ipv6
            && let Some(range) = AddressRange::free_in(subnet, &taken)
        {
            return Ok(range);
        }
    }
    Err(Error::NoRoom(format!(
        "the network {} has no free range of addresses left; delete a cluster on it, or give `engine.network` a larger subnet",
        network.name
    )).into())
}
