//! Cuts a node off from others with an nftables table of its own. It keeps its address, and the host is not touched.

use std::fmt::Write;
use std::net::IpAddr;

use super::clients::containers::Container;
use super::clients::engine::Engine;
use super::clients::error::ClientResult;

/// Removes the table, if the node still has it.
pub(super) const HEAL: &str = "nft 'add table inet kind-config; delete table inet kind-config'";
/// Loads the rules `$1`. With `--check` as `$2`, it only asks the kernel whether it would take them.
const LOAD: &str = r#"printf '%s' "$1" | nft $2 --file -"#;
const HELP: &str = "a partition needs `nft` in the node image and nftables in the kernel; use another --mode, or a newer image";

/// The rules that drop all traffic with some containers.
pub(super) struct Partition(String);

impl Partition {
    pub fn from(others: &[&Container], engine: &Engine<'_>) -> ClientResult<Self> {
        let (mut addresses, mut mac_addresses) = (Vec::new(), Vec::new());
        for container in others {
            addresses.extend(container.addresses());
            if container.is_running {
                let endpoints = container.networks.values();
                mac_addresses.extend(endpoints.filter_map(|each| each.mac_address.clone()));
            } else {
                addresses.extend(engine.last_address(&container.name)?);
            }
        }
        Ok(Self(rules(&addresses, &mac_addresses)))
    }

    pub fn check(&self, node: &str, engine: &Engine<'_>) -> ClientResult {
        engine
            .script(node, LOAD, &[&self.0, "--check"])
            .help(HELP)
            .execute()
    }

    /// Adds the rules to any that the node has.
    pub fn apply(&self, node: &str, engine: &Engine<'_>) -> ClientResult {
        engine.script(node, LOAD, &[&self.0]).help(HELP).execute()
    }
}

/// A pod's packet has no node's address, so the rules also go by the next hop and by the sender's MAC address.
fn rules(addresses: &[IpAddr], mac_addresses: &[String]) -> String {
    let (mut incoming, mut outgoing) = (String::new(), String::new());
    for address in addresses {
        let family = if address.is_ipv4() { "ip" } else { "ip6" };
        let _ = writeln!(incoming, "{family} saddr {address} drop");
        let _ = writeln!(outgoing, "rt {family} nexthop {address} drop");
    }
    for address in mac_addresses {
        let _ = writeln!(incoming, "ether saddr {address} drop");
    }
    format!(
        "table inet kind-config {{
chain incoming {{
type filter hook prerouting priority -500
{incoming}}}
chain outgoing {{
type filter hook postrouting priority 500
{outgoing}}}
}}
"
    )
}
