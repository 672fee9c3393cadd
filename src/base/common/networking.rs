use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PortMapping, Protocol};
use crate::base::diagnostic::Traced;

/// The cluster's networks: kind's fields, and `dnsDomain`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Networking {
    /// The IP family of pods and services. Default: ipv4.
    pub ip_family: Option<Traced<IpFamily>>,
    /// The host's address for the API server. Default: the loopback address.
    pub api_server_address: Option<Traced<String>>,
    /// The host's port for the API server. Default: any free port.
    #[schemars(range(min = -1, max = 65535))]
    pub api_server_port: Option<Traced<i32>>,
    /// The CIDR of pods; for dual stack, two with a comma between.
    pub pod_subnet: Option<Traced<String>>,
    /// The CIDR of services; for dual stack, two with a comma between.
    pub service_subnet: Option<Traced<String>>,
    /// Leaves out kindnet. Nodes are not Ready until you install a CNI plugin.
    #[serde(rename = "disableDefaultCNI")]
    pub disable_default_cni: Option<bool>,
    /// How kube-proxy works; `none` leaves it out. Default: iptables.
    pub kube_proxy_mode: Option<Traced<ProxyMode>>,
    /// The nodes' DNS search domains. Default: the host's. An empty list gives none.
    pub dns_search: Option<Vec<String>>,
    /// The DNS domain of services. Default: cluster.local.
    #[serde(skip_serializing)]
    pub dns_domain: Option<Traced<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum IpFamily {
    #[default]
    Ipv4,
    Ipv6,
    Dual,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ProxyMode {
    #[default]
    Iptables,
    Ipvs,
    Nftables,
    None,
}

impl IpFamily {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ipv4 => "ipv4",
            Self::Ipv6 => "ipv6",
            Self::Dual => "dual",
        }
    }
}

impl Networking {
    pub fn family(&self) -> IpFamily {
        self.ip_family.unwrap_or_default().value
    }

    pub fn has_kube_proxy(&self) -> bool {
        self.kube_proxy_mode.unwrap_or_default().value != ProxyMode::None
    }

    pub fn uses_nftables(&self) -> bool {
        self.kube_proxy_mode.unwrap_or_default().value == ProxyMode::Nftables
    }

    pub fn has_default_cni(&self) -> bool {
        self.disable_default_cni != Some(true)
    }

    /// Returns the API server's port mapping, if its port is set.
    pub fn api_mapping(&self) -> Option<Traced<PortMapping>> {
        let listen_address = Some(self.api_address().into());
        Some(self.api_server_port?.convert(|host_port| PortMapping {
            container_port: 6443,
            host_port,
            listen_address,
            protocol: Protocol::Tcp,
        }))
    }

    pub fn api_address(&self) -> &str {
        let default = if self.family() == IpFamily::Ipv6 {
            "::1"
        } else {
            "127.0.0.1"
        };
        self.api_server_address
            .as_ref()
            .map_or(default, |address| address)
    }

    /// Where a port with no `listenAddress` listens.
    pub fn wildcard_address(&self) -> &'static str {
        if self.family() == IpFamily::Ipv6 {
            "::"
        } else {
            "0.0.0.0"
        }
    }

    pub fn pods(&self) -> Traced<String> {
        self.subnet(
            self.pod_subnet.as_ref(),
            "10.244.0.0/16",
            "fd00:10:244::/56",
        )
    }

    pub fn services(&self) -> Traced<String> {
        self.subnet(
            self.service_subnet.as_ref(),
            "10.96.0.0/16",
            "fd00:10:96::/112",
        )
    }

    fn subnet(
        &self,
        configured: Option<&Traced<String>>,
        ipv4: &str,
        ipv6: &str,
    ) -> Traced<String> {
        configured.cloned().unwrap_or_else(|| Traced {
            value: match self.family() {
                IpFamily::Ipv4 => ipv4.into(),
                IpFamily::Ipv6 => ipv6.into(),
                IpFamily::Dual => format!("{ipv4},{ipv6}"),
            },
            ..Traced::default()
        })
    }

    /// Returns the fields that are set and that kind knows, in order.
    pub fn stated(&self) -> serde_json::Map<String, serde_json::Value> {
        let mut fields = match serde_json::to_value(self) {
            Ok(serde_json::Value::Object(fields)) => fields,
            _ => serde_json::Map::new(),
        };
        fields.retain(|_, value| !value.is_null());
        fields
    }
}
