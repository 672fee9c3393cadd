//! The tag `!reset`.

use crate::base::diagnostic::{Code, Finding, Findings, Traced};
use crate::base::yaml::{Value, ValueKind};

pub(super) fn is_reset(node: &Value) -> bool {
    matches!(node.value, ValueKind::Reset(_))
}

/// A `!reset` with no value.
pub(super) fn is_removal(node: &Value) -> bool {
    matches!(&node.value, ValueKind::Reset(inner) if inner.is_null() && !inner.origin.is_blank())
}

pub(super) fn untagged(node: &mut Value) -> &mut Value {
    match node {
        Traced {
            value: ValueKind::Reset(inner),
            ..
        } => inner,
        _ => node,
    }
}

pub(super) fn drop_tags(node: &mut Value) {
    if let ValueKind::Reset(inner) = &mut node.value {
        *node = std::mem::take(inner);
    }
    match &mut node.value {
        ValueKind::Map(fields) => {
            fields.retain(|_, value| !is_removal(value));
            fields.values_mut().for_each(drop_tags);
        }
        ValueKind::List(items) => items.iter_mut().for_each(drop_tags),
        _ => {}
    }
}

/// An item of a list merges with nothing, so a tag on it or in it would drop nothing.
pub(super) fn refuse_in_lists(node: &Value, is_in_list: bool, findings: &mut Findings) {
    match &node.value {
        ValueKind::Reset(_) if is_in_list => findings.push(
            Finding::error(Code::InvalidValue, node.origin, "`!reset` inside a list drops nothing")
                .help("put it before the whole list, as in `taints: !reset [...]`, and list the items to keep"),
        ),
        ValueKind::Reset(inner) => refuse_in_lists(inner, false, findings),
        ValueKind::List(items) => items.iter().for_each(|item| refuse_in_lists(item, true, findings)),
        ValueKind::Map(fields) => fields.values().for_each(|value| refuse_in_lists(value, is_in_list, findings)),
        _ => {}
    }
}
