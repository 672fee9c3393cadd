//! What an unquoted scalar means to the YAML 1.1 readers in kind and kubeadm.

use crate::base::k8s::form::go_integer;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Resolved {
    Bool(bool),
    Integer(i64),
    Float(f64),
    String,
}

pub(crate) fn resolve(text: &str) -> Resolved {
    if let Some(value) = parse_bool(text) {
        return Resolved::Bool(value);
    }
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return Resolved::String;
    }
    let digits = text.replace('_', "");
    if let Some(value) = go_integer(&digits) {
        return Resolved::Integer(value);
    }
    match digits.parse::<f64>() {
        Ok(value) if value.is_finite() => Resolved::Float(value),
        _ => Resolved::String,
    }
}

pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => {
            Some(true)
        }
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => {
            Some(false)
        }
        _ => None,
    }
}

pub(super) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}
