//! `nodeRegistration.taints`.

use crate::base::diagnostic::{Origin, Problem};
use crate::base::k8s::{Taint, TaintEffect};
use crate::base::yaml::Node;

pub(crate) const TAINTS_PATH: [&str; 2] = ["nodeRegistration", "taints"];

/// An item of `nodeRegistration.taints`.
pub(crate) fn listed_taint(item: &Node) -> Result<Taint, Problem> {
    let field = |name: &str| item.str_at(&[name]).unwrap_or_default();
    Taint::new(
        field("key"),
        field("value"),
        TaintEffect::parse(field("effect"), false)?,
    )
}

pub(super) fn taint_node(taint: &Taint, origin: Origin) -> Node {
    let fields = [
        ("key", taint.key.as_str()),
        ("value", &taint.value),
        ("effect", taint.effect.as_str()),
    ];
    let fields = fields.into_iter().filter(|(_, text)| !text.is_empty());
    Node::map(
        fields.map(|(name, text)| (name, Node::text(text, origin))),
        origin,
    )
}
