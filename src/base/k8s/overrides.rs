//! Kubelet settings that have no effect, because something else overrides them.

use super::{Version, rows};

pub(crate) struct Override {
    /// A field of `KubeletConfiguration`, or a flag with its dashes.
    pub name: &'static str,
    lost_value: &'static str,
    /// Whether the setting still works in a patch for one node's kubelet config.
    pub spares_node_patch: bool,
    /// Whether it is overridden only in a cluster of kind's.
    pub is_kinds: bool,
    first: Option<Version>,
    pub cause: &'static str,
    pub fix: &'static str,
}

pub(crate) fn all() -> impl Iterator<Item = Override> {
    rows(include_str!("../data/kubelet-overrides.tsv")).map(
        |[name, lost_value, scope, first, cause, fix]| Override {
            name,
            lost_value,
            spares_node_patch: scope == "cluster",
            is_kinds: scope == "kind",
            first: first.parse().ok(),
            cause: if cause.is_empty() {
                "the kubelet takes zero for its default"
            } else {
                cause
            },
            fix: if fix.is_empty() {
                "remove it, or write a value above zero"
            } else {
                fix
            },
        },
    )
}

impl Override {
    /// Whether this value is overridden. An empty list is passed as an empty `value`.
    pub fn loses(&self, value: &str, kubernetes: Version) -> bool {
        let is_lost = match self.lost_value {
            "*" => !value.is_empty(),
            "0" => matches!(value, "" | "0" | "0s" | "0m" | "0h" | "0ms" | "0m0s"),
            lost => lost == value,
        };
        is_lost && self.first.is_none_or(|first| first <= kubernetes)
    }
}
