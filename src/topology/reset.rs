//! Handles the tag `!reset`, by which a layer drops what earlier layers set.

use crate::base::diagnostic::{Code, Finding, Findings, Traced};
use crate::base::yaml::{Value, ValueKind};

pub(super) fn is_reset(value: &Value) -> bool {
    matches!(value.value, ValueKind::Reset(_))
}

/// Whether `value` is a `!reset` with nothing after it, which removes its key.
pub(super) fn is_removal(value: &Value) -> bool {
    matches!(&value.value, ValueKind::Reset(inner) if inner.is_null() && !inner.origin.is_blank())
}

/// Returns the value inside a `!reset`, or `value` itself if it has no tag.
pub(super) fn untagged(value: &mut Value) -> &mut Value {
    match value {
        Traced {
            value: ValueKind::Reset(inner),
            ..
        } => inner,
        _ => value,
    }
}

pub(super) fn drop_tags(value: &mut Value) {
    if let ValueKind::Reset(inner) = &mut value.value {
        *value = std::mem::take(inner);
    }
    match &mut value.value {
        ValueKind::Map(fields) => {
            fields.retain(|_, value| !is_removal(value));
            fields.values_mut().for_each(drop_tags);
        }
        ValueKind::List(items) => items.iter_mut().for_each(drop_tags),
        _ => {}
    }
}

/// Reports each `!reset` inside a list. An item merges with nothing, so the tag would drop nothing.
pub(super) fn refuse_in_lists(value: &Value, is_in_list: bool, findings: &mut Findings) {
    match &value.value {
        ValueKind::Reset(_) if is_in_list => {
            let message = "`!reset` inside a list drops nothing";
            let help = "put it before the whole list, as in `taints: !reset [...]`, and list the items to keep";
            findings.push(Finding::error(Code::InvalidValue, value.origin, message).help(help));
        }
        ValueKind::Reset(inner) => refuse_in_lists(inner, false, findings),
        ValueKind::List(items) => {
            for item in items {
                refuse_in_lists(item, true, findings);
            }
        }
        ValueKind::Map(fields) => {
            for field in fields.values() {
                refuse_in_lists(field, is_in_list, findings);
            }
        }
        _ => {}
    }
}
