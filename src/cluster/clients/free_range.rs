//! Ranges of addresses at the end of an engine's network, which load balancers may hand out. It is pure.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

const MOST_ADDRESSES: u128 = 50;
/// A range takes at most this share of its subnet, so that a /24 has room for a topology's ten clusters.
const SHARE: u128 = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct AddressRange {
    pub first: IpAddr,
    pub last: IpAddr,
}

impl AddressRange {
    pub fn single(address: IpAddr) -> Self {
        Self {
            first: address,
            last: address,
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (first, last) = text.trim().split_once('-')?;
        Some(Self {
            first: first.parse().ok()?,
            last: last.parse().ok()?,
        })
    }

    /// Returns the highest range in the upper half of a subnet that overlaps none of `taken`. Engines hand out
    /// addresses from the bottom.
    pub fn free_in(subnet: IpNet, taken: &[Self]) -> Option<Self> {
        let number = |address| match address {
            IpAddr::V4(address) => u128::from(address.to_bits()),
            IpAddr::V6(address) => address.to_bits(),
        };
        let address = |number: u128| match (subnet, u32::try_from(number)) {
            (IpNet::V4(_), Ok(bits)) => IpAddr::from(Ipv4Addr::from_bits(bits)),
            _ => Ipv6Addr::from_bits(number).into(),
        };
        let (bottom, top) = (number(subnet.network()), number(subnet.broadcast()));
        let size = ((top - bottom) / SHARE).clamp(1, MOST_ADDRESSES);
        let mut end = top;
        while end.checked_sub(size)? > bottom + (top - bottom) / 2 {
            let range = Self {
                first: address(end - size),
                last: address(end - 1),
            };
            if taken
                .iter()
                .all(|other| other.last < range.first || other.first > range.last)
            {
                return Some(range);
            }
            end -= size;
        }
        None
    }
}

impl fmt::Display for AddressRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.first, self.last)
    }
}

#[test]
fn ranges_come_from_the_top_and_avoid_what_is_taken() {
    let all = |subnet: &str, mut taken: Vec<AddressRange>| {
        let mut ranges = Vec::new();
        while ranges.len() < 20
            && let Some(range) = AddressRange::free_in(subnet.parse().unwrap(), &taken)
        {
            ranges.push(range.to_string());
            taken.push(range);
        }
        ranges
    };
    assert_eq!(
        all("172.18.0.0/16", vec![])[..2],
        [
            "172.18.255.205-172.18.255.254",
            "172.18.255.155-172.18.255.204"
        ]
    );
    assert_eq!(
        all("fc00::/64", vec![])[0],
        "fc00::ffff:ffff:ffff:ffcd-fc00::ffff:ffff:ffff:fffe"
    );
    let small = all(
        "10.89.0.0/24",
        vec![AddressRange::single("10.89.0.250".parse().unwrap())],
    );
    assert_eq!(
        (small.len(), small[0].as_str(), small[10].as_str()),
        (11, "10.89.0.235-10.89.0.244", "10.89.0.135-10.89.0.144")
    );
    assert!(all("10.0.0.0/31", vec![]).is_empty());
}
