//! Checks that the control planes fit one KubeadmControlPlane, which has one template and no zone.

use indexmap::IndexSet;

use super::context::Lowering;
use super::group::MachineGroup;
use super::target::not_carried;
use crate::base::common::Role;
use crate::base::diagnostic::{Code, Finding, Traced, listed};
use crate::base::k8s::label;

impl Lowering<'_> {
    /// Returns the values of the control planes' `zones`.
    pub(super) fn control_plane_zones(&self) -> IndexSet<Traced<String>> {
        let mut zones = IndexSet::new();
        for pool in &self.layout.pools {
            for (key, values) in &pool.spread {
                if pool.role == Role::ControlPlane && key == label::ZONE {
                    zones.extend(values.iter().cloned());
                }
            }
        }
        zones
    }

    /// Whether it is certain which zone the control planes are in. If not, it warns that they get no label.
    pub(super) fn can_label_zone(&mut self, zones: &IndexSet<Traced<String>>) -> bool {
        // A generated DevCluster allows control planes in just these zones.
        let is_certain = zones.len() == 1 && self.target.infrastructure.is_none();
        if !is_certain && let Some(zone) = zones.first() {
            self.findings.push(not_carried(
                zone.origin,
                "the control planes get no zone label: Cluster API spreads them over the cluster's failure domains, from one template",
                "allow this code; a cloud provider's controller sets the label",
            ));
        }
        is_certain
    }

    /// Makes one group of the control planes.
    pub(super) fn control_plane(&mut self, groups: Vec<MachineGroup>) -> Option<MachineGroup> {
        let mut groups = groups.into_iter();
        let mut first = groups.next()?;
        let mut last_pool = first.pool.clone();
        for other in groups {
            first.replicas += other.replicas;
            if other.spec != first.spec {
                self.findings.push(difference(&first, &other));
            }
            last_pool = other.pool;
        }
        if first.replicas.is_multiple_of(2) {
            let message = format!(
                "Cluster API refuses {} control planes, since etcd runs on them",
                first.replicas
            );
            let origin = self.target.origin_of(&["pools", &last_pool, "count"]);
            self.findings.push(
                Finding::error(Code::EvenControlPlanes, origin, message).help("use an odd number"),
            );
        }
        Some(first)
    }
}

fn difference(first: &MachineGroup, other: &MachineGroup) -> Finding {
    let mut keys = IndexSet::new();
    for (one, another) in [(first, other), (other, first)] {
        for (key, value) in &one.desired.labels {
            if another.desired.labels.get(key) != Some(value) {
                keys.insert(format!("the label {key}"));
            }
        }
    }
    if first.taints != other.taints {
        keys.insert("their taints".into());
    }
    if keys.is_empty() {
        keys.insert("their settings".into());
    }
    let message = format!(
        "Cluster API makes all control planes from one template, but these differ in {}",
        listed(keys)
    );
    if first.pool != other.pool {
        return Finding::error(Code::ControlPlanesDiffer, other.pool.origin, message)
            .related(first.pool.origin, "the first pool of control planes")
            .help("make them one pool with a `count`, and move what differs to a pool of workers");
    }
    let spread = other
        .spread
        .iter()
        .find(|label| !first.spread.contains(label));
    let origin = spread.map_or(other.pool.origin, |(_, value)| value.origin);
    Finding::error(Code::ControlPlanesDiffer, origin, message)
        .help("use `spread` and `${node.index}` only in pools of workers")
}
