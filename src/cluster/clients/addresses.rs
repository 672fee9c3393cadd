//! The addresses that nodes once had, and the ways to give one back.

use std::net::IpAddr;

use x509_cert::Certificate;
use x509_cert::der::DecodePem;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

use super::documents::yaml_objects;
use super::engine::Engine;
use super::error::ClientResult;
use crate::cluster::system::random;
use crate::compile::plan::flatten;

pub(crate) const KUBEADM_CONFIG: &str = "/kind/kubeadm.conf";
const ETCD_CERTIFICATE: &str = "/etc/kubernetes/pki/etcd/peer.crt";
/// A placeholder ends by itself after this long, in case we are killed.
const PLACEHOLDER_SECONDS: &str = "120";

impl Engine<'_> {
    /// Reads the address with which a node last ran. The engine forgets a stopped container's.
    pub fn last_address(&self, node: &str) -> ClientResult<Option<IpAddr>> {
        for document in yaml_objects(&self.copy_out(node, KUBEADM_CONFIG)?) {
            let arguments = flatten(&document["nodeRegistration"]["kubeletExtraArgs"]);
            if let Some(addresses) = arguments.get("node-ip") {
                return Ok(addresses.split(',').find_map(|text| text.parse().ok()));
            }
        }
        Ok(None)
    }

    /// Reads the address by which the other members of etcd know a control plane. A node that starts with another
    /// address rewrites its config files, so only its certificate can tell.
    pub fn etcd_address(&self, node: &str) -> ClientResult<Option<IpAddr>> {
        Ok(certified_address(&self.copy_out(node, ETCD_CERTIFICATE)?))
    }

    /// Starts a container that only takes the lowest free address of a network, and returns its name.
    pub fn start_placeholder(&self, network: &str, image: &str) -> ClientResult<String> {
        let name = format!("kind-config-placeholder-{:016x}", random());
        self.command(&["run"])
            .args(["--detach", "--rm"])
            .flag("name", &name)
            .flag("network", network)
            .flag("entrypoint", "sleep")
            .args([image, PLACEHOLDER_SECONDS])
            .execute()?;
        Ok(name)
    }

    /// Tells podman which address a stopped container is to start with, or that any will do.
    pub fn set_address(&self, node: &str, network: &str, address: Option<IpAddr>) -> ClientResult {
        // It is not connected if an earlier command was killed here.
        let _ = self.disconnect(network, node);
        let mut connect = self.command(&["network", "connect"]);
        if let Some(address) = address {
            let flag = if address.is_ipv4() { "ip" } else { "ip6" };
            connect = connect.flag(flag, address.to_string());
        }
        connect.args([network, node]).execute()
    }
}

fn certified_address(pem: &str) -> Option<IpAddr> {
    let certificate = Certificate::from_pem(pem).ok()?;
    let (_, SubjectAltName(names)) = certificate.tbs_certificate().get_extension().ok()??;
    for name in names {
        let GeneralName::IpAddress(octets) = name else {
            continue;
        };
        let address = match <[u8; 4]>::try_from(octets.as_bytes()) {
            Ok(octets) => IpAddr::from(octets),
            Err(_) => IpAddr::from(<[u8; 16]>::try_from(octets.as_bytes()).ok()?),
        };
        if !address.is_loopback() {
            return Some(address);
        }
    }
    None
}
