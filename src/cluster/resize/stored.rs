//! The inventory while a resize is changing it.

use crate::cluster::kept_files::write_inventory;
use crate::cluster::runner::{Failure, Runner, Step};
use crate::compile::inventory::{Inventory, InventoryNode};

/// Each method writes the inventory to the cluster.
pub(super) struct StoredInventory(pub Inventory);

impl StoredInventory {
    pub fn set_nodes(
        &mut self,
        nodes: Vec<InventoryNode>,
        runner: &mut Runner<'_, '_>,
    ) -> Result<(), Failure> {
        let cluster = runner.cluster;
        self.0.nodes = nodes;
        runner.run(&Step::silent("resize"), |_| {
            Ok(write_inventory(cluster, &self.0)?)
        })
    }

    /// Notes that these nodes are about to be added or removed.
    pub fn mark_unfinished(
        &mut self,
        nodes: &[InventoryNode],
        runner: &mut Runner<'_, '_>,
    ) -> Result<(), Failure> {
        let mut all = self.others(nodes);
        for node in nodes {
            self.0.missing_from_baseline.insert(node.name.clone());
            let mut node = node.clone();
            node.is_unfinished = true;
            all.push(node);
        }
        self.set_nodes(all, runner)
    }

    pub fn forget(
        &mut self,
        nodes: &[InventoryNode],
        runner: &mut Runner<'_, '_>,
    ) -> Result<(), Failure> {
        self.set_nodes(self.others(nodes), runner)
    }

    fn others(&self, nodes: &[InventoryNode]) -> Vec<InventoryNode> {
        let mut others = self.0.nodes.clone();
        others.retain(|each| nodes.iter().all(|node| node.container != each.container));
        others
    }
}
