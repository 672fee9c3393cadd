//! The `JoinConfiguration` that kind would write for a worker, for one that joins a running cluster.

use serde_json::Value as Json;

use super::{EffectiveConfig, EffectiveNode, Release, defaults};
use crate::base::diagnostic::Origin;
use crate::base::k8s::{Component, Document, Version};
use crate::base::yaml::Value;
use crate::kubeadm::arguments;

/// A node's patched document, without the values that only a running cluster has.
#[derive(Clone, Debug)]
pub(crate) struct JoinTemplate {
    document: Json,
    kind: Option<Version>,
}

/// The values that only a running cluster has.
pub(crate) struct JoinValues<'a> {
    /// The release in the node's image, if it says.
    pub kubernetes: Option<Version>,
    /// The node's address, or two with a comma between.
    pub node_ip: &'a str,
    pub provider_id: &'a str,
    /// The API server's host and port.
    pub endpoint: &'a str,
    pub token: &'a str,
}

impl JoinTemplate {
    pub fn new(effect: &EffectiveConfig<'_>, node: &EffectiveNode<'_>) -> Self {
        let mut document = Value::default();
        // The model has these fields only if a patch may have touched them.
        if node.registration.get("discovery").is_none() {
            document = defaults::rest_of_registration(
                effect.config,
                node.node,
                Document::Join,
                node.release,
            );
        }
        document.merge_patch(&node.registration);
        for name in defaults::OWN_KUBELET_ARGS {
            if node
                .kubelet_arg(name)
                .is_some_and(|value| !value.origin.is_stated())
            {
                document.take(&Component::Kubelet.arg_path(name));
            }
        }
        Self {
            document: document.to_json(),
            kind: effect.config.kind_version,
        }
    }

    /// Whether the document names the phases to skip. kind skips `preflight` with a flag where it does not.
    pub fn skips_phases(&self) -> bool {
        self.document.get("skipPhases").is_some()
    }

    /// Returns the document as JSON, in which no text can be taken for anything else.
    pub fn render(&self, values: &JoinValues<'_>) -> String {
        let api = Release::new(self.kind, values.kubernetes, true).api();
        let mut document = Value::from_json(self.document.clone(), Origin::DEFAULT);
        let mut fields = vec![
            (vec!["apiVersion"], api.api_version()),
            (vec!["kind"], Document::Join.kind()),
            (
                vec!["discovery", "bootstrapToken", "apiServerEndpoint"],
                values.endpoint,
            ),
            (vec!["discovery", "bootstrapToken", "token"], values.token),
        ];
        for (name, value) in [
            ("node-ip", values.node_ip),
            ("provider-id", values.provider_id),
        ] {
            let path = Component::Kubelet.arg_path(name);
            if document.at(&path).is_none() {
                fields.push((path, value));
            }
        }
        for (path, value) in fields {
            document.set(&path, Value::text(value, Origin::DEFAULT));
        }
        arguments::reshape(&mut document, api);
        format!("{:#}\n", document.to_json())
    }
}
