//! Chooses the nodes that stay when a pool is resized, so that as few as can be change their zone.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::base::common::{Role, numbered};
use crate::base::placement::{Placement, Slot};
use crate::compile::plan::{Plan, PoolSpec};

/// A worker that the cluster has.
pub(super) struct Existing<'a> {
    pub container: &'a str,
    pub spread_index: usize,
    pub pool_size: usize,
}

pub(super) fn place(by_pool: &BTreeMap<&str, Vec<Existing<'_>>>, plan: &Plan) -> Option<Placement> {
    // A node that goes keeps its name until those that come have joined.
    let taken: HashSet<&str> = by_pool
        .values()
        .flatten()
        .map(|node| node.container)
        .collect();
    let prefix = format!("{}-{}", plan.name, Role::Worker.as_str());
    let mut unused_names = (0..usize::MAX)
        .map(|index| numbered(&prefix, index))
        .filter(|name| !taken.contains(name.as_str()));

    let (mut placement, mut is_as_planned) = (Placement::new(), true);
    for pool in plan.nodes.chunk_by(|one, next| one.pool == next.pool) {
        let name = pool[0].pool.clone().unwrap_or_default();
        let (Role::Worker, Some(spec)) = (pool[0].role, plan.spec.pools.get(&name)) else {
            continue;
        };
        let existing = by_pool.get(name.as_str()).map_or(&[][..], Vec::as_slice);
        let slots = place_pool(existing, pool.len(), *spec, &mut unused_names);
        for (index, (slot, node)) in slots.iter().zip(pool).enumerate() {
            is_as_planned &= slot.container == node.container
                && slot.spread_index == plan.spread_index(&name, index);
        }
        placement.insert(name, slots);
    }
    if is_as_planned { None } else { Some(placement) }
}

fn place_pool(
    mut existing: &[Existing<'_>],
    count: usize,
    spec: PoolSpec,
    unused_names: &mut impl Iterator<Item = String>,
) -> Vec<Slot> {
    if spec.depends_on_index {
        existing = &existing[..count.min(existing.len())];
    }
    let combination =
        |index: usize, size: usize| index as u128 * spec.combinations as u128 / size.max(1) as u128;
    let distance = |node: &Existing<'_>, index: usize| {
        combination(node.spread_index, node.pool_size).abs_diff(combination(index, count))
    };
    let mut free: BTreeSet<usize> = (0..count).collect();
    let mut chosen = vec![None; existing.len()];
    for (node, chosen) in existing.iter().zip(&mut chosen) {
        if node.pool_size == count {
            *chosen = free.take(&node.spread_index);
        }
    }
    // Those that can keep their values choose first.
    for longest_distance in [0, u128::MAX] {
        for (node, chosen) in existing.iter().zip(&mut chosen) {
            if chosen.is_none()
                && let Some(&nearest) = free.iter().min_by_key(|index| distance(node, **index))
                && distance(node, nearest) <= longest_distance
            {
                *chosen = free.take(&nearest);
            }
        }
    }

    let mut slots = Vec::new();
    for (node, chosen) in existing.iter().zip(chosen) {
        if let Some(spread_index) = chosen {
            slots.push(Slot {
                container: node.container.into(),
                spread_index,
            });
        }
    }
    for (spread_index, container) in free.into_iter().zip(unused_names) {
        slots.push(Slot {
            container,
            spread_index,
        });
    }
    slots
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Resizes a new pool in three zones, and returns each node's container and zone.
    fn resized(from: usize, to: usize, depends_on_index: bool) -> String {
        let names: Vec<String> = (1..=from).map(|number| number.to_string()).collect();
        let existing = names
            .iter()
            .enumerate()
            .map(|(spread_index, name)| Existing {
                container: name,
                spread_index,
                pool_size: from,
            });
        let spec = PoolSpec {
            combinations: 3,
            depends_on_index,
        };
        let unused = &mut (from + 1..).map(|number| number.to_string());
        let slots = place_pool(&existing.collect::<Vec<_>>(), to, spec, unused);
        let describe = |slot: &Slot| {
            let zone = ["a", "b", "c"][slot.spread_index * 3 / to];
            format!("{}{zone}", slot.container)
        };
        slots.iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn nodes_keep_their_zones() {
        assert_eq!(resized(3, 4, false), "1a 2b 3c 4a");
        assert_eq!(resized(3, 6, true), "1a 2b 3c 4a 5b 6c");
        assert_eq!(resized(6, 3, false), "1a 3b 5c");
        assert_eq!(resized(2, 3, false), "1a 2b 3c");
    }

    #[test]
    fn nodes_that_depend_on_their_indexes_go_from_the_end_and_few_change_their_zone() {
        assert_eq!(resized(6, 3, true), "1a 2c 3b");
    }
}
