//! Divides a node's labels between its kubelet and its Machine, from which Cluster API copies some.

use std::collections::BTreeMap;

use super::context::Lowering;
use super::target::not_carried;
use crate::base::common::Role;
use crate::base::diagnostic::quoted;
use crate::base::k8s::control_plane::{self, EXCLUDE_FROM_LOAD_BALANCERS};
use crate::base::k8s::{Version, label};
use crate::kubeadm::DesiredNode;
use crate::topology::layout::NodePool;

const OWN_DOMAIN: &str = "node.cluster.x-k8s.io";

/// What goes in a Machine's `metadata`.
#[derive(PartialEq)]
pub(crate) struct MachineMetadata {
    pub(super) labels: BTreeMap<String, String>,
    pub(super) annotations: BTreeMap<String, String>,
}

impl MachineMetadata {
    /// Returns the labels that Cluster API copies to the Node with its default flags.
    pub fn synced_labels(&self) -> BTreeMap<String, String> {
        let mut labels = self.labels.clone();
        labels.retain(|key, _| is_synced_label(key));
        labels
    }

    pub fn synced_annotations(&self) -> BTreeMap<String, String> {
        let mut annotations = self.annotations.clone();
        annotations.retain(|key, _| label::is_in_domain(key, OWN_DOMAIN));
        annotations
    }
}

fn is_synced_label(key: &str) -> bool {
    key.starts_with("node-role.kubernetes.io/")
        || label::is_in_domain(key, "node-restriction.kubernetes.io")
        || label::is_in_domain(key, OWN_DOMAIN)
}

impl Lowering<'_> {
    /// Returns what to ask of kubeadm for a node, and what to put on its Machine.
    pub(super) fn divide_metadata(
        &mut self,
        pool: &NodePool,
        desired: &DesiredNode,
        kubernetes: Version,
    ) -> (DesiredNode, MachineMetadata) {
        let mut for_kubeadm = desired.clone();
        let mut machine = MachineMetadata {
            labels: BTreeMap::new(),
            annotations: desired.annotations.clone(),
        };
        for (key, value) in &desired.labels {
            if label::kubelet_may_set(key) && !is_synced_label(key) {
                continue;
            }
            for_kubeadm.labels.remove(key);
            machine.labels.insert(key.clone(), value.value.clone());
            if !is_synced_label(key) {
                let message = format!(
                    "the label {} reaches only the Machine: a kubelet may not set it, and Cluster API does not copy it",
                    quoted(key)
                );
                let help = "use a key of your own, or match it with the Cluster API manager's `--additional-sync-machine-labels`";
                self.findings.push(not_carried(value.origin, message, help));
            }
        }
        for key in desired.annotations.keys() {
            if !label::is_in_domain(key, OWN_DOMAIN) {
                let origin = self
                    .target
                    .origin_of(&["pools", &pool.name, "annotations", key]);
                let message = format!(
                    "the annotation {} reaches only the Machine: Cluster API does not copy it",
                    quoted(key)
                );
                let help = format!(
                    "use a key under `{OWN_DOMAIN}`, or match it with the Cluster API manager's `--additional-sync-machine-annotations`"
                );
                self.findings.push(not_carried(origin, message, &help));
            }
        }
        if pool.role == Role::ControlPlane {
            self.report_kubeadms_label(desired);
            // A lone node takes ordinary pods, as it does with kind.
            if self.layout.node_count() == 1 && pool.schedulable.is_none() {
                for_kubeadm.absent_taints = control_plane::taints(kubernetes).collect();
            }
        }
        (for_kubeadm, machine)
    }

    fn report_kubeadms_label(&mut self, desired: &DesiredNode) {
        let with_a_value = desired
            .labels
            .get(EXCLUDE_FROM_LOAD_BALANCERS)
            .filter(|value| !value.is_empty());
        for setting in desired.absent_labels.iter().chain(with_a_value) {
            self.findings.push(not_carried(
                setting.origin,
                format!("kubeadm always gives a control plane the label {EXCLUDE_FROM_LOAD_BALANCERS}, with no value"),
                "change it with `kubectl label` on each new control plane",
            ));
        }
    }
}
