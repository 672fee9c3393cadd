//! Turns each pool into nodes of the kind config.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::context::Lowering;
use crate::base::common::{Mount, Role};
use crate::base::diagnostic::Traced;
use crate::base::k8s::control_plane;
use crate::base::yaml::{Budget, Size};
use crate::kind::{Config, ConfigNode, Patch};
use crate::kubeadm::{DesiredNode, Phases, Registration};

/// The mounts that cluster-wide settings need, such as registry files and component volumes.
pub(super) struct SharedMounts {
    pub control_planes: Vec<Traced<Mount>>,
    pub all: Vec<Traced<Mount>>,
}

impl SharedMounts {
    fn of(&self, role: Role) -> impl Iterator<Item = &Traced<Mount>> {
        let for_role = if role == Role::ControlPlane {
            &self.control_planes[..]
        } else {
            &[]
        };
        for_role.iter().chain(&self.all)
    }

    fn size(&self, role: Role) -> Size {
        let mut total = Size::default();
        for mount in self.of(role) {
            let paths = Size::text(&mount.host_path).plus(Size::text(&mount.container_path));
            total = total.plus(paths.at_least(Size::LONG_FORM));
        }
        total
    }
}

impl Lowering<'_, '_> {
    /// Adds the nodes to `config`, and returns their desired states. `raw` has the top-level
    /// patches.
    pub(super) fn nodes(
        &mut self,
        shared: &SharedMounts,
        raw: &[Rc<Patch>],
        config: &mut Config,
    ) -> Option<Vec<DesiredNode>> {
        let (layout, node_count) = (self.layout, self.layout.node_count());
        let own_patches: Vec<_> = layout
            .pools
            .iter()
            .map(|pool| self.read_patches(&pool.patches))
            .collect();
        let kubelets = self.pool_kubelets(raw, &own_patches, config)?;
        let phases = Phases::of(
            layout
                .pools
                .iter()
                .flat_map(|pool| pool.nodes.iter().map(|_| pool.role)),
        );
        let mut budget = Budget::new("the mounts, once for each node,");
        let mut desired_nodes = Vec::with_capacity(node_count);

        for ((pool, own_patches), kubelet) in layout.pools.iter().zip(own_patches).zip(kubelets) {
            self.findings.accept(budget.spend(
                shared.size(pool.role).times(pool.nodes.len()),
                pool.name.origin,
            ))?;
            let for_kubelet = kubelet.as_ref().map(|kubelet| &kubelet.mount);
            let mounts: IndexSet<_> = pool
                .mounts
                .iter()
                .chain(shared.of(pool.role))
                .chain(for_kubelet)
                .collect();
            let (image, version) = self.releases.of_pool(pool);
            let kubernetes = self.releases.release(pool).kubernetes;
            let kubelet_patch = kubelet.as_ref().map(|kubelet| &kubelet.patch);

            for node in &pool.nodes {
                let desired = DesiredNode::new(pool, node, kubernetes);
                let requested = if node_count == 1 {
                    &for_single_node(&desired)
                } else {
                    &desired
                };
                let origin = kubelet_patch.map(|patch| patch.origin);
                let body = Registration {
                    pool,
                    node,
                    desired: requested,
                    kubernetes,
                    kubelet_patch: origin,
                }
                .patch();
                let mut patches = Vec::new();
                if !body.is_empty_map() {
                    patches.push(Patch::generated(phases.document(config.nodes.len()), body));
                }
                patches.extend_from_slice(&own_patches);
                config.nodes.push(ConfigNode {
                    origin: pool.name.origin,
                    container: node.container.clone(),
                    role: Traced::new(pool.role, pool.name.origin),
                    image: image.clone(),
                    version,
                    labels: IndexMap::new(),
                    mounts: mounts.iter().copied().cloned().collect(),
                    ports: node.ports.clone(),
                    patches,
                    kubelet_patch: kubelet_patch.cloned(),
                });
                desired_nodes.push(desired);
            }
        }
        Some(desired_nodes)
    }
}

/// Returns what to ask of kubeadm for the only node of a cluster. kind removes kubeadm's taints
/// from that node itself, and fails if they are missing. It also removes the label that excludes
/// the node from load balancers, so only `apply` can set that.
fn for_single_node(desired: &DesiredNode) -> DesiredNode {
    let mut requested = DesiredNode {
        absent_taints: Vec::new(),
        ..desired.clone()
    };
    requested
        .labels
        .remove(control_plane::EXCLUDE_FROM_LOAD_BALANCERS);
    requested
}
