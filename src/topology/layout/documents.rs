//! `kubelet.config` and `kubeProxy`, each scalar in its field's type.

use crate::base::diagnostic::{Code, Finding, Findings};
use crate::base::k8s::fields::Type;
use crate::base::k8s::{Document, fields};
use crate::base::yaml::{Value, ValueKind, parse_bool};
use crate::topology::TopologyFile;

pub(super) fn kubelet(fields: Option<&Value>, findings: &mut Findings) -> Option<Value> {
    if let Some(origin) = fields?.key_origin("registerWithTaints") {
        let finding = Finding::error(
            Code::ManagedArgument,
            origin,
            "`registerWithTaints` is for kind-config to set",
        );
        findings.push(finding.help("use `taints:`"));
    }
    typed_document(fields?, Document::Kubelet, findings)
}

pub(super) fn kube_proxy(topology: &TopologyFile, findings: &mut Findings) -> Option<Value> {
    let fields = typed_document(topology.kube_proxy.as_ref()?, Document::KubeProxy, findings)?;
    if let (Some(stated), Some(mode)) = (
        topology.networking.kube_proxy_mode,
        fields.key_origin("mode"),
    ) {
        let finding = Finding::warning(
            Code::DuplicateKey,
            mode,
            "this overrides `networking.kubeProxyMode`",
        );
        findings.push(
            finding
                .related(stated.origin, "also set here")
                .help("remove it"),
        );
    }
    Some(fields)
}

/// The fields with each scalar in its field's type, or `None` if there are none.
fn typed_document(fields: &Value, document: Document, findings: &mut Findings) -> Option<Value> {
    if fields.as_map().is_none() {
        let message = format!(
            "this must be a map of {} fields, not {}",
            document.kind(),
            fields.describe()
        );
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
fn typed(node: &Value, of_type: Option<&Type>) -> Value {
    let origin = node.origin;
    let text = match &node.value {
        ValueKind::Map(map) => {
            let stated = map.iter().filter(|(_, value)| !value.is_null());
            return Value::from_entries(
                stated.map(|(key, value)| {
                    (
                        key.clone(),
                        typed(value, of_type.and_then(|parent| parent.child(key))),
                    )
                }),
                origin,
            );
        }
        ValueKind::List(items) => {
            return Value::list(
                items
                    .iter()
                    .map(|item| typed(item, of_type.and_then(Type::item))),
                origin,
            );
        }
        ValueKind::Plain(text) | ValueKind::Text(text) => text,
        ValueKind::Null | ValueKind::Reset(_) => return node.clone(),
    };
    let canonical = match of_type {
        Some(keywords @ Type::Keyword(_)) => {
            return Value::text(keywords.keyword(text).unwrap_or(text), origin);
        }
        Some(Type::Boolean) => parse_bool(text).map(|value| value.to_string()),
        Some(Type::Integer) => text.parse::<i64>().ok().map(|value| value.to_string()),
        Some(Type::Number) => text
            .parse::<f64>()
            .ok()
            .filter(|value| value.is_finite())
            .map(|value| value.to_string()),
        None if matches!(node.value, ValueKind::Plain(_)) => Some(text.clone()).filter(|text| {
            text.parse::<bool>().is_ok() || text.parse::<serde_json::Number>().is_ok()
        }),
        _ => None,
    };
    canonical.map_or_else(
        || Value::text(text, origin),
        |canonical| Value::plain(canonical, origin),
    )
}
