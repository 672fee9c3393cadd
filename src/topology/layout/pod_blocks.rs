//! Chooses the IPv4 pod subnet of a cluster with simulated nodes, which outgrow kind's /16.
//!
//! Each of `clusters` is compiled alone, so a choice must be safe whatever size the others have.

use std::net::Ipv4Addr;

use ipnet::IpNet;

use crate::base::k8s::subnet;
use crate::topology::Siblings;

/// The starts of /11 blocks that avoid kind's default subnets and Docker's. A cluster takes the
/// free one at its position.
const BLOCKS: [Ipv4Addr; 8] = [
    Ipv4Addr::new(10, 128, 0, 0),
    Ipv4Addr::new(10, 0, 0, 0),
    Ipv4Addr::new(100, 64, 0, 0),
    Ipv4Addr::new(10, 160, 0, 0),
    Ipv4Addr::new(10, 32, 0, 0),
    Ipv4Addr::new(100, 96, 0, 0),
    Ipv4Addr::new(10, 192, 0, 0),
    Ipv4Addr::new(10, 64, 0, 0),
];
/// The number of leading [`BLOCKS`] that also start such a /10.
const WIDE_BLOCKS: usize = 3;
/// A block has room for 8,192 nodes whatever the count, since `apply` can grow a pool but not the
/// subnet.
const NODE_BITS: u8 = 13;

/// The facts that decide a cluster's block of pod addresses.
pub(super) struct Blocks<'a> {
    pub siblings: &'a Siblings,
    pub services: &'a [IpNet],
    pub nodes: usize,
    /// The prefix length of each node's share.
    pub node_mask: u8,
}

impl Blocks<'_> {
    /// Returns the cluster's block, or `None` if `default` is to stay.
    pub fn choose(&self, default: IpNet) -> Option<IpNet> {
        let Siblings {
            position, count, ..
        } = *self.siblings;
        let prefix = self.node_mask.saturating_sub(NODE_BITS).max(11);
        let blocks = self.free(BLOCKS, prefix);
        let own = blocks.get(position).copied();
        if self.has_room(own.unwrap_or(default)) {
            return own;
        }

        let wide_prefix = self.node_mask.saturating_sub(NODE_BITS + 1).max(10);
        let wide_blocks = self.free(BLOCKS.into_iter().take(WIDE_BLOCKS), wide_prefix);
        for wide in wide_blocks {
            // Among several clusters, a block may only grow into a half that is no one else's.
            let covered: Vec<IpNet> = blocks
                .iter()
                .copied()
                .take(count)
                .filter(|block| wide.contains(block))
                .collect();
            if count <= 1 || own.is_some_and(|own| covered == [own]) {
                return Some(wide);
            }
        }
        // The private ranges are used up. Linux routes the reserved 240.0.0.0/4 like any other.
        let reserved = (240..255).map(|first| Ipv4Addr::new(first, 0, 0, 0));
        self.free(reserved, wide_prefix).get(position).copied()
    }

    fn has_room(&self, block: IpNet) -> bool {
        match self.node_mask.checked_sub(block.prefix_len()) {
            Some(bits) => self.nodes <= 1 << bits.min(16),
            None => false,
        }
    }

    /// Returns the blocks at `starts` that overlap no subnet in use.
    fn free(&self, starts: impl IntoIterator<Item = Ipv4Addr>, prefix: u8) -> Vec<IpNet> {
        let is_free = |block: &IpNet| {
            let mut taken = self.services.iter().chain(&self.siblings.subnets);
            !taken.any(|other| subnet::overlap(block, other))
        };
        starts
            .into_iter()
            .filter_map(|start| IpNet::new(start.into(), prefix).ok())
            .filter(is_free)
            .collect()
    }
}
