//! Pools, and what differs among the nodes of each.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{FlagValues, LabelValues, Paths, RawPatches, counting, documents, flag_values, labels, labels::Spread};
use crate::{
    diagnostic::{Code, Finding, Findings, Statement, Traced, quoted},
    k8s::{NODE_LABELS, REGISTER_WITH_TAINTS, Taint, control_plane::EXCLUDE_FROM_LOAD_BALANCERS},
    terms::{Mount, PortMapping, Role, numbered},
    topology::{PoolFields, PoolName},
    yaml::Node,
};

pub(crate) struct NodePool {
    pub name: Traced<String>,
    pub role: Role,
    pub image: Option<Traced<String>>,
    pub labels: LabelValues,
    /// Keys of kubeadm's labels that the pool turns off.
    pub absent_labels: Vec<Traced<String>>,
    pub taints: Vec<Traced<Taint>>,
    /// Whether a control plane goes without kubeadm's taints.
    pub schedulable: Option<Traced<bool>>,
    pub mounts: Vec<Traced<Mount>>,
    pub kubelet_args: FlagValues,
    /// Fields of `KubeletConfiguration`, with those that it inherits.
    pub kubelet: Option<Node>,
    pub patches: RawPatches,
    /// Never empty.
    pub nodes: Vec<PoolNode>,
}

pub(crate) struct PoolNode {
    /// The name of its Node object, if the pool gives one.
    pub name: Option<Traced<String>>,
    /// Beside the pool's.
    pub labels: Vec<(String, Traced<String>)>,
    pub ports: Vec<Traced<PortMapping>>,
}

/// How many nodes have drawn from each range of host ports. One in `allNodes` runs through every
/// pool, and one with an anchor through those that alias it.
type PortTurns = HashMap<Statement, usize>;

pub(super) fn all(
    stated: IndexMap<Traced<PoolName>, PoolFields>,
    pool_label: Option<&Traced<String>>,
    paths: &Paths<'_>,
    findings: &mut Findings,
) -> Option<Vec<NodePool>> {
    findings.accept(counting::check(&stated))?;
    let (mut pools, mut port_turns) = (Vec::new(), PortTurns::new());
    for (name, pool) in stated.into_iter().filter(|(_, pool)| counting::count(pool) > 0) {
        let role = counting::role(&name, &pool);
        let name = name.convert(|name| name.0);
        let mut labels = labels::shared(&name, &pool, pool_label, findings);
        let nodes = nodes(&pool, &Spread::new(&pool, &mut labels, findings), &mut port_turns, findings);
        let included = pool.exclude_from_load_balancers.filter(|excluded| !**excluded);
        pools.push(NodePool {
            name,
            role,
            labels,
            absent_labels: Vec::from_iter(
                included.map(|stated| stated.convert(|_| EXCLUDE_FROM_LOAD_BALANCERS.into())),
            ),
            taints: taints(&pool, findings),
            schedulable: schedulable(&pool, role, findings),
            mounts: paths.mounts(&pool.mounts, findings),
            kubelet_args: kubelet_args(&pool, findings),
            kubelet: documents::kubelet(pool.kubelet.config.as_ref(), findings),
            image: pool.image.map(|image| image.convert(|image| image.0)),
            patches: RawPatches { merge: pool.kubeadm_config_patches.0, json: pool.json_patches.0 },
            nodes,
        });
    }
    Some(pools)
}

fn nodes(pool: &PoolFields, spread: &Spread<'_>, port_turns: &mut PortTurns, findings: &mut Findings) -> Vec<PoolNode> {
    let count = counting::count(pool);
    let node = |index: usize| PoolNode {
        name: pool.node_name.as_ref().map(|name| Traced::new(numbered(&name.0, index), name.origin)),
        labels: spread.labels(index, count),
        ports: ports(pool, port_turns, findings),
    };
    (0..count).map(node).collect()
}

fn ports(pool: &PoolFields, turns: &mut PortTurns, findings: &mut Findings) -> Vec<Traced<PortMapping>> {
    let mut mappings = Vec::new();
    for rule in pool.ports.iter() {
        let turn = turns.entry(rule.origin.statement()).or_default();
        if let Some(room) = rule.shared_among().filter(|room| *turn >= *room) {
            let message = format!("this range has {room} host ports, and more nodes than that each need one");
            findings.push(Finding::error(Code::InvalidPort, rule.origin, message).help("widen the range"));
            continue;
        }
        mappings.extend(rule.mappings(*turn).map(|mapping| Traced::new(mapping, rule.origin)));
        *turn += 1;
    }
    mappings
}

fn taints(pool: &PoolFields, findings: &mut Findings) -> Vec<Traced<Taint>> {
    let mut unique = IndexMap::new();
    for taint in pool.taints.iter() {
        let first = unique.entry(taint.0.identity()).or_insert_with(|| Traced::new(taint.0.clone(), taint.origin));
        if first.value != taint.0 {
            let message =
                format!("a node cannot have both {} and {}: they share a key and an effect", first.value, taint.0);
            let finding =
                Finding::error(Code::InvalidTaint, taint.origin, message).related(first.origin, "the other taint");
            findings
                .push(finding.help("remove one; `taints: !reset [...]` drops those of an earlier file or `allNodes`"));
        }
    }
    unique.into_values().collect()
}

fn schedulable(pool: &PoolFields, role: Role, findings: &mut Findings) -> Option<Traced<bool>> {
    let stated = pool.schedulable?;
    if role == Role::ControlPlane {
        return Some(stated);
    }
    if !*stated {
        let message = "`schedulable: false` keeps kubeadm's taints, and a worker has none";
        let help = "give the pool a taint, such as `taints: [\"dedicated:NoSchedule\"]`";
        findings.push(Finding::error(Code::InvalidValue, stated.origin, message).help(help));
    }
    None
}

fn kubelet_args(pool: &PoolFields, findings: &mut Findings) -> FlagValues {
    let mut args = flag_values(&pool.kubelet.args);
    args.retain(|name, _| {
        let field = match name.replace('_', "-").as_str() {
            NODE_LABELS => "labels",
            REGISTER_WITH_TAINTS => "taints",
            _ => return true,
        };
        let message = format!("{} would discard the node's other {field}", quoted(name));
        findings.push(Finding::error(Code::ManagedArgument, name.origin, message).help(format!("use `{field}:`")));
        false
    });
    args
}
