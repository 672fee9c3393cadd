//! Which container is which pool's node, in a cluster that has been resized.

use std::collections::BTreeMap;

/// The nodes of each pool, in the order of their indexes. A pool that is not listed is numbered as kind does.
pub(crate) type Placement = BTreeMap<String, Vec<Slot>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Slot {
    pub container: String,
    /// The index by which it gets its values of `zones` and `spread`. In a new cluster that is its own index.
    pub spread_index: usize,
}
