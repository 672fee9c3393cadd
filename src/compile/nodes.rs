//! From pools to nodes. Whether a node's patch is `InitConfiguration` or `JoinConfiguration` is decided here, once.

use std::{cell::LazyCell, collections::HashMap, rc::Rc};

use indexmap::IndexSet;

use super::{
    Compiler, Intent,
    components::set_arg,
    kubelet::{PATCHES_FOLDER, PoolKubelet, RealKubelet},
    versions::Releases,
};
use crate::{
    diagnostic::{Code, Finding, Origin, Statement, Traced, past_limit, quoted},
    k8s::{Component, Document, control_plane, label},
    kind::{Config, ConfigNode, NODE_LABELS, Patch, REGISTER_WITH_TAINTS, Release, TAINTS_PATH, taint_node},
    limits,
    terms::{Mount, PortMapping, Role, numbered},
    topology::{PoolFields, PoolName},
    yaml::{Budget, Node, Size},
};

/// What pools take from the rest of the topology.
pub(super) struct Shared {
    pub releases: Releases,
    pub mounts: Vec<Traced<Mount>>,
    pub control_plane_mounts: Vec<Traced<Mount>>,
    pub kubelet_config: Option<Node>,
    pub raw_patches: Vec<Rc<Patch>>,
}

#[derive(Clone, Copy)]
struct Counted<'a> {
    name: &'a Traced<PoolName>,
    pool: &'a PoolFields,
    role: Role,
    count: usize,
}

/// The nodes so far.
struct Progress {
    is_single_node: bool,
    has_control_plane: bool,
    /// How many nodes have drawn from each host range. One in `allNodes` runs through every pool, and one
    /// with an anchor through those that alias it.
    port_turns: HashMap<Statement, usize>,
    intents: Vec<Intent>,
}

impl<'a> Compiler<'a, '_> {
    pub(super) fn nodes(&mut self, shared: &Shared, config: &mut Config) -> Option<Vec<Intent>> {
        let pools = self.findings.accept(self.counted(shared))?;
        let total: usize = pools.iter().map(|pool| pool.count).sum();
        let mut progress = Progress {
            is_single_node: total == 1,
            has_control_plane: false,
            port_turns: HashMap::new(),
            intents: Vec::with_capacity(total),
        };
        let read = |Counted { pool, .. }: &Counted<'_>| {
            Patch::read_all(&pool.kubeadm_config_patches, &pool.json_patches, self.reader, self.findings)
        };
        let raw_patches: Vec<_> = pools.iter().map(read).collect();
        let kubelets = self.kubelets(&pools, &raw_patches, shared, config)?;
        for ((pool, raw_patches), kubelet) in pools.into_iter().zip(raw_patches).zip(kubelets) {
            self.pool(pool, &raw_patches, kubelet.as_ref(), shared, config, &mut progress);
        }
        Some(progress.intents)
    }

    fn kubelets(
        &mut self,
        pools: &[Counted<'_>],
        raw_patches: &[Vec<Rc<Patch>>],
        shared: &Shared,
        config: &Config,
    ) -> Option<Vec<Option<PoolKubelet>>> {
        let release = |pool: &PoolFields| {
            let (image, version) = shared.releases.of_pool(pool.image.as_ref());
            Release::new(config.kind_version, version, image.is_some())
        };
        let (first, own) = pools.iter().zip(raw_patches).find(|(pool, _)| pool.role == Role::ControlPlane)?;
        let real =
            LazyCell::new(|| RealKubelet::new(config, &[&shared.raw_patches[..], own].concat(), release(first.pool)));
        let all_nodes = shared.kubelet_config.as_ref();
        let of_pool = |Counted { name, pool, .. }: &Counted<'_>| {
            self.pool_kubelet(name.origin, pool.kubelet.config.as_ref(), all_nodes, &real, config, release(pool))
        };
        Some(pools.iter().map(of_pool).collect())
    }

    /// The pools that have nodes, if they are within the limits.
    fn counted(&self, shared: &Shared) -> Result<Vec<Counted<'a>>, Box<Finding>> {
        let size = |mounts: &[Traced<Mount>]| {
            mounts.iter().fold(Size::default(), |size, mount| {
                size.plus(
                    Size::text(&mount.host_path).plus(Size::text(&mount.container_path)).at_least(Size::LONG_FORM),
                )
            })
        };
        let (of_all, of_control_planes) = (size(&shared.mounts), size(&shared.control_plane_mounts));
        let mut budget = Budget::new("the mounts, once for each node,");
        let (mut pools, mut nodes, mut ports) = (Vec::new(), 0_usize, 0_usize);
        let mut left_out = Origin::DEFAULT;
        for (name, pool) in &self.topology.pools {
            let by_name = if name.0 == Role::ControlPlane.as_str() { Role::ControlPlane } else { Role::Worker };
            let role = pool.role.map_or(by_name, |role| *role);
            let count = pool.count.map_or(1, |count| usize::try_from(*count).unwrap_or(usize::MAX));
            let origin = pool.count.map_or(name.origin, |count| count.origin);
            if role == Role::ControlPlane || by_name == Role::ControlPlane {
                left_out = pool.role.filter(|_| role == Role::Worker).map_or(origin, |role| role.origin);
            }
            nodes = nodes.saturating_add(count);
            if nodes > limits::NODES {
                return Err(past_limit::too_many_nodes(origin).into());
            }
            for rule in &pool.ports {
                ports += rule.per_node() * count;
                if ports > limits::PORT_MAPPINGS {
                    return Err(past_limit::too_many_ports(rule.origin).into());
                }
            }
            budget.spend(
                of_all.plus(of_control_planes.times((role == Role::ControlPlane).into())).times(count),
                origin,
            )?;
            pools.extend((count > 0).then_some(Counted { name, pool, role, count }));
        }
        if pools.iter().all(|pool| pool.role != Role::ControlPlane) {
            let help = "give a pool `role: control-plane` and a count of 1 or more";
            return Err(Finding::error(
                Code::NoControlPlane,
                left_out,
                "this leaves the cluster without a control plane",
            )
            .help(help)
            .into());
        }
        Ok(pools)
    }

    fn pool(
        &mut self,
        counted: Counted<'_>,
        raw_patches: &[Rc<Patch>],
        kubelet: Option<&PoolKubelet>,
        shared: &Shared,
        config: &mut Config,
        progress: &mut Progress,
    ) {
        let Counted { name, pool, role, count } = counted;
        let (image, version) = shared.releases.of_pool(pool.image.as_ref());
        let release = Release::new(config.kind_version, version, image.is_some());
        let (pool_intent, spread) = self.intent(name, pool, role, release.kubernetes);

        let mut mounts: IndexSet<_> =
            pool.mounts.iter().filter_map(|rule| self.paths.mount(rule, self.findings)).collect();
        mounts.extend(
            shared.control_plane_mounts.iter().filter(|_| role == Role::ControlPlane).chain(&shared.mounts).cloned(),
        );
        mounts.extend(kubelet.as_ref().map(|kubelet| kubelet.mount.clone()));

        let mut common = self.kubelet_args(pool);
        if let Some(taints) = taints(&pool_intent, role, release, progress.is_single_node, name.origin) {
            common.set(&TAINTS_PATH, taints);
        }
        if let Some(kubelet) = &kubelet {
            common.set(&["patches", "directory"], Node::text(PATCHES_FOLDER, kubelet.patch.origin.or(name.origin)));
        }

        for index in 0..count {
            let mut intent = pool_intent.clone();
            intent.labels.extend(spread.labels(index, count));

            let mut patch = Node::empty_map(name.origin);
            if let Some(node_name) = &pool.node_name {
                patch.set(&["nodeRegistration", "name"], Node::text(numbered(&node_name.0, index), node_name.origin));
            }
            if let Some(labels) = node_labels(&intent, progress.is_single_node) {
                patch.set(&Component::Kubelet.arg_path(NODE_LABELS), Node::text(labels, name.origin.derived()));
            }
            patch.merge_patch(&common);

            let runs_init = role == Role::ControlPlane && !std::mem::replace(&mut progress.has_control_plane, true);
            let reads = if runs_init { Document::Init } else { Document::Join };
            let generated = (!patch.is_empty_map()).then(|| Patch::generated(reads, patch));
            config.nodes.push(ConfigNode {
                origin: name.origin,
                role: Traced::new(role, name.origin),
                image: image.clone(),
                version,
                mounts: mounts.iter().cloned().collect(),
                ports: self.ports(pool, progress),
                patches: generated.into_iter().chain(raw_patches.iter().cloned()).collect(),
                kubelet_patch: kubelet.as_ref().map(|kubelet| kubelet.patch.clone()),
                ..ConfigNode::default()
            });
            progress.intents.push(intent);
        }
    }

    fn kubelet_args(&mut self, pool: &PoolFields) -> Node {
        let mut patch = Node::empty_map(Origin::DEFAULT);
        for (name, value) in &pool.kubelet.args {
            let field = match name.0.replace('_', "-").as_str() {
                NODE_LABELS => "labels",
                REGISTER_WITH_TAINTS => "taints",
                _ => {
                    set_arg(&mut patch, Component::Kubelet, name, Node::text(value.as_str(), value.origin));
                    continue;
                }
            };
            let finding = Finding::error(
                Code::ManagedArgument,
                name.origin,
                format!("{} would discard the node's other {field}", quoted(&name.0)),
            );
            self.findings.push(finding.help(format!("use `{field}:`")));
        }
        patch
    }

    fn ports(&mut self, pool: &PoolFields, progress: &mut Progress) -> Vec<Traced<PortMapping>> {
        let mut mappings = Vec::new();
        for rule in &pool.ports {
            let turn = progress.port_turns.entry(rule.origin.statement()).or_default();
            if let Some(room) = rule.shared_among().filter(|room| *turn >= *room) {
                let finding = Finding::error(
                    Code::InvalidPort,
                    rule.origin,
                    format!("this range has {room} host ports, and more nodes than that each need one"),
                );
                self.findings.push(finding.help("widen the range"));
                continue;
            }
            mappings.extend(rule.mappings(*turn).map(|mapping| Traced::new(mapping, rule.origin)));
            *turn += 1;
        }
        mappings
    }
}

/// The labels that the kubelet may set and that kind will leave alone, sorted.
fn node_labels(intent: &Intent, is_single_node: bool) -> Option<String> {
    let is_kept = |key: &str| {
        label::kubelet_may_set(key) && !(is_single_node && key == control_plane::EXCLUDE_FROM_LOAD_BALANCERS)
    };
    let labels: Vec<String> =
        intent.labels.iter().filter(|(key, _)| is_kept(key)).map(|(key, value)| format!("{key}={}", **value)).collect();
    (!labels.is_empty()).then(|| labels.join(","))
}

/// `nodeRegistration.taints`, unless kubeadm's defaults will do. The list replaces those defaults.
fn taints(intent: &Intent, role: Role, release: Release, is_single_node: bool, origin: Origin) -> Option<Node> {
    // kind removes a lone node's defaults itself, and fails if they are not there to remove.
    let drops_defaults = !intent.absent_taints.is_empty() && !is_single_node;
    let defaults: Vec<_> = control_plane::taints(release.kubernetes).filter(|_| role == Role::ControlPlane).collect();
    if !drops_defaults && intent.taints.iter().all(|own| defaults.contains(own)) {
        return None;
    }
    let kept = defaults
        .iter()
        .filter(|default| !drops_defaults && intent.taints.iter().all(|own| own.identity() != default.identity()));
    let own = intent.taints.iter().map(|taint| taint_node(taint, taint.origin));
    Some(Node::list(kept.map(|default| taint_node(default, origin)).chain(own), origin.derived()))
}
