//! Writes what kind, kubeadm and containerd read.

mod config;
mod node_patch;
mod template;

use serde::Serialize;

pub use self::node_patch::NodePatch;
use self::template::Syntax;
pub(crate) use self::{config::config, node_patch::node_patches};
use crate::{
    diagnostic::Finding,
    k8s::{Document, KubeadmApi},
    yaml::{
        Node, {self},
    },
};

/// A merge patch. With no `api` it names no version, and so kind applies it to any.
pub(crate) fn patch(document: Document, api: Option<KubeadmApi>, body: &Node) -> String {
    let api_version = api.map(|api| format!("apiVersion: {}\n", document.api_version(api)));
    let fields = if body.is_empty_map() { String::new() } else { yaml::write(body) };
    format!("{}kind: {}\n{fields}", api_version.unwrap_or_default(), document.kind())
}

#[derive(Serialize)]
pub(crate) struct RegistryEndpoint {
    pub url: String,
    pub is_api_root: bool,
}

pub(crate) fn hosts_toml(
    endpoints: &[RegistryEndpoint],
    ca: Option<&str>,
    skip_verify: bool,
) -> Result<String, Box<Finding>> {
    let context = serde_json::json!({"endpoints": endpoints, "ca": ca, "skip_verify": skip_verify});
    template::render(include_str!("../../templates/hosts.toml.j2"), Syntax::Toml, context)
}
