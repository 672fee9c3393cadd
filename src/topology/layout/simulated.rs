//! Resolves simulated pools, whose nodes KWOK keeps alive.

use ipnet::IpNet;

use super::NodePool;
use super::pod_blocks::Blocks;
use super::provisioning::needs_apply;
use crate::base::common::numbered;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, quoted};
use crate::base::k8s::kwok;
use crate::base::k8s::resource::{CPU, MEMORY, PODS};
use crate::topology::{Siblings, TopologyFile};

const DEFAULT_RESOURCES: [(&str, &str); 3] = [(CPU, "32"), (MEMORY, "256Gi"), (PODS, "110")];

/// A cluster's simulated pools and their controller. It exists even if they have no nodes, so that
/// `apply` can grow them.
pub(crate) struct Simulation {
    pub image: String,
    /// The simulated pools that have nodes.
    pub pools: Vec<NodePool>,
    /// The cluster's place among `clusters`, and the subnets that its pod subnet must avoid.
    pub siblings: Siblings,
}

impl Simulation {
    /// Returns a simulation with no pools yet, or `None` if no pool is simulated.
    pub(super) fn new(topology: &TopologyFile, findings: &mut Findings) -> Option<Self> {
        let first = topology.pools.values().find(|pool| pool.is_simulated())?;
        findings.push(needs_apply(first.simulated?.origin, "simulated nodes"));
        let mut siblings = topology.siblings.clone().unwrap_or_default();
        let engine = &topology.engine;
        let extra_networks = engine.extra_networks.values().flatten();
        for network in extra_networks.chain(engine.network.as_deref()) {
            let subnets = network.subnets.iter();
            siblings
                .subnets
                .extend(subnets.filter_map(|subnet| subnet.0.parse::<IpNet>().ok()));
        }
        Some(Self {
            image: topology
                .simulator
                .image
                .as_ref()
                .map_or(kwok::IMAGE, |image| &image.0)
                .into(),
            pools: Vec::new(),
            siblings,
        })
    }

    /// Returns an IPv4 pod subnet to replace `default`, for `nodes` nodes that each take a
    /// /`node_mask`. Returns `None` if `default` is to stay.
    pub fn ipv4_pod_subnet(
        &self,
        default: IpNet,
        services: &[IpNet],
        nodes: usize,
        node_mask: u8,
    ) -> Option<IpNet> {
        Blocks {
            siblings: &self.siblings,
            services,
            nodes,
            node_mask,
        }
        .choose(default)
    }

    pub fn node_count(&self) -> usize {
        self.pools.iter().map(|pool| pool.nodes.len()).sum()
    }
}

/// Refuses the label of simulated nodes on a real pool. kindnet and kube-proxy avoid every node
/// that has it, whatever its value.
pub(super) fn label_on_real_pool(pool: &NodePool) -> Option<Finding> {
    let spread = pool
        .nodes
        .first()?
        .labels
        .iter()
        .find(|(key, _)| key == kwok::LABEL)
        .map(|(_, value)| value);
    let origin = pool.labels.get(kwok::LABEL).or(spread)?.origin;
    let message = format!(
        "`{}` marks simulated nodes, and would keep kube-proxy off this real one",
        kwok::LABEL
    );
    Some(Finding::error(Code::ManagedArgument, origin, message).help("use a key of your own"))
}

/// Adds the names, labels, annotations, taint and resources that simulated nodes have by default.
pub(super) fn complete(
    pool: &mut NodePool,
    schedulable: Option<Traced<bool>>,
    findings: &mut Findings,
) {
    for (index, node) in pool.nodes.iter_mut().enumerate() {
        node.name
            .get_or_insert_with(|| Traced::new(numbered(&pool.name, index), pool.name.origin));
    }
    for (name, amount) in DEFAULT_RESOURCES
        .into_iter()
        .filter_map(|(name, text)| Some((name, text.parse().ok()?)))
    {
        pool.resources
            .entry(name.into())
            .or_insert(Traced::new(amount, Origin::DEFAULT));
    }
    let by_default = |value: &str| Traced::new(value.to_owned(), Origin::DEFAULT);
    pool.labels
        .entry(kwok::TYPE_LABEL.0.into())
        .or_insert(by_default(kwok::TYPE_LABEL.1));
    let has_other_label = pool
        .labels
        .insert(kwok::LABEL.into(), by_default("true"))
        .is_some_and(|own| *own != "true");
    let has_other_annotation = pool
        .annotations
        .insert(kwok::MARK.0.into(), kwok::MARK.1.into())
        .is_some_and(|own| own != kwok::MARK.1);
    let clashes = [
        (has_other_label, kwok::LABEL),
        (has_other_annotation, kwok::MARK.0),
        (pool.annotations.contains_key(kwok::MADE), kwok::MADE),
    ];
    for (_, key) in clashes.into_iter().filter(|(is_set, _)| *is_set) {
        let message = format!(
            "this pool sets {}, which only kind-config may set on a simulated node",
            quoted(key)
        );
        findings.push(
            Finding::error(Code::ManagedArgument, pool.name.origin, message).help("remove it"),
        );
    }
    let taint = kwok::taint();
    if schedulable.is_none_or(|schedulable| !*schedulable)
        && pool
            .taints
            .iter()
            .all(|own| own.identity() != taint.identity())
    {
        pool.taints.insert(0, Traced::new(taint, Origin::DEFAULT));
    }
}
