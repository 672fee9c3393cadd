//! cloud-init renders a machine's whole config as a Jinja template before it reads it.

use crate::base::diagnostic::{Code, Finding};
use crate::base::k8s::Component;
use crate::base::yaml::Value;

pub(super) fn has_jinja(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|start| text.contains(start))
}

/// Warns of a value that cloud-init will change. `what` names it.
pub(super) fn check(what: &str, value: &Value) -> Option<Finding> {
    if !has_jinja(value.as_str()?) {
        return None;
    }
    let message = format!("cloud-init reads the braces in {what} as a Jinja template");
    let help = "remove them, or allow this code if that is what you mean";
    Some(Finding::warning(Code::JinjaTemplate, value.origin, message).help(help))
}

/// Returns a registration without the kubelet's flags that are templates, since no rule can know their values.
pub(super) fn without_templated_flags(registration: &Value) -> Value {
    let mut known = registration.clone();
    if let Some(flags) = known
        .at_mut(Component::Kubelet.args_path())
        .and_then(Value::as_map_mut)
    {
        flags.retain(|_, value| !value.as_str().is_some_and(has_jinja));
    }
    known
}
