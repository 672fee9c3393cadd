//! The network that a node gives its pods: kindnet's config and routes, kube-proxy's rules, and DNS.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value as Json, json};

use super::engine::Engine;
use super::error::ClientResult;

/// Asks the DNS server `$1` the question `$2`, and prints the start of the answer, the routes and kube-proxy's times.
///
/// A node has no DNS client. bash's own `printf` would split the question at a byte that looks like a line's end.
const PROBE: &str = r#"bash -c 'exec 3<>"/dev/udp/$0/53" && env printf "$1" >&3 && timeout 1 dd bs=512 count=1 <&3' "$1" "$2" 2>/dev/null |
  od -An -tu1 -N4 | sed 's/^/dns/'
if test -e /etc/cni/net.d/10-kindnet.conflist; then echo kindnet; { ip -4 route; ip -6 route; } 2>/dev/null | sed 's/^/route /'; fi
curl --disable --silent --noproxy '*' --max-time 1 http://127.0.0.1:10249/metrics | grep '^kubeproxy_sync_proxy_rules_last_'
true"#;

/// Adds each route, and leaves a job behind that writes the CNI config `$1` with the node's MTU. It does nothing unless
/// the image has the manifest and the plugins of kind's own kindnet, and it never replaces a config or a route.
///
/// The job first waits until the Service `$2` can be reached. A pod that started before kube-proxy would wait 30 s for
/// its first connection. The file is staged in its own folder, since containerd does not notice one that is moved in.
const START_KINDNET: &str = r#"manifest=/kind/manifests/default-cni.yaml folder=/etc/cni/net.d json=$1 service=$2
grep -q 'name: kindnet-cni$' $manifest && grep -q POD_SUBNET $manifest && ! grep -q initContainers $manifest || exit 0
for plugin in ptp host-local portmap; do test -x /opt/cni/bin/$plugin || exit 0; done
mkdir -p $folder && test -z "$(ls $folder | grep -v '^10-kindnet')" || exit 0
shift 2
for route; do echo "route add $route"; done | ip -force -batch - 2>/dev/null
for attempt in $(seq 60); do
  test -z "$(ls $folder)" || break
  if test -z "$service" || timeout 0.2 bash -c ': <"/dev/tcp/$0/443"' "$service"; then
    echo "$json" | sed "s/\"mtu\":0/\"mtu\":$(cat /sys/class/net/eth0/mtu)/" >$folder/.$$ && mv $folder/.$$ $folder/10-kindnet.conflist
  fi
  sleep 0.1
done </dev/null >/dev/null 2>&1 &"#;

const PROXY_QUEUED: &str = "kubeproxy_sync_proxy_rules_last_queued_timestamp_seconds";
const PROXY_SYNCED: &str = "kubeproxy_sync_proxy_rules_last_timestamp_seconds";

/// What a new pod on one node would find.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct PodNetwork {
    /// Whether the DNS Service has answered.
    pub has_dns: bool,
    /// The subnets that the node has routes to, if its CNI is kindnet.
    pub routes: Option<Vec<IpNet>>,
    /// Whether kube-proxy says that it has written its rules at least once.
    pub has_proxy_rules: bool,
    /// Whether kube-proxy knows of a change for which it has yet to write the rules.
    pub is_proxy_behind: bool,
}

/// A route to another node's pods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Route {
    pub subnet: IpNet,
    pub gateway: IpAddr,
}

impl Engine<'_> {
    /// Has a node look up `name` at the address of the DNS Service, as its pods would.
    pub fn probe_pod_network(
        &self,
        node: &str,
        server: IpAddr,
        name: &str,
    ) -> ClientResult<PodNetwork> {
        let output = self
            .script(node, PROBE, &[&server.to_string(), &dns_query(name)])
            .call()?;
        Ok(read_probe(&output))
    }

    /// Does now what kindnet does 10 s after it starts. It later finds the same file and routes.
    ///
    /// `api_service` is the address of the Service `kubernetes`, if the cluster has kube-proxy.
    pub fn start_kindnet(
        &self,
        node: &str,
        subnets: &[IpNet],
        routes: &[Route],
        api_service: Option<IpAddr>,
    ) -> ClientResult {
        let service = api_service
            .map(|address| address.to_string())
            .unwrap_or_default();
        self.script(
            node,
            START_KINDNET,
            &[&cni_config(subnets).to_string(), &service],
        )
        .args(
            routes
                .iter()
                .map(|route| format!("{} via {}", route.subnet, route.gateway)),
        )
        .execute()
    }
}

/// Builds a query for an A record, in the escapes of `printf`.
fn dns_query(name: &str) -> String {
    // An ID, the flag that asks for recursion, and one question.
    let mut bytes = vec![0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0];
    for label in name.split_terminator('.') {
        bytes.push(u8::try_from(label.len()).unwrap_or_default());
        bytes.extend(label.bytes());
    }
    bytes.extend([0, 0, 1, 0, 1]);
    let mut escaped = String::new();
    for byte in bytes {
        let _ = write!(escaped, "\\{byte:03o}");
    }
    escaped
}

fn read_probe(output: &str) -> PodNetwork {
    const NO_ERROR: u8 = 0;
    const NO_SUCH_NAME: u8 = 3;
    let mut network = PodNetwork::default();
    // Each IP family has its own times, which its label tells apart.
    let (mut queued, mut synced) = (BTreeMap::new(), BTreeMap::new());
    for line in output.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["dns", _, _, _, flags] => {
                let code = flags.parse().map(|flags: u8| flags & 0xf);
                network.has_dns = matches!(code, Ok(NO_ERROR | NO_SUCH_NAME));
            }
            ["kindnet"] => network.routes = Some(Vec::new()),
            ["route", subnet, ..] => {
                let routes = network.routes.get_or_insert_default();
                routes.extend(subnet.parse::<IpNet>());
            }
            [metric, seconds] => {
                let seconds: f64 = seconds.parse().unwrap_or_default();
                if let Some(family) = metric.strip_prefix(PROXY_QUEUED) {
                    queued.insert(family, seconds);
                } else if let Some(family) = metric.strip_prefix(PROXY_SYNCED) {
                    synced.insert(family, seconds);
                }
            }
            _ => {}
        }
    }
    // A family that the kernel lacks is never synced.
    for (family, time) in synced {
        network.has_proxy_rules |= time > 0.0;
        network.is_proxy_behind |=
            time > 0.0 && queued.get(family).is_some_and(|last| *last > time);
    }
    network
}

/// Returns the config that kindnet writes for a node's pod subnets, with an MTU of 0 for the node to fill in.
fn cni_config(subnets: &[IpNet]) -> Json {
    let (mut routes, mut ranges) = (Vec::new(), Vec::new());
    for subnet in subnets {
        let everywhere = match subnet {
            IpNet::V4(_) => "0.0.0.0/0",
            IpNet::V6(_) => "::/0",
        };
        routes.push(json!({"dst": everywhere}));
        ranges.push(json!([{"subnet": subnet.to_string()}]));
    }
    let ipam = json!({"type": "host-local", "dataDir": "/run/cni-ipam-state", "routes": routes, "ranges": ranges});
    json!({
        "cniVersion": "0.3.1",
        "name": "kindnet",
        "plugins": [
            {"type": "ptp", "ipMasq": false, "mtu": 0, "ipam": ipam},
            {"type": "portmap", "capabilities": {"portMappings": true}},
        ],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_without_a_server_error_counts() {
        for (output, has_dns) in [
            ("dns   0   1 133   0\n", true),
            ("dns   0   1 133 131\n", true),
            ("dns   0   1 129 130\n", false),
            ("", false),
        ] {
            assert_eq!(read_probe(output).has_dns, has_dns, "{output}");
        }
    }

    #[test]
    fn kube_proxy_is_behind_while_a_family_has_a_change_in_its_queue() {
        let is_behind = |ipv4: [&str; 2], ipv6: [&str; 2]| {
            let mut output = String::new();
            for (family, [queued, synced]) in [("IPv4", ipv4), ("IPv6", ipv6)] {
                writeln!(output, "{PROXY_QUEUED}{{ip_family=\"{family}\"}} {queued}").unwrap();
                writeln!(output, "{PROXY_SYNCED}{{ip_family=\"{family}\"}} {synced}").unwrap();
            }
            read_probe(&output).is_proxy_behind
        };
        assert!(!is_behind(["1.7e+09", "1.8e+09"], ["1.1e+09", "1.2e+09"]));
        assert!(is_behind(["1.7e+09", "1.8e+09"], ["1.3e+09", "1.2e+09"]));
        assert!(!is_behind(["1.7e+09", "1.8e+09"], ["1.3e+09", "0"]));
    }
}
