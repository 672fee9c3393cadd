//! Defines a resolved pool and its nodes.

use std::collections::BTreeMap;

use super::flags::FlagValues;
use super::{Amounts, LabelValues, RawPatches};
use crate::base::common::{Mount, PortMapping, Role};
use crate::base::diagnostic::{Origin, Traced};
use crate::base::k8s::Taint;
use crate::base::yaml::Value;
use crate::topology::ObjectReference;

/// A group of nodes with the same settings. If placeholders make a pool's nodes differ, each node
/// becomes a `NodePool` of its own, with the pool's name.
pub(crate) struct NodePool {
    pub name: Traced<String>,
    pub role: Role,
    pub is_simulated: bool,
    pub image: Option<Traced<String>>,
    pub machine_template: Option<Traced<ObjectReference>>,
    pub labels: LabelValues,
    /// Keys of kubeadm's labels that the pool turns off.
    pub absent_labels: Vec<Traced<String>>,
    pub taints: Vec<Traced<Taint>>,
    pub annotations: BTreeMap<String, String>,
    pub sysctls: BTreeMap<String, String>,
    pub resources: Amounts,
    /// Whether a control plane goes without kubeadm's taints.
    pub schedulable: Option<Traced<bool>>,
    pub mounts: Vec<Traced<Mount>>,
    pub kubelet_args: FlagValues,
    /// Fields of `KubeletConfiguration`, with those that it inherits.
    pub kubelet: Option<Value>,
    pub patches: RawPatches,
    /// The keys of `zones` and `spread`, each with its values. Only a pool's first part has them.
    pub spread: Vec<(String, Vec<Traced<String>>)>,
    /// The place where a setting uses `${node.index}`, other than a name, a port or a size.
    pub index_placeholder: Option<Origin>,
    /// The number of combinations of the values of `zones` and `spread`.
    pub combinations: usize,
    /// Whether its nodes differ by their indexes in more than those values.
    pub depends_on_index: bool,
    /// The nodes, of which there is at least one.
    pub nodes: Vec<PoolNode>,
}

/// The settings that differ among the nodes of a pool.
pub(crate) struct PoolNode {
    /// The name of its container, if that is not the one that kind would give it.
    pub container: Option<String>,
    /// The name of its Node object, if the pool gives one.
    pub name: Option<Traced<String>>,
    /// The labels that it has in addition to the pool's.
    pub labels: Vec<(String, Traced<String>)>,
    pub ports: Vec<Traced<PortMapping>>,
}
