//! What must be known of a simulated pool before it is decoded.

use super::reset::untagged;
use crate::base::diagnostic::{Code, Finding, Findings};
use crate::base::limits;
use crate::base::yaml::{Value, parse_bool};

/// Each with its cure, beside removing it.
const OF_CONTAINERS: [(&str, &str); 7] = [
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
        .and_then(|stated| parse_bool(untagged(stated).as_str()?))
        == Some(true)
}

/// A pool's count, or 1 if it is past the limit, which has a message of its own.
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

/// Takes out what is about containers: in silence if it comes from `allNodes`.
pub(super) fn drop_container_fields(pool: &mut Value, findings: &mut Findings) {
    for (field, cure) in OF_CONTAINERS {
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
                    .help(format!("remove it; {cure}")),
            );
        }
    }
}

fn first_own_value(node: &Value) -> Option<&Value> {
    if node.as_str().is_some() && !node.origin.is_inherited() && !node.origin.is_blank() {
        return Some(node);
    }
    node.items()
        .iter()
        .chain(node.entries().map(|(_, value)| value))
        .find_map(first_own_value)
}
