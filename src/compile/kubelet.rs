//! `kubelet.config` for the cluster and for one pool, and the typing that it shares with `kubeProxy`.

use std::{cell::LazyCell, collections::BTreeMap, rc::Rc};

use super::Compiler;
use crate::{
    diagnostic::{Code, Finding, Findings, Origin, Traced},
    k8s::{
        Document, Milestone,
        fields::{
            Type, {self},
        },
    },
    kind::{
        Config, Patch, Release, defaults, {self},
    },
    render,
    terms::Mount,
    yaml::{Node, Value, parse_bool},
};

pub(super) const PATCHES_FOLDER: &str = "/etc/kind-config/patches";

/// How one pool's `KubeletConfiguration` differs from the cluster's.
pub(super) struct PoolKubelet {
    pub patch: Rc<Node>,
    pub mount: Traced<Mount>,
}

/// The cluster's `KubeletConfiguration`, which a pool's differs from.
pub(super) struct RealKubelet {
    /// With the raw patches.
    document: Node,
    /// What kind and kubeadm give it if nothing is stated.
    defaults: Node,
}

impl RealKubelet {
    /// `raw` are the patches that reach the first control plane, and are not in `config` yet.
    pub fn new(config: &Config, raw: &[Rc<Patch>], release: Release) -> Self {
        let edits = || config.edits().chain(raw.iter().flat_map(|patch| &patch.edits));
        let mut defaults = defaults::kubeadms_kubelet(&kind::patched(config, Document::Cluster, edits(), release));
        defaults.merge_patch(&defaults::shared(config, Document::Kubelet, release).unwrap_or_default());
        Self { document: kind::patched(config, Document::Kubelet, edits(), release), defaults }
    }
}

impl Compiler<'_, '_> {
    /// Adds the patch for `allNodes.kubelet.config`, and gives its fields.
    pub(super) fn cluster_kubelet(&mut self, config: &mut Config) -> Option<Node> {
        let fields = self.kubelet_fields(self.topology.all_nodes.kubelet.config.as_ref())?;
        config.patches.push(Patch::generated(Document::Kubelet, fields.clone()));
        Some(fields)
    }

    /// `own` already has what the pool inherits from `all_nodes`.
    pub(super) fn pool_kubelet(
        &mut self,
        pool: Origin,
        own: Option<&Node>,
        all_nodes: Option<&Node>,
        real: &LazyCell<RealKubelet, impl FnOnce() -> RealKubelet>,
        config: &Config,
        release: Release,
    ) -> Option<PoolKubelet> {
        let own = self.kubelet_fields(own);
        if own.as_ref() == all_nodes {
            return None;
        }
        let on_top_of_kinds = |fields: Option<&Node>| {
            let mut document = defaults::kubelet_without_gates(config, release);
            document.merge_patch(fields.unwrap_or(&Node::empty_map(document.origin)));
            document
        };
        let mut before = on_top_of_kinds(all_nodes);
        if let Some(own) = &own {
            before.merge_patch(&found_for(own, &real.document));
        }
        let mut patch = before.difference(&on_top_of_kinds(own.as_ref()));
        restore_defaults(&mut patch, &before, &real.defaults);
        // A patch that only undoes `allNodes` is marked at its pool.
        let is_own = |key: &&Traced<String>| own.as_ref().is_some_and(|own| own.get(key).is_some());
        let own_keys = patch.entries().map(|(key, _)| key).filter(is_own).map(|key| key.origin);
        let origin = own_keys.fold(Origin::DEFAULT, Origin::or).or(pool);
        patch.origin = origin;
        if patch.is_empty_map() {
            return None;
        }
        if !release.kubernetes.has(Milestone::PatchesOneKubelet) {
            let message = format!(
                "Kubernetes {} cannot give one pool its own kubelet config; {} and later can",
                release.kubernetes.without_patch(),
                Milestone::PatchesOneKubelet.first()
            );
            self.findings.push(Finding::error(Code::KubeletConfigLeaks, origin, message).help(
                "give every pool the same `kubelet.config`, from `allNodes`, and use `kubelet.args` for what differs",
            ));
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

/// A merge patch that removes each field that a pool states itself, unless the cluster really has that value.
fn found_for(own: &Node, real: &Node) -> Node {
    let absent = Node::default();
    let found = own.entries().filter_map(|(key, value)| match real.get(key) {
        real if value.as_map().is_some() => Some((key.clone(), found_for(value, real.unwrap_or(&absent)))),
        _ if value.origin.is_inherited() => None,
        real => Some((key.clone(), real.filter(|real| real.means_the_same_as(value)).unwrap_or(&absent).clone())),
    });
    Node::from_entries(found.filter(|(_, found)| !found.is_empty_map()), own.origin)
}

/// Where a pool resets a field of `allNodes`, what kind or kubeadm would give it holds again.
fn restore_defaults(patch: &mut Node, before: &Node, defaults: &Node) {
    for (key, change) in patch.as_map_mut().into_iter().flatten() {
        let (Some(before), Some(default)) = (before.get(key), defaults.get(key)) else { continue };
        if change.is_null() && before.as_map().is_some() {
            *change = before.difference(&Node::empty_map(change.origin));
        }
        if change.is_null() {
            *change = default.clone();
        } else {
            restore_defaults(change, before, default);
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
