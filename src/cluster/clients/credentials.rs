//! A running cluster's kubeconfig, read from a control plane.
//!
//! `kind get kubeconfig` does the same, with three calls to the engine for each node, one after another.

use std::net::{IpAddr, SocketAddr};

use serde_json::{Value as Json, json};

use super::containers::{API_PORT, Container, api_endpoint, working_control_plane};
use super::engine::Engine;
use crate::compile::plan::Plan;

const READ: &str = "cat /etc/kubernetes/admin.conf";
/// On a container with this label, Docker Desktop publishes the API server somewhere other than the engine says.
const DESKTOP_LABEL: &str = "desktop.docker.io/ports/6443/tcp";

impl Engine<'_> {
    /// Returns the kubeconfig that kind would. It is `None` if anything is out of the ordinary, which is left to kind.
    pub fn credentials(&self, plan: &Plan, containers: &[Container]) -> Option<String> {
        // A `kind` of the user's own may lead to another engine.
        if self.executor.system.env_var("KIND").is_some() {
            return None;
        }
        let server = published_address(api_endpoint(containers, &plan.name)?)?;
        let text = self
            .script(&working_control_plane(containers, &plan.name), READ, &[])
            .run()
            .ok()?;
        let admin: Json = serde_yaml::from_str(&text).ok()?;
        let mut cluster = admin["clusters"][0]["cluster"].as_object()?.clone();
        cluster.insert("server".into(), format!("https://{server}").into());
        let user = admin["users"][0]["user"].as_object()?;

        let name = &plan.context;
        let kubeconfig = json!({
            "apiVersion": "v1",
            "clusters": [{"cluster": cluster, "name": name}],
            "contexts": [{"context": {"cluster": name, "user": name}, "name": name}],
            "current-context": name,
            "kind": "Config",
            "users": [{"name": name, "user": user}],
        });
        serde_yaml::to_string(&kubeconfig).ok()
    }
}

fn published_address(container: &Container) -> Option<SocketAddr> {
    let mut ports = container.ports.iter();
    let port = ports.find(|port| port.container_port == API_PORT)?;
    let address: IpAddr = port.listen_address.as_ref()?.parse().ok()?;
    if address.is_unspecified() || container.labels.contains_key(DESKTOP_LABEL) {
        return None;
    }
    Some(SocketAddr::new(address, port.host_port.try_into().ok()?))
}
