//! Pools, and what differs among the nodes of each.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use indexmap::IndexMap;

use super::flags::{FlagValues, flags_of};
use super::labels::Spread;
use super::{NodePool, Paths, PoolNode, RawPatches, counting, documents, labels};
use crate::base::common::{PortMapping, Role, numbered};
use crate::base::diagnostic::{Code, Finding, Findings, Statement, Traced, quoted};
use crate::base::k8s::control_plane::EXCLUDE_FROM_LOAD_BALANCERS;
use crate::base::k8s::{Component, NODE_LABELS, REGISTER_WITH_TAINTS, Taint};
use crate::topology::{PoolFields, PoolName};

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
    for (name, mut whole) in stated
        .into_iter()
        .filter(|(_, pool)| counting::count(pool) > 0)
    {
        let (role, count) = (counting::role(&name, &whole), counting::count(&whole));
        let name = name.convert(|name| name.0);
        let per_node = std::mem::take(&mut whole.per_node);
        let parts: Vec<(PoolFields, Range<usize>)> = if per_node.is_empty() {
            vec![(whole, 0..count)]
        } else {
            per_node
                .into_iter()
                .enumerate()
                .map(|(index, fields)| (fields, index..index + 1))
                .collect()
        };
        for (pool, indexes) in parts {
            let mut labels = labels::shared(&name, &pool, pool_label, findings);
            let spread = Spread::new(&pool, &mut labels, findings);
            if indexes.start == 0 {
                findings.extend(spread.unused(count));
            }
            let nodes = nodes(&pool, indexes, &spread, &mut port_turns, findings);
            let included = pool
                .exclude_from_load_balancers
                .filter(|excluded| !**excluded);
            let mut made = NodePool {
                name: name.clone(),
                role,
                is_simulated: pool.is_simulated(),
                annotations: annotations(&pool, findings),
                sysctls: super::sysctls::of(&pool, findings),
                resources: super::resources::of(&pool, findings),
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
                patches: RawPatches {
                    merge: pool.kubeadm_config_patches.0,
                    json: pool.json_patches.0,
                },
                nodes,
            };
            if made.is_simulated {
                super::simulated::complete(&mut made, pool.schedulable, findings);
            } else {
                findings.extend(super::simulated::label_on_real_pool(&made));
            }
            pools.push(made);
        }
    }
    Some(pools)
}

fn annotations(pool: &PoolFields, findings: &mut Findings) -> BTreeMap<String, String> {
    findings.extend(
        pool.annotations
            .keys()
            .next()
            .filter(|_| !pool.is_simulated())
            .map(|key| super::provisioning::needs_apply(key.origin, "an annotation")),
    );
    pool.annotations
        .iter()
        .map(|(key, value)| (key.as_str().into(), value.clone().unwrap_or_default()))
        .collect()
}

fn nodes(
    pool: &PoolFields,
    indexes: Range<usize>,
    spread: &Spread<'_>,
    port_turns: &mut PortTurns,
    findings: &mut Findings,
) -> Vec<PoolNode> {
    let count = counting::count(pool);
    let node = |index: usize| PoolNode {
        name: pool
            .node_name
            .as_ref()
            .map(|name| Traced::new(numbered(&name.0, index - indexes.start), name.origin)),
        labels: spread.labels(index, count),
        ports: ports(pool, port_turns, findings),
    };
    indexes.clone().map(node).collect()
}

fn ports(
    pool: &PoolFields,
    turns: &mut PortTurns,
    findings: &mut Findings,
) -> Vec<Traced<PortMapping>> {
    let mut mappings = Vec::new();
    for rule in pool.ports.iter() {
        let turn = turns.entry(rule.origin.statement()).or_default();
        if let Some(room) = rule.shared_among().filter(|room| *turn >= *room) {
            let message =
                format!("this range has {room} host ports, and more nodes than that each need one");
            findings.push(
                Finding::error(Code::InvalidPort, rule.origin, message).help("widen the range"),
            );
            continue;
        }
        mappings.extend(
            rule.mappings(*turn)
                .map(|mapping| Traced::new(mapping, rule.origin)),
        );
        *turn += 1;
    }
    mappings
}

fn taints(pool: &PoolFields, findings: &mut Findings) -> Vec<Traced<Taint>> {
    let mut unique = IndexMap::new();
    for taint in pool.taints.iter() {
        let first = unique
            .entry(taint.0.identity())
            .or_insert_with(|| Traced::new(taint.0.clone(), taint.origin));
        if first.value != taint.0 {
            let message = format!(
                "a node cannot have both {} and {}: they share a key and an effect",
                first.value, taint.0
            );
            let finding = Finding::error(Code::InvalidTaint, taint.origin, message)
                .related(first.origin, "the other taint");
            findings.push(finding.help(
                "remove one; `taints: !reset [...]` drops those of an earlier file or `allNodes`",
            ));
        }
    }
    unique.into_values().collect()
}

fn schedulable(pool: &PoolFields, role: Role, findings: &mut Findings) -> Option<Traced<bool>> {
    let stated = pool.schedulable.filter(|_| !pool.is_simulated())?;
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
    let mut args = flags_of(Component::Kubelet, &pool.kubelet.args);
    args.retain(|name, _| {
        let field = match name.replace('_', "-").as_str() {
            NODE_LABELS => "labels",
            REGISTER_WITH_TAINTS => "taints",
            _ => return true,
        };
        let message = format!("{} would discard the node's other {field}", quoted(name));
        findings.push(
            Finding::error(Code::ManagedArgument, name.origin, message)
                .help(format!("use `{field}:`")),
        );
        false
    });
    args
}
