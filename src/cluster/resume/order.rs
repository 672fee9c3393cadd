//! The order in which containers must start to get their old addresses. It is pure.
//!
//! Docker refuses `--ip` on kind's network, and hands out the lowest free address. So the containers start from the
//! lowest address up, and something else must first take each free address between them.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

/// An address above this many free ones was not handed out in order, so filling them would not help.
const MOST_GAPS: usize = 100;

#[derive(Debug, PartialEq)]
pub(super) enum Start<'a> {
    /// A container, with the address that it is to get.
    Container(&'a str, Option<IpAddr>),
    /// So many containers that only take addresses.
    Placeholders(usize),
}

/// Orders containers, each with its old address if that is free. `taken` are the addresses in use.
pub(super) fn of<'a>(
    containers: &[(&'a str, Option<IpAddr>)],
    subnets: &[IpNet],
    mut taken: BTreeSet<IpAddr>,
) -> Vec<Start<'a>> {
    let (mut with_address, mut others) = (Vec::new(), Vec::new());
    for &(name, address) in containers {
        match address {
            Some(address) => with_address.push((address, name)),
            None => others.push(name),
        }
    }
    with_address.sort_unstable();

    let mut order = Vec::new();
    for (address, name) in with_address {
        let gaps = free_below(address, subnets, &taken);
        let fillers = gaps.len().min(others.len());
        order.extend(
            others
                .drain(..fillers)
                .map(|name| Start::Container(name, None)),
        );
        if gaps.len() > fillers {
            order.push(Start::Placeholders(gaps.len() - fillers));
        }
        order.push(Start::Container(name, Some(address)));
        taken.extend(gaps);
        taken.insert(address);
    }
    order.extend(others.into_iter().map(|name| Start::Container(name, None)));
    order
}

fn free_below(address: IpAddr, subnets: &[IpNet], taken: &BTreeSet<IpAddr>) -> Vec<IpAddr> {
    let Some(subnet) = subnets.iter().find(|subnet| subnet.contains(&address)) else {
        return Vec::new();
    };
    // The first is the gateway's.
    let hosts = subnet
        .hosts()
        .filter(|host| *host != subnet.network())
        .skip(1);
    let free = hosts
        .take_while(|host| *host < address)
        .filter(|host| !taken.contains(host));
    let gaps: Vec<IpAddr> = free.take(MOST_GAPS + 1).collect();
    if gaps.len() > MOST_GAPS {
        Vec::new()
    } else {
        gaps
    }
}

#[test]
fn free_addresses_below_an_old_one_are_filled_first() {
    for (subnet, prefix) in [("172.18.0.0/16", "172.18.0."), ("fc00::/64", "fc00::")] {
        let at = |number: u8| format!("{prefix}{number}").parse::<IpAddr>().ok();
        let containers = [("b", at(9)), ("balancer", None), ("a", at(5))];
        assert_eq!(
            of(
                &containers,
                &[subnet.parse().unwrap()],
                at(3).into_iter().collect()
            ),
            [
                Start::Container("balancer", None),
                Start::Placeholders(1),
                Start::Container("a", at(5)),
                Start::Placeholders(3),
                Start::Container("b", at(9)),
            ]
        );
    }
}
