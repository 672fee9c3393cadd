//! `kubelet.config` for the cluster and for one pool, and the typing that it shares with `kubeProxy`.

use std::{collections::BTreeMap, rc::Rc};

use super::Compiler;
use crate::{
    diagnostic::{Code, Finding, Findings, Traced},
    k8s::{
        Document, Version,
        fields::{self, Type},
    },
    kind::{Config, Mount, Patch, Release, defaults},
    render,
    yaml::{Node, Value, parse_bool},
};

pub(super) const PATCHES_FOLDER: &str = "/etc/kind-config/patches";

/// How one pool's `KubeletConfiguration` differs from the cluster's.
pub(super) struct PoolKubelet {
    pub patch: Rc<Node>,
    pub mount: Traced<Mount>,
}

impl Compiler<'_, '_> {
    /// Adds the patch for `allNodes.kubelet.config`, and gives its fields.
    pub(super) fn cluster_kubelet(&mut self, config: &mut Config) -> Option<Node> {
        let fields = self.kubelet_fields(self.topology.all_nodes.kubelet.config.as_ref())?;
        config.patches.push(Patch::generated(Document::Kubelet, fields.clone()));
        Some(fields)
    }

    /// `own` already has what the pool inherits from `cluster`.
    pub(super) fn pool_kubelet(
        &mut self,
        own: Option<&Node>,
        cluster: Option<&Node>,
        config: &Config,
        release: Release,
    ) -> Option<PoolKubelet> {
        let own = self.kubelet_fields(own);
        if own.as_ref() == cluster {
            return None;
        }
        let on_top_of_kinds = |fields: Option<&Node>| {
            let mut document = defaults::kubelet_without_gates(config, release);
            document.merge_patch(fields.unwrap_or(&Node::empty_map(document.origin)));
            document
        };
        let mut patch = on_top_of_kinds(cluster).difference(&on_top_of_kinds(own.as_ref()));
        restore_gates(&mut patch, cluster, config);
        let origin = patch
            .entries()
            .map(|(key, _)| key.origin)
            .find(|origin| origin.is_stated())
            .or(own.map(|own| own.origin))
            .unwrap_or_default();
        patch.origin = origin;
        if patch.is_empty_map() {
            return None;
        }
        if release.kubernetes < Version::kubernetes(25) {
            let message = format!(
                "Kubernetes {} cannot give one pool its own kubelet config; 1.25 and later can",
                release.kubernetes.without_patch()
            );
            self.findings.push(
                Finding::error(Code::KubeletConfigLeaks, origin, message)
                    .help("use this pool's `kubelet.args`, or `allNodes.kubelet.config`"),
            );
            return None;
        }
        let text = render::patch(Document::Kubelet, Some(release.api()), &patch);
        let mount = self.side_folder(
            BTreeMap::from([("kubeletconfiguration+merge.yaml".into(), text)]),
            PATCHES_FOLDER,
            origin,
        )?;
        Some(PoolKubelet { patch: Rc::new(patch), mount })
    }

    fn kubelet_fields(&mut self, fields: Option<&Node>) -> Option<Node> {
        if let Some(origin) = fields?.key_origin("registerWithTaints") {
            self.findings.push(
                Finding::error(Code::ManagedArgument, origin, "`registerWithTaints` is for kind-config to set")
                    .help("use `taints:`"),
            );
        }
        typed_document(fields?, Document::Kubelet, self.findings)
    }
}

/// Where a pool resets the gates of `allNodes`, the top-level `featureGates` hold again.
fn restore_gates(patch: &mut Node, cluster: Option<&Node>, config: &Config) {
    let Some(gates) = patch.get_mut("featureGates") else { return };
    if gates.is_null() {
        let inherited =
            cluster.and_then(|cluster| cluster.get("featureGates")).into_iter().flat_map(|gates| gates.entries());
        *gates = Node::from_entries(inherited.map(|(gate, _)| (gate.clone(), Node::default())), gates.origin);
    }
    for (gate, value) in gates.as_map_mut().into_iter().flatten().filter(|(_, value)| value.is_null()) {
        if let Some(on) = config.feature_gates.get(gate) {
            *value = Node::plain(on.to_string(), gate.origin);
        }
    }
}

/// The fields with each scalar in its field's type, or `None` if there are none.
pub(super) fn typed_document(fields: &Node, document: Document, findings: &mut Findings) -> Option<Node> {
    if fields.as_map().is_none() {
        let message = format!("this must be a map of {} fields, not {}", document.kind(), fields.describe());
        findings.push(
            Finding::error(Code::InvalidValue, fields.origin, message)
                .help("write `field: value` pairs, with no `|` before them"),
        );
        return None;
    }
    let mut typed = typed(fields, Some(fields::of(document)));
    // People paste whole documents.
    typed.take(&["kind"]);
    typed.take(&["apiVersion"]);
    (!typed.is_empty_map()).then_some(typed)
}

/// A scalar that does not fit its type stays as it is, for the rule on fields to report.
fn typed(node: &Node, of_type: Option<&Type>) -> Node {
    let origin = node.origin;
    let text = match &node.value {
        Value::Map(map) => {
            let stated = map.iter().filter(|(_, value)| !value.is_null());
            return Node::from_entries(
                stated.map(|(key, value)| (key.clone(), typed(value, of_type.and_then(|parent| parent.child(key))))),
                origin,
            );
        }
        Value::List(items) => {
            return Node::list(items.iter().map(|item| typed(item, of_type.and_then(Type::item))), origin);
        }
        Value::Plain(text) | Value::Text(text) => text,
        Value::Null | Value::Reset(_) => return node.clone(),
    };
    let canonical = match of_type {
        Some(keywords @ Type::Keyword(_)) => return Node::text(keywords.keyword(text).unwrap_or(text), origin),
        Some(Type::Boolean) => parse_bool(text).map(|value| value.to_string()),
        Some(Type::Integer) => text.parse::<i64>().ok().map(|value| value.to_string()),
        Some(Type::Number) => text.parse::<f64>().ok().filter(|value| value.is_finite()).map(|value| value.to_string()),
        None if matches!(node.value, Value::Plain(_)) => {
            Some(text.clone()).filter(|text| text.parse::<bool>().is_ok() || text.parse::<serde_json::Number>().is_ok())
        }
        _ => None,
    };
    canonical.map_or_else(|| Node::text(text, origin), |canonical| Node::plain(canonical, origin))
}
