//! The limits past which input is refused. `docs/limits.md` states them for users.

use crate::diagnostic::{Code, Finding, Origin};

pub(crate) const FILE_BYTES: usize = 8 << 20;
/// All the layers of one topology.
pub(crate) const INPUT_BYTES: usize = 2 * FILE_BYTES;
/// Reading TOML takes some 300 times its size.
pub(crate) const CONTAINERD_PATCH_BYTES: usize = 512 << 10;
pub(crate) const DEPTH: usize = 64;
pub(crate) const EXPANDED_VALUES: usize = 1_000_000;
pub(crate) const EXPANDED_BYTES: usize = 32 << 20;
pub(crate) const NODES: usize = 5_000;
/// Pools of no nodes count too.
pub(crate) const POOLS: usize = 2 * NODES;
pub(crate) const PORT_MAPPINGS: usize = 10_000;
pub(crate) const DIAGNOSTICS: usize = 100;

pub(crate) fn too_many_nodes(origin: Origin) -> Finding {
    Finding::error(Code::LimitExceeded, origin, format!("the cluster is over the limit of {NODES} nodes"))
        .help("use fewer nodes")
}

pub(crate) fn too_many_ports(origin: Origin) -> Finding {
    let message = format!("the cluster is over the limit of {PORT_MAPPINGS} port mappings");
    Finding::error(Code::LimitExceeded, origin, message)
        .help("publish fewer ports; each port of a range counts, on each node")
}

pub(crate) fn too_many_pools(origin: Origin) -> Finding {
    let message = format!("the topology is over the limit of {POOLS} pools, and a cluster has at most {NODES} nodes");
    Finding::error(Code::LimitExceeded, origin, message).help("use fewer pools")
}

pub(crate) fn too_much_input(origin: Origin) -> Finding {
    let message = format!("with this file, the layers are over the limit of {} MiB in all", INPUT_BYTES >> 20);
    Finding::error(Code::LimitExceeded, origin, message).help("check that these are the right files")
}

pub(crate) fn too_much_for_containerd(origin: Origin) -> Finding {
    let message = format!("the containerd patches are over the limit of {} KiB in all", CONTAINERD_PATCH_BYTES >> 10);
    Finding::error(Code::LimitExceeded, origin, message).help("mount large content as a file, and name it in the patch")
}
