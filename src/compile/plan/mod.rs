//! The plan, which describes each node as it will be once the cluster is up.

pub(super) mod convert;
mod documents;
mod input;
mod metadata;
mod node;
pub(super) mod pools;
mod simulated;
mod spec;
mod steps;
mod summary;
mod table;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use serde::Serialize;

use self::convert::{component_args, values};
pub(crate) use self::documents::{FlatSettings, flatten};
pub(crate) use self::input::PlanInput;
pub(crate) use self::metadata::NodeMetadata;
pub use self::node::PlannedNode;
pub use self::pools::{PlannedPool, Toleration};
pub use self::simulated::SimulatedNode;
pub(crate) use self::spec::{ClusterSpec, NodeSpec, PoolSpec};
pub use self::steps::PlannedStep;
use crate::base::collect::CollectMap;
use crate::base::k8s::{Component, parts};
use crate::kind;
use crate::kind::{Edit, EffectiveConfig, InEffect};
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
    /// The subnet of its pods. With two IP families it is two, with a comma between.
    pub pod_subnet: String,
    /// The subnet of its Services, in the same form.
    pub service_subnet: String,
    /// The real nodes, in the order of the config.
    pub nodes: Vec<PlannedNode>,
    /// The nodes of simulated pools.
    pub simulated: Vec<SimulatedNode>,
    /// The pools that have nodes. A kind config has none.
    #[serde(serialize_with = "pools::by_name")]
    pub pools: Vec<PlannedPool>,
    /// The extra arguments of `apiServer`, `controllerManager`, `scheduler` and `etcd`, kind's own included.
    pub component_args: BTreeMap<String, BTreeMap<String, String>>,
    /// What `fastStart` has set, by its path in kubeadm's `ClusterConfiguration`.
    pub fast_start: BTreeMap<String, String>,
    /// What `fastFailover` has set, by the kind of its kubeadm document and its path there.
    pub fast_failover: BTreeMap<String, String>,
    /// The settings derived for simulated pools, by their paths in a topology.
    pub derived: BTreeMap<String, String>,
    /// The steps of `up`, in order, other than creating the cluster and setting labels and taints.
    pub steps: Vec<PlannedStep>,
    #[serde(skip)]
    pub(crate) provisioning: Provisioning,
    /// KWOK's image, if any pool is simulated.
    #[serde(skip)]
    pub(crate) simulator: Option<String>,
    #[serde(skip)]
    pub(crate) spec: ClusterSpec,
    #[serde(skip)]
    pub(crate) input: PlanInput,
}

impl Plan {
    /// Builds the plan. For a hand-written kind config, `desired_nodes` is empty and `layout` is `None`.
    pub(crate) fn new(
        effect: &EffectiveConfig<'_>,
        desired_nodes: &[DesiredNode],
        layout: Option<&Layout>,
    ) -> Self {
        let nodes: Vec<_> = effect
            .nodes
            .iter()
            .enumerate()
            .map(|(index, node)| PlannedNode::new(effect, node, desired_nodes.get(index), layout))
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
        let metadata: Vec<_> = nodes
            .iter()
            .map(PlannedNode::metadata)
            .chain(simulated.iter().map(SimulatedNode::metadata))
            .collect();
        let subnet = |field| {
            effect
                .cluster
                .str_at(&["networking", field])
                .unwrap_or_default()
                .into()
        };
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
            pod_subnet: subnet("podSubnet"),
            service_subnet: subnet("serviceSubnet"),
            pools: pools::of(&metadata, pool_label),
            nodes,
            simulated,
            spec: ClusterSpec::new(effect, layout),
            input: PlanInput::default(),
            fast_start: fast_start_settings(effect),
            fast_failover: effect.config.fast_failover.iter().cloned().collect(),
            component_args: component_args(&effect.cluster),
        }
    }

    /// The pool of this name.
    pub fn pool(&self, name: &str) -> Option<&PlannedPool> {
        self.pools.iter().find(|pool| pool.name == name)
    }

    /// Returns the index by which a pool's node has its values of `zones` and `spread`.
    pub(crate) fn spread_index(&self, pool: &str, index: usize) -> usize {
        let slots = self.input.options.placement.get(pool);
        let slot = slots.and_then(|slots| slots.get(index));
        slot.map_or(index, |slot| slot.spread_index)
    }

    /// Returns the plan without some of the real nodes. A cluster may have those containers or not.
    pub(crate) fn without(&self, containers: &[String]) -> Self {
        let mut plan = self.clone();
        plan.nodes
            .retain(|node| !containers.contains(&node.container));
        plan.spec.ignored_containers.extend_from_slice(containers);
        plan
    }

    pub(crate) fn ignores(&self, container: &str) -> bool {
        self.spec
            .ignored_containers
            .iter()
            .any(|name| name == container)
    }

    /// Whether the controller manager runs a controller that is on by default, such as `serviceaccount`.
    pub(crate) fn runs_controller(&self, controller: &str) -> bool {
        let flags = self
            .component_args
            .get(Component::ControllerManager.field());
        let Some(controllers) = flags.and_then(|flags| flags.get("controllers")) else {
            return true;
        };
        let has = |wanted: &str| {
            parts(controllers).any(|name| name.trim_end_matches("-controller") == wanted)
        };
        has(controller) || (has("*") && !has(&format!("-{controller}")))
    }
}

fn fast_start_settings(effect: &EffectiveConfig<'_>) -> BTreeMap<String, String> {
    let in_effect = LazyCell::new(|| InEffect::new(kind::settings(&effect.cluster)));
    let wanted = effect.config.tunings().flat_map(Edit::settings);
    wanted
        .filter(|setting| in_effect.holds(setting))
        .filter_map(|setting| Some((setting.path, setting.value?)))
        .collect_map()
}
