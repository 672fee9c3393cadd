//! Each new Node's share of the pod subnets. To leave it to the controller manager costs a second write.

use std::collections::HashSet;

use ipnet::IpNet;

use super::manager_flags::ManagerFlags;
use crate::base::error::Error;
use crate::base::k8s::subnet;
use crate::cluster::clients::node::LiveNode;

/// kubeadm allows no more shares than this.
const MOST_SHARES: usize = 1 << 16;

/// Returns, for each subnet, `count` shares that no Node has. They are the last ones, since the controller manager
/// starts from the first.
pub(super) fn free(
    count: usize,
    flags: &ManagerFlags,
    nodes: &[&LiveNode],
) -> Result<Vec<Vec<IpNet>>, Error> {
    if flags.get("allocate-node-cidrs") != Some("true") {
        return Ok(Vec::new());
    }
    let subnets = |flag| subnet::parse_all(flags.get(flag).unwrap_or_default());
    let used: HashSet<IpNet> = nodes
        .iter()
        .flat_map(|node| &node.spec.pod_cidrs)
        .filter_map(|share| share.parse().ok())
        .collect();
    let services = subnets("service-cluster-ip-range");
    let is_free = |share: &IpNet| {
        !used.contains(share) && !services.iter().any(|other| subnet::overlap(share, other))
    };
    let waiting = nodes
        .iter()
        .filter(|node| node.spec.pod_cidrs.is_empty())
        .count();
    let mut all = Vec::new();
    for subnet in subnets("cluster-cidr") {
        let mask = subnet::node_mask(subnet.addr().is_ipv4(), |name| flags.get(name));
        let mut shares: Vec<IpNet> = subnet
            .subnets(mask)
            .into_iter()
            .flatten()
            .take(MOST_SHARES)
            .filter(is_free)
            .collect();
        let room = shares.len().saturating_sub(waiting);
        if room < count {
            return Err(Error::NoRoom(format!(
                "the cluster's pod subnet {subnet} has room for {room} more nodes, and not {count}; make the cluster again with `kind-config up --recreate`"
            )));
        }
        all.push(shares.split_off(shares.len() - count));
    }
    Ok(all)
}
