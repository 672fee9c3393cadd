//! Each node as it will be.

mod metadata;
mod pools;
mod simulated;
mod spec;
mod steps;
mod summary;
mod table;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

pub(crate) use self::metadata::NodeMetadata;
pub use self::pools::{PlannedPool, Toleration};
pub use self::simulated::SimulatedNode;
pub(crate) use self::spec::{ClusterSpec, NodeSpec};
pub use self::steps::PlannedStep;
use crate::base::common::{Mount, PortMapping, Role};
use crate::base::diagnostic::Traced;
use crate::base::k8s::{Component, NODE_LABELS, REGISTER_WITH_TAINTS, Taint};
use crate::base::yaml::Value;
use crate::kind;
use crate::kind::defaults::OWN_KUBELET_ARGS;
use crate::kind::{Deferred, Edit, EffectiveConfig, EffectiveNode, InEffect};
use crate::kubeadm::DesiredNode;
use crate::topology::layout::Layout;
use crate::topology::layout::provisioning::Provisioning;

/// A cluster as it will be. It displays as a table, and serializes as `plan -o json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Plan {
    /// The cluster's name.
    pub name: String,
    /// Its kubeconfig context.
    pub context: String,
    /// The real nodes, in the order of the config.
    pub nodes: Vec<PlannedNode>,
    /// The nodes of simulated pools.
    pub simulated: Vec<SimulatedNode>,
    /// The pools that have nodes. A kind config has none.
    #[serde(serialize_with = "by_name")]
    pub pools: Vec<PlannedPool>,
    /// The extra arguments of `apiServer`, `controllerManager`, `scheduler` and `etcd`, kind's own included.
    pub component_args: BTreeMap<String, BTreeMap<String, String>>,
    /// What `fastStart` has set, by its path in kubeadm's `ClusterConfiguration`.
    pub fast_start: BTreeMap<String, String>,
    /// What was worked out for simulated pools, by its path in a topology.
    pub derived: BTreeMap<String, String>,
    /// What `up` does beside creating the cluster and marking its nodes, in order.
    pub steps: Vec<PlannedStep>,
    #[serde(skip)]
    pub(crate) provisioning: Provisioning,
    /// KWOK's image, if any pool is simulated.
    #[serde(skip)]
    pub(crate) simulator: Option<String>,
    #[serde(skip)]
    pub(crate) spec: ClusterSpec,
}

/// One node as it will be once deferred changes are made.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlannedNode {
    /// The name of the Node object.
    pub name: String,
    /// The name of its container.
    pub container: String,
    /// Its pool, if it comes from a topology.
    pub pool: Option<String>,
    /// Its role.
    pub role: Role,
    /// Its image, unless that is kind's default.
    pub image: Option<String>,
    /// The document that it reads: `InitConfiguration` or `JoinConfiguration`.
    pub kubeadm: &'static str,
    /// Its labels, kubeadm's included, less those that the kubelet takes from the machine.
    pub labels: BTreeMap<String, String>,
    /// Its taints, kubeadm's included.
    pub taints: Vec<Taint>,
    /// The annotations that the topology states.
    pub annotations: BTreeMap<String, String>,
    /// Its kernel settings.
    pub sysctls: BTreeMap<String, String>,
    /// What the topology states of its `status.allocatable`.
    pub resources: BTreeMap<String, String>,
    /// The part of its labels and taints which no kind config can say.
    pub deferred: Deferred,
    /// Its published ports.
    pub ports: Vec<PortMapping>,
    /// Its mounts.
    pub mounts: Vec<Mount>,
    /// Its kubelet's extra arguments, less kind's own and those for labels and taints.
    pub kubelet_args: BTreeMap<String, String>,
    #[serde(skip)]
    pub(crate) spec: NodeSpec,
}

impl Plan {
    /// A kind config has no intents and no layout.
    pub(crate) fn new(
        effect: &EffectiveConfig<'_>,
        intents: &[DesiredNode],
        layout: Option<&Layout>,
    ) -> Self {
        let nodes: Vec<_> = effect
            .nodes
            .iter()
            .enumerate()
            .map(|(index, node)| PlannedNode::new(effect, node, intents.get(index), layout))
            .collect();
        let pool_label = layout.and_then(|layout| layout.pool_label.as_deref());
        let provisioning = layout
            .map(|layout| layout.provisioning.clone())
            .unwrap_or_default();
        let simulated = simulated::nodes(
            layout.map_or(&[], Layout::simulated_pools),
            effect.release.kubernetes,
        );
        let simulator = layout.and_then(|layout| Some(layout.simulation.as_ref()?.image.clone()));
        let marks: Vec<_> = nodes
            .iter()
            .map(PlannedNode::metadata)
            .chain(simulated.iter().map(SimulatedNode::metadata))
            .collect();
        Self {
            steps: steps::of(
                &provisioning,
                &nodes,
                simulator.as_deref().map(|image| (image, simulated.len())),
            ),
            simulator,
            derived: effect.config.derived.iter().cloned().collect(),
            provisioning,
            name: effect.config.name.value.clone(),
            context: kind::context(&effect.config.name),
            pools: pools::of(&marks, pool_label),
            nodes,
            simulated,
            spec: ClusterSpec::new(effect),
            fast_start: tuned(effect),
            component_args: Component::CLUSTER
                .into_iter()
                .map(|component| {
                    (
                        component.field().into(),
                        arguments(&effect.cluster, component).collect(),
                    )
                })
                .collect(),
        }
    }

    /// The pool of this name.
    pub fn pool(&self, name: &str) -> Option<&PlannedPool> {
        self.pools.iter().find(|pool| pool.name == name)
    }
}

impl PlannedNode {
    fn new(
        cluster: &EffectiveConfig<'_>,
        effect: &EffectiveNode<'_>,
        intent: Option<&DesiredNode>,
        layout: Option<&Layout>,
    ) -> Self {
        let deferred = intent
            .map(|intent| Deferred::new(effect, intent))
            .unwrap_or_default();
        let mut labels = effect.labels.clone();
        labels.extend(deferred.labels.clone());
        labels.retain(|key, _| !deferred.remove_labels.contains(key));
        let is_shown = |name: &str| {
            ![NODE_LABELS, REGISTER_WITH_TAINTS].contains(&name)
                && !OWN_KUBELET_ARGS.contains(&name)
        };
        Self {
            name: effect.name.value.clone(),
            container: effect.container.clone(),
            pool: intent.map(|intent| intent.pool.clone()),
            role: effect.node.role.value,
            image: effect.node.image.as_ref().map(|image| image.value.clone()),
            kubeadm: effect.reads.kind(),
            labels,
            taints: [deferred.taints.clone(), values(&effect.taints)].concat(),
            deferred,
            annotations: intent
                .map(|intent| intent.annotations.clone())
                .unwrap_or_default(),
            sysctls: intent
                .map(|intent| intent.sysctls.clone())
                .unwrap_or_default(),
            resources: intent.map(resources).unwrap_or_default(),
            ports: values(&effect.node.ports),
            mounts: values(&effect.node.mounts),
            kubelet_args: arguments(&effect.registration, Component::Kubelet)
                .filter(|(name, _)| is_shown(name))
                .collect(),
            spec: NodeSpec::new(cluster, effect, intent, layout),
        }
    }
}

fn resources(intent: &DesiredNode) -> BTreeMap<String, String> {
    intent
        .resources
        .iter()
        .map(|(name, amount)| (name.clone(), amount.text.clone()))
        .collect()
}

fn tuned(effect: &EffectiveConfig<'_>) -> BTreeMap<String, String> {
    let in_effect = LazyCell::new(|| InEffect::new(kind::settings(&effect.cluster)));
    let wanted = effect.config.tunings().flat_map(Edit::settings);
    wanted
        .filter(|setting| in_effect.holds(setting))
        .filter_map(|setting| Some((setting.path, setting.value?)))
        .collect()
}

fn values<'a, T: Clone + 'a>(items: impl IntoIterator<Item = &'a Traced<T>>) -> Vec<T> {
    items.into_iter().map(|item| item.value.clone()).collect()
}

fn arguments(document: &Value, component: Component) -> impl Iterator<Item = (String, String)> {
    let entries = document
        .at(component.args_path())
        .into_iter()
        .flat_map(|arguments| arguments.entries());
    entries.map(|(name, value)| match value.to_json() {
        serde_json::Value::String(text) => (name.value.clone(), text),
        other => (name.value.clone(), other.to_string()),
    })
}

fn by_name<S: Serializer>(pools: &[PlannedPool], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pools.iter().map(|pool| (&pool.name, pool)))
}
