//! Resolves the fields of each pool into a [`NodePool`].

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use indexmap::IndexMap;

use super::flags::{FlagValues, flags_of};
use super::labels::Spread;
use super::provisioning::needs_apply;
use super::{
    LabelValues, NodePool, Paths, PoolNode, RawPatches, counting, documents, labels, resources,
    simulated, sysctls,
};
use crate::base::collect::CollectMap;
use crate::base::common::{PortMapping, Role, numbered};
use crate::base::diagnostic::{Code, Finding, Findings, Statement, Traced, quoted};
use crate::base::k8s::control_plane::EXCLUDE_FROM_LOAD_BALANCERS;
use crate::base::k8s::{Component, NODE_LABELS, REGISTER_WITH_TAINTS, Taint};
use crate::base::placement::Slot;
use crate::topology::{PoolFields, PoolName};

/// How many nodes have drawn from each range of host ports. One in `allNodes` runs through every
/// pool, and one with an anchor through those that alias it.
type PortTurns = HashMap<Statement, usize>;

/// Resolves the pools that have nodes. Returns `None` if they are over a limit or have no control
/// plane.
pub(super) fn all(
    pools: IndexMap<Traced<PoolName>, PoolFields>,
    pool_label: Option<&Traced<String>>,
    paths: &Paths<'_>,
    findings: &mut Findings,
) -> Option<Vec<NodePool>> {
    if let Err(finding) = counting::check(&pools) {
        if finding.code != Code::NoControlPlane || !findings.has_pruned_values() {
            findings.push(*finding);
        }
        return None;
    }
    let mut resolved = Vec::new();
    let mut port_turns = PortTurns::new();
    for (name, mut whole) in pools {
        let count = counting::count(&whole);
        if count == 0 {
            continue;
        }
        let role = counting::role(&name, &whole);
        let name = name.convert(|name| name.0);
        let slots = std::mem::take(&mut whole.slots);
        let depends_on_index = !whole.per_node.is_empty()
            || whole.node_name.is_some()
            || whole.ports.iter().next().is_some();
        let index_placeholder = whole.placeholders.index;
        for (fields, indexes) in split_by_node(whole, count) {
            let mut labels = labels::shared(&name, &fields, pool_label, findings);
            let spread = Spread::new(&fields, &mut labels, findings);
            let is_first = indexes.start == 0;
            if is_first {
                findings.extend(spread.unused(count));
            }
            let nodes = nodes(&fields, indexes, &slots, &spread, &mut port_turns, findings);
            resolved.push(NodePool {
                // One copy for each pool is enough, and a long list for each node would be costly.
                spread: if is_first { spread.lists() } else { Vec::new() },
                index_placeholder,
                combinations: spread.combinations(),
                depends_on_index,
                ..node_pool(&name, role, fields, labels, nodes, paths, findings)
            });
        }
    }
    Some(resolved)
}

/// Returns a pool's fields with the indexes of the nodes that have them. There is one entry, unless
/// placeholders make the nodes differ.
fn split_by_node(pool: PoolFields, count: usize) -> Vec<(PoolFields, Range<usize>)> {
    if pool.per_node.is_empty() {
        return vec![(pool, 0..count)];
    }
    let nodes = pool.per_node.into_iter().enumerate();
    nodes
        .map(|(index, fields)| (fields, index..index + 1))
        .collect()
}

fn node_pool(
    name: &Traced<String>,
    role: Role,
    fields: PoolFields,
    labels: LabelValues,
    nodes: Vec<PoolNode>,
    paths: &Paths<'_>,
    findings: &mut Findings,
) -> NodePool {
    let mut absent_labels = Vec::new();
    if let Some(excluded) = fields.exclude_from_load_balancers
        && !*excluded
    {
        absent_labels.push(Traced::new(
            EXCLUDE_FROM_LOAD_BALANCERS.into(),
            excluded.origin,
        ));
    }
    let mut pool = NodePool {
        name: name.clone(),
        role,
        is_simulated: fields.is_simulated(),
        annotations: annotations(&fields, findings),
        sysctls: sysctls::of(&fields, findings),
        resources: resources::of(&fields, findings),
        labels,
        absent_labels,
        taints: taints(&fields, findings),
        schedulable: schedulable(&fields, role, findings),
        mounts: paths.mounts(&fields.mounts, findings),
        kubelet_args: kubelet_args(&fields, findings),
        kubelet: documents::kubelet(fields.kubelet.config.as_ref(), findings),
        image: fields.image.map(|image| image.convert(|image| image.0)),
        machine_template: fields.machine_template,
        patches: RawPatches {
            merge: fields.kubeadm_config_patches.0,
            json: fields.json_patches.0,
        },
        spread: Vec::new(),
        index_placeholder: None,
        combinations: 1,
        depends_on_index: false,
        nodes,
    };
    if pool.is_simulated {
        simulated::complete(&mut pool, fields.schedulable, findings);
    } else {
        findings.extend(simulated::label_on_real_pool(&pool));
    }
    pool
}

fn annotations(pool: &PoolFields, findings: &mut Findings) -> BTreeMap<String, String> {
    if !pool.is_simulated()
        && let Some(key) = pool.annotations.keys().next()
    {
        findings.push(needs_apply(key.origin, "an annotation"));
    }
    pool.annotations
        .iter()
        .map(|(key, value)| (key.as_str().into(), value.clone().unwrap_or_default()))
        .collect_map()
}

fn nodes(
    pool: &PoolFields,
    indexes: Range<usize>,
    slots: &[Slot],
    spread: &Spread<'_>,
    port_turns: &mut PortTurns,
    findings: &mut Findings,
) -> Vec<PoolNode> {
    let count = counting::count(pool);
    let mut nodes = Vec::new();
    for (number, index) in indexes.enumerate() {
        let (name, slot) = (pool.node_name.as_ref(), slots.get(index));
        nodes.push(PoolNode {
            container: slot.map(|slot| slot.container.clone()),
            name: name.map(|name| Traced::new(numbered(&name.0, number), name.origin)),
            labels: spread.labels(slot.map_or(index, |slot| slot.spread_index), count),
            ports: ports(pool, port_turns, findings),
        });
    }
    nodes
}

fn ports(
    pool: &PoolFields,
    turns: &mut PortTurns,
    findings: &mut Findings,
) -> Vec<Traced<PortMapping>> {
    let mut mappings = Vec::new();
    for rule in pool.ports.iter() {
        let turn = turns.entry(rule.origin.statement()).or_default();
        if let Some(room) = rule.shared_among()
            && *turn >= room
        {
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
    if pool.is_simulated() {
        return None;
    }
    let schedulable = pool.schedulable?;
    if role == Role::ControlPlane {
        return Some(schedulable);
    }
    if !*schedulable {
        let message = "`schedulable: false` keeps kubeadm's taints, and a worker has none";
        let help = "give the pool a taint, such as `taints: [\"dedicated:NoSchedule\"]`";
        findings.push(Finding::error(Code::InvalidValue, schedulable.origin, message).help(help));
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
