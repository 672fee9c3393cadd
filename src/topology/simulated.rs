//! Reads what must be known of a simulated pool before the topology is decoded.

use super::reset::untagged;
use crate::base::diagnostic::{Code, Finding, Findings};
use crate::base::limits;
use crate::base::yaml::{Value, parse_bool};

/// The fields that need a container, each with advice to give besides removing it.
const CONTAINER_FIELDS: [(&str, &str); 7] = [
    ("image", "`simulator.image` names KWOK's"),
    ("sysctls", "put it on a real pool"),
    ("ports", "put it on a real pool"),
    ("mounts", "put it on a real pool"),
    ("kubelet", "`resources` says what a node offers"),
    ("kubeadmConfigPatches", "put it on a real pool"),
    ("kubeadmConfigPatchesJSON6902", "put it on a real pool"),
];

pub(super) fn is_simulated(pool: &mut Value) -> bool {
    untagged(pool)
        .get_mut("simulated")
        .and_then(|value| parse_bool(untagged(value).as_str()?))
        == Some(true)
}

/// Returns a pool's count. A count over the limit is reported elsewhere, and gives 1 here.
pub(super) fn count(pool: &mut Value) -> usize {
    let limit = if is_simulated(pool) {
        limits::SIMULATED_NODES
    } else {
        limits::NODES
    };
    pool.str_at(&["count"])
        .and_then(|count| count.parse().ok())
        .filter(|count| *count <= limit)
        .unwrap_or(1)
}

/// Removes the fields that need a container, and reports those that do not come from `allNodes`.
pub(super) fn drop_container_fields(pool: &mut Value, findings: &mut Findings) {
    for (field, help) in CONTAINER_FIELDS {
        let (Some(origin), Some(value)) = (pool.key_origin(field), pool.take(&[field])) else {
            continue;
        };
        if let Some(own) = first_own_value(&value) {
            let message = format!(
                "a simulated node has no container or kubelet, so it cannot take `{field}`"
            );
            let origin = if origin.is_inherited() {
                own.origin
            } else {
                origin
            };
            findings.push(
                Finding::error(Code::NeedsAContainer, origin, message)
                    .help(format!("remove it; {help}")),
            );
        }
    }
}

fn first_own_value(value: &Value) -> Option<&Value> {
    if value.as_str().is_some() && !value.origin.is_inherited() && !value.origin.is_blank() {
        return Some(value);
    }
    value
        .items()
        .iter()
        .chain(value.entries().map(|(_, value)| value))
        .find_map(first_own_value)
}
