//! Reads `kubelet.config` and `kubeProxy`, and converts each scalar to its field's type.

use crate::base::diagnostic::{Code, Finding, Findings, Origin};
use crate::base::k8s::fields::Type;
use crate::base::k8s::{Document, fields};
use crate::base::yaml::{Value, ValueKind, parse_bool};
use crate::topology::TopologyFile;

pub(super) fn kubelet(fields: Option<&Value>, findings: &mut Findings) -> Option<Value> {
    if let Some(origin) = fields?.key_origin("registerWithTaints") {
        let finding = Finding::error(
            Code::ManagedArgument,
            origin,
            "`registerWithTaints` is set by kind-config",
        );
        findings.push(finding.help("use `taints:`"));
    }
    typed_document(fields?, Document::Kubelet, findings)
}

pub(super) fn kube_proxy(topology: &TopologyFile, findings: &mut Findings) -> Option<Value> {
    let fields = typed_document(topology.kube_proxy.as_ref()?, Document::KubeProxy, findings)?;
    if let (Some(other), Some(mode)) = (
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
                .related(other.origin, "also set here")
                .help("remove it"),
        );
    }
    Some(fields)
}

/// Returns the fields with each scalar in its field's type, or `None` if there are no fields.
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
    if typed.is_empty_map() {
        None
    } else {
        Some(typed)
    }
}

/// Converts the scalars in `value` to their types. One that does not fit stays text, for the rule on
/// fields to report.
fn typed(value: &Value, of_type: Option<&Type>) -> Value {
    let origin = value.origin;
    match &value.value {
        ValueKind::Map(map) => {
            let mut entries = Vec::new();
            for (key, field) in map.iter().filter(|(_, field)| !field.is_null()) {
                let field_type = of_type.and_then(|parent| parent.child(key));
                entries.push((key.clone(), typed(field, field_type)));
            }
            Value::from_entries(entries, origin)
        }
        ValueKind::List(items) => {
            let item_type = of_type.and_then(Type::item);
            Value::list(items.iter().map(|item| typed(item, item_type)), origin)
        }
        ValueKind::Plain(text) if of_type.is_none() && is_json_literal(text) => value.clone(),
        ValueKind::Plain(text) | ValueKind::Text(text) => of_type
            .and_then(|of_type| typed_scalar(text, of_type, origin))
            .unwrap_or_else(|| Value::text(text, origin)),
        ValueKind::Null | ValueKind::Reset(_) => value.clone(),
    }
}

fn is_json_literal(text: &str) -> bool {
    text.parse::<bool>().is_ok() || text.parse::<serde_json::Number>().is_ok()
}

fn typed_scalar(text: &str, of_type: &Type, origin: Origin) -> Option<Value> {
    let canonical = match of_type {
        Type::Keyword(_) => return Some(Value::text(of_type.keyword(text)?, origin)),
        Type::Boolean => parse_bool(text)?.to_string(),
        Type::Integer => text.parse::<i64>().ok()?.to_string(),
        Type::Number => text
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite())?
            .to_string(),
        _ => return None,
    };
    Some(Value::plain(canonical, origin))
}
