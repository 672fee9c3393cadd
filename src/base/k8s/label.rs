//! The syntax of labels, and who may set them.

use std::str::FromStr;

use super::is_dns_subdomain;
use crate::base::diagnostic::{Code, Problem, quoted};

pub(crate) const ZONE: &str = "topology.kubernetes.io/zone";

/// Labels that the kubelet sets from the machine, and sets back if they change.
pub(crate) const FROM_MACHINE: [&str; 4] = [
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "beta.kubernetes.io/os",
    "beta.kubernetes.io/arch",
];

/// Labels that the kubelet sets back to the values in its flags each time that it starts.
pub(crate) const FROM_FLAGS: [&str; 6] = [
    ZONE,
    "topology.kubernetes.io/region",
    "node.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
    "beta.kubernetes.io/instance-type",
];

const ALLOWED_TO_KUBELET: [&str; 6] = [
    "kubernetes.io/hostname",
    "beta.kubernetes.io/instance-type",
    ZONE,
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
];

const NAME_RULE: &str =
    "up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LabelKey(String);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LabelValue(String);

impl LabelKey {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl LabelValue {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for LabelKey {
    type Err = Problem;

    fn from_str(key: &str) -> Result<Self, Problem> {
        check_key(key, Code::InvalidLabel, "label").map(|()| Self(key.into()))
    }
}

impl FromStr for LabelValue {
    type Err = Problem;

    fn from_str(value: &str) -> Result<Self, Problem> {
        check_value(value, Code::InvalidLabel, "label").map(|()| Self(value.into()))
    }
}

/// Checks the key of a label or a taint. `noun` says which, for the message.
pub(crate) fn check_key(key: &str, code: Code, noun: &str) -> Result<(), Problem> {
    let (prefix, name) = key
        .split_once('/')
        .map_or((None, key), |(prefix, name)| (Some(prefix), name));
    let (fault, help) = if prefix.is_some_and(|prefix| !is_dns_subdomain(prefix)) {
        (
            "its prefix is not a lower-case DNS name".into(),
            "write a prefix such as `example.com/`, or none".into(),
        )
    } else if let Some(fault) = name_fault(name) {
        (
            fault,
            format!("after an optional `example.com/` prefix, write {NAME_RULE}"),
        )
    } else {
        return Ok(());
    };
    Err(Problem::new(
        code,
        format!("{} is not a valid {noun} key: {fault}", quoted(key)),
        help,
    ))
}

pub(crate) fn check_value(value: &str, code: Code, noun: &str) -> Result<(), Problem> {
    match name_fault(value) {
        Some(fault) if !value.is_empty() => {
            let message = format!("{} is not a valid {noun} value: {fault}", quoted(value));
            Err(Problem::new(code, message, format!("write {NAME_RULE}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn name_fault(name: &str) -> Option<String> {
    let is_edge = |character: char| character.is_ascii_alphanumeric();
    if let Some(stray) = name
        .chars()
        .find(|character| !is_edge(*character) && !"-_.".contains(*character))
    {
        Some(format!("it contains {}", quoted(&stray.to_string())))
    } else if name.is_empty() {
        Some("its name is empty".into())
    } else if name.len() > 63 {
        Some(format!("it has {} characters", name.len()))
    } else if !name.starts_with(is_edge) || !name.ends_with(is_edge) {
        Some("it starts or ends with punctuation".into())
    } else {
        None
    }
}

/// Whether a kubelet may set this label on its own node. It exits if it is given any other.
pub(crate) fn kubelet_may_set(key: &str) -> bool {
    let under = |domain| is_in_domain(key, domain);
    !(under("kubernetes.io") || under("k8s.io"))
        || under("kubelet.kubernetes.io")
        || under("node.kubernetes.io")
        || ALLOWED_TO_KUBELET.contains(&key)
        || FROM_MACHINE.contains(&key)
}

/// Whether a key's prefix is `domain`, or a subdomain of it.
pub(crate) fn is_in_domain(key: &str, domain: &str) -> bool {
    let before = key
        .split_once('/')
        .and_then(|(prefix, _)| prefix.strip_suffix(domain));
    before.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
