//! Subnets, and the size of each node's pod CIDR.

use ipnet::IpNet;

use super::parts;

/// The controller manager's flag for the size of a node's pod CIDR, in either IP family.
pub(crate) const ANY_MASK_FLAG: &str = "node-cidr-mask-size";

/// Parses a comma-separated list of subnets, and skips invalid ones.
pub(crate) fn parse_all(list: &str) -> Vec<IpNet> {
    parts(list)
        .filter_map(|subnet| subnet.parse().ok())
        .collect()
}

pub(crate) fn overlap(one: &IpNet, other: &IpNet) -> bool {
    one.contains(other) || other.contains(one)
}

/// Returns the mask size flag of one IP family, and its default.
pub(crate) fn mask_flag(is_ipv4: bool) -> (&'static str, u8) {
    if is_ipv4 {
        ("node-cidr-mask-size-ipv4", 24)
    } else {
        ("node-cidr-mask-size-ipv6", 64)
    }
}

/// Returns the prefix length of a node's pod CIDR, given the controller manager's flags.
pub(crate) fn node_mask<'a>(is_ipv4: bool, flag: impl Fn(&str) -> Option<&'a str>) -> u8 {
    let (name, default) = mask_flag(is_ipv4);
    flag(name)
        .or(flag(ANY_MASK_FLAG))
        .and_then(|mask| mask.parse().ok())
        .unwrap_or(default)
}
