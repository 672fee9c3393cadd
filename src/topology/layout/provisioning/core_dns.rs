//! Reads `coreDNS`. Only checked names and addresses reach the Corefile, and `extra` cannot leave its block.

use std::net::{IpAddr, SocketAddr};

use super::CoreDns;
use super::reader::ProvisioningReader;
use crate::base::diagnostic::{Code, Finding, Traced, did_you_mean, quoted};
use crate::base::k8s::is_dns_subdomain;
use crate::topology::provisioning::{CoreDnsFields, items_of};

/// The `forward` plugin takes no more.
const MOST_UPSTREAMS: usize = 15;
/// kubeadm's Corefile has these, and a second one would keep CoreDNS from starting or would have no effect.
const IN_EVERY_COREFILE: [&str; 7] = [
    "cache",
    "errors",
    "health",
    "kubernetes",
    "loop",
    "prometheus",
    "ready",
];
/// The other plugins that CoreDNS 1.13 is built with.
const OTHER_PLUGINS: &str = "acl any auto autopath azure bind bufsize cancel chaos clouddns debug dns64 dnssec dnstap erratic \
    etcd file forward geoip grpc header hosts import k8s_external loadbalance local log metadata minimal multisocket nomad \
    nsid on pprof quic reload rewrite root route53 secondary sign template timeouts tls trace transfer tsig view whoami";

impl ProvisioningReader<'_> {
    pub fn core_dns(&mut self, fields: &CoreDnsFields) -> CoreDns {
        let mut dns = CoreDns::default();
        for server in fields.forward.as_ref().map(items_of).unwrap_or_default() {
            if dns.forward.len() == MOST_UPSTREAMS {
                let message = format!("CoreDNS forwards to at most {MOST_UPSTREAMS} servers");
                self.refuse::<()>(server.origin, &message, "remove the rest");
                break;
            }
            dns.forward.extend(self.upstream(&server));
        }
        for (name, addresses) in &fields.hosts {
            let lower_case = name.trim_end_matches('.').to_lowercase();
            if !is_dns_subdomain(&lower_case.replace('_', "x")) {
                let message = format!("{} is not a host name", quoted(name));
                self.refuse::<()>(
                    name.origin,
                    &message,
                    "write it like `db.test`; a wildcard needs a `template` in `extra`",
                );
            }
            for address in addresses.as_ref().map(items_of).unwrap_or_default() {
                if let Ok(parsed) = address.parse() {
                    dns.hosts.push((lower_case.clone(), parsed));
                } else {
                    let message = format!("{} is not an IP address", quoted(&address));
                    self.refuse::<()>(
                        address.origin,
                        &message,
                        "write it like `10.0.0.5`; for an alias, put `rewrite name A B` in `extra`",
                    );
                }
            }
        }
        if let Some(extra) = &fields.extra {
            self.check_extra(extra, !dns.hosts.is_empty());
            dns.extra = extra.lines().map(|line| line.trim_end().into()).collect();
        }
        dns
    }

    fn upstream(&mut self, server: &Traced<String>) -> Option<String> {
        let bare = server
            .strip_prefix("tls://")
            .or(server.strip_prefix("dns://"))
            .unwrap_or(server);
        let with_default_port = bare
            .parse()
            .map(|address: IpAddr| SocketAddr::new(address, 53));
        let Ok(address) = with_default_port.or(bare.parse()) else {
            let message = format!("{} is not the address of a DNS server", quoted(server));
            return self.refuse(
                server.origin,
                &message,
                "write it like `1.1.1.1` or `10.0.0.2:5353`; CoreDNS takes no host name here",
            );
        };
        if address.port() == 53 && (address.ip().is_loopback() || address.ip().is_unspecified()) {
            return self.refuse(
                server.origin,
                "in its pod this address is CoreDNS itself, which would stop at the loop",
                "name a server that the nodes can reach",
            );
        }
        Some(server.value.clone())
    }

    fn check_extra(&mut self, extra: &Traced<String>, has_hosts: bool) -> Option<()> {
        let mut depth = 0_usize;
        for line in extra.lines() {
            let Some(words) = words(line) else {
                return self.refuse(
                    extra.origin,
                    "a line of `extra` has a quote with no end",
                    "close the quote on its line",
                );
            };
            if let Some(plugin) = words.first().filter(|_| depth == 0)
                && *plugin != "}"
            {
                self.check_plugin(plugin, extra, has_hosts)?;
            }
            for word in words {
                if word == "}" && depth == 0 {
                    return self.refuse(
                        extra.origin,
                        "`extra` closes a block that it did not open",
                        "remove that `}`",
                    );
                }
                depth = depth + usize::from(word == "{") - usize::from(word == "}");
            }
        }
        if depth > 0 {
            return self.refuse(
                extra.origin,
                "`extra` opens a block that it does not close",
                "add a `}`, with a space or a line break before it",
            );
        }
        Some(())
    }

    fn check_plugin(
        &mut self,
        plugin: &str,
        extra: &Traced<String>,
        has_hosts: bool,
    ) -> Option<()> {
        if IN_EVERY_COREFILE.contains(&plugin) || (plugin == "hosts" && has_hosts) {
            let message = format!("the Corefile already has the plugin {}", quoted(plugin));
            return self.refuse(extra.origin, &message, "remove it from `extra`; to replace the whole Corefile, apply the ConfigMap in a step");
        }
        if OTHER_PLUGINS
            .split_whitespace()
            .any(|known| known == plugin)
        {
            return Some(());
        }
        let message = format!("CoreDNS has no plugin {}", quoted(plugin));
        if plugin.contains(['.', ':']) {
            return self.refuse(extra.origin, &message, "`extra` goes inside the main server block; for one domain, write `forward example.org 10.0.0.2`");
        }
        if let Some(help) = did_you_mean(plugin, OTHER_PLUGINS.split_whitespace()) {
            return self.refuse(extra.origin, &message, &help);
        }
        // A later release, or the user's own build, may have it.
        let finding = Finding::warning(
            Code::InvalidValue,
            extra.origin,
            format!("{message}, as far as kind-config knows"),
        );
        self.findings
            .push(finding.help("correct it, or allow this code if your CoreDNS has that plugin"));
        Some(())
    }
}

/// Splits a line of a Corefile into words, up to any comment. Returns `None` if a quote is left open.
fn words(line: &str) -> Option<Vec<&str>> {
    let (mut words, mut rest) = (Vec::new(), line.trim_start());
    while !rest.is_empty() && !rest.starts_with('#') {
        let end = if rest.starts_with('"') {
            let mut quotes = rest.match_indices('"').skip(1);
            quotes.find(|(at, _)| !rest[..*at].ends_with('\\'))?.0 + 1
        } else {
            rest.find(|character: char| character.is_whitespace() || character == '#')
                .unwrap_or(rest.len())
        };
        words.push(&rest[..end]);
        rest = rest[end..].trim_start();
    }
    Some(words)
}
