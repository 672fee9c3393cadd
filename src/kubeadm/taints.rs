//! Reads and writes the items of `nodeRegistration.taints`.

use crate::base::diagnostic::{Origin, Problem};
use crate::base::k8s::{Taint, TaintEffect};
use crate::base::yaml::Value;

pub(crate) const TAINTS_PATH: [&str; 2] = ["nodeRegistration", "taints"];

/// Reads one item of `nodeRegistration.taints`.
pub(crate) fn listed_taint(item: &Value) -> Result<Taint, Problem> {
    let field = |name: &str| item.str_at(&[name]).unwrap_or_default();
    Taint::new(
        field("key"),
        field("value"),
        TaintEffect::parse(field("effect"), false)?,
    )
}

pub(super) fn taint_value(taint: &Taint, origin: Origin) -> Value {
    let fields = [
        ("key", taint.key.as_str()),
        ("value", &taint.value),
        ("effect", taint.effect.as_str()),
    ];
    let fields = fields.into_iter().filter(|(_, text)| !text.is_empty());
    Value::map(
        fields.map(|(name, text)| (name, Value::text(text, origin))),
        origin,
    )
}
