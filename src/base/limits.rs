//! The limits past which input is refused. `docs/limits.md` states them for users.

pub(crate) const FILE_BYTES: usize = 8 << 20;
/// All the layers of one topology.
pub(crate) const INPUT_BYTES: usize = 2 * FILE_BYTES;
/// Reading TOML takes some 300 times its size.
pub(crate) const CONTAINERD_PATCH_BYTES: usize = 512 << 10;
pub(crate) const DEPTH: usize = 64;
pub(crate) const EXPANDED_VALUES: usize = 1_000_000;
pub(crate) const EXPANDED_BYTES: usize = 32 << 20;
pub(crate) const NODES: usize = 5_000;
pub(crate) const SIMULATED_NODES: usize = 10_000;
/// Pools of no nodes count too.
pub(crate) const POOLS: usize = 2 * NODES;
pub(crate) const PORT_MAPPINGS: usize = 10_000;
pub(crate) const DIAGNOSTICS: usize = 100;
pub(crate) const CLUSTERS: usize = 10;
/// Of `setup`, and of `loadImages`.
pub(crate) const STEPS: usize = 1_000;
/// `--fix` reads a file again after each edit, or batch of edits. This is the most that it reads for one file.
pub(crate) const FIX_BYTES: usize = 2 * FILE_BYTES;
/// It learns of this many unknown fields at once, and of [`DIAGNOSTICS`] of any other fault.
pub(crate) const FIXED_FIELDS: usize = POOLS;
