//! A real node's size, against its kubelet's settings, its own pods and the engine.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, quoted};
use crate::base::k8s::resource::{CPU, MEASURED, MEMORY, PODS};
use crate::base::k8s::{Quantity, resource};
use crate::kind::{
    EffectiveConfig, EffectiveNode, KubeletSettings, Quantities, Reservations, Shortfall,
};
use crate::kubeadm::DesiredNode;
use crate::topology::Amount;

const MIB: i128 = 1 << 20;
/// For each resource, what kubeadm's four static pods, kindnet with kube-proxy, and CoreDNS ask for.
const REQUESTS: [(&str, [Quantity; 3]); 3] = [
    (
        CPU,
        [
            Quantity::thousandths(650),
            Quantity::thousandths(100),
            Quantity::thousandths(200),
        ],
    ),
    (
        MEMORY,
        [
            Quantity::whole(100 * MIB),
            Quantity::whole(50 * MIB),
            Quantity::whole(140 * MIB),
        ],
    ),
    (
        PODS,
        [Quantity::whole(4), Quantity::whole(2), Quantity::whole(2)],
    ),
];

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    for (node, intent) in subject.nodes().iter().zip(subject.intents) {
        if intent
            .resources
            .keys()
            .all(|name| resource::is_extended(name))
        {
            continue;
        }
        let kubelet = KubeletSettings::of(subject.effect, node);
        for (name, amount) in &intent.resources {
            findings.extend(too_small(name, amount, node, subject));
            if let Some((origin, cause, help)) = conflict(name, amount, &kubelet) {
                let message = format!(
                    "the node cannot offer just this much {}: {cause}",
                    quoted(name)
                );
                let finding = Finding::error(Code::ResourceConflict, amount.origin, message);
                findings.push(finding.related(origin, "stated here").help(help));
            }
        }
    }
}

/// The other setting's place, what it does, and the cure.
fn conflict(
    name: &str,
    amount: &Amount,
    kubelet: &KubeletSettings<'_>,
) -> Option<(Origin, &'static str, &'static str)> {
    let stated = |flag, field| {
        let value = kubelet.get(flag, field)?;
        Some(Traced::new(
            value
                .as_str()
                .filter(|text| !["", "0"].contains(text) || flag == "reserved-cpus")?,
            value.origin,
        ))
    };
    match name {
        CPU => {
            if let Some(cpus) =
                stated("reserved-cpus", "reservedSystemCPUs").filter(|cpus| !cpus.is_empty())
            {
                let help = "reserve an amount instead, as with `kubeReserved: {cpu: 100m}`, or remove this";
                return Some((cpus.origin, "a list of reserved CPUs decides that", help));
            }
        }
        MEMORY => {
            if let Some(policy) = stated("memory-manager-policy", "memoryManagerPolicy")
                .filter(|policy| **policy == "Static")
            {
                return Some((
                    policy.origin,
                    "the static memory policy needs each reservation spelt out",
                    "remove one of the two",
                ));
            }
        }
        PODS => {
            let most = stated("max-pods", "maxPods")
                .filter(|most| Quantity::parse(most) != Some(amount.quantity));
            let other = most.or(stated("pods-per-core", "podsPerCore"))?;
            return Some((
                other.origin,
                "the kubelet has another limit on pods",
                "remove one of the two",
            ));
        }
        _ => {}
    }
    let origin = Reservations::of(kubelet)
        .in_both_lists(name)
        .filter(|_| MEASURED.contains(&name))?
        .origin;
    Some((
        origin,
        "both of the kubelet's reservations are stated for it",
        "leave one of them for kind-config to work out",
    ))
}

fn too_small(
    name: &str,
    amount: &Traced<Amount>,
    node: &EffectiveNode<'_>,
    subject: &Subject<'_>,
) -> Option<Finding> {
    let (_, requests) = REQUESTS.iter().find(|(each, _)| *each == name)?;
    let is_here = [
        node.node.is_control_plane(),
        subject.config().networking.has_default_cni(),
        subject.config().is_single_node(),
    ];
    let (mut needed, mut first_without) = (Quantity::ZERO, None);
    for ((request, is_here), pods) in
        requests
            .iter()
            .zip(is_here)
            .zip(["the control plane's pods", "kindnet", "CoreDNS"])
    {
        if is_here {
            needed = needed.plus(*request);
        }
        if amount.quantity < needed {
            first_without.get_or_insert(pods);
        }
    }
    let message = format!(
        "{} of {} leaves no room for {}",
        amount.text,
        quoted(name),
        first_without?
    );
    let finding = Finding::error(Code::ResourceConflict, amount.origin, message);
    Some(
        finding
            .fatal_if(is_here[0] && amount.quantity < requests[0])
            .help(format!("give {} {needed} or more", *node.name)),
    )
}

/// Sizes and reservations that an engine of this capacity cannot give.
pub(crate) fn past_the_engine(
    effect: &EffectiveConfig<'_>,
    intents: &[DesiredNode],
    capacity: &Quantities,
    findings: &mut Findings,
) {
    for (node, intent) in effect.nodes.iter().zip(intents) {
        let reservations = Reservations::of(&KubeletSettings::of(effect, node));
        if let Some((name, reserved)) = reservations.past(capacity)
            && let Some(all) = capacity.get(name)
        {
            let message = format!(
                "the kubelet exits: more {} is reserved than the {all} that the engine has",
                quoted(name)
            );
            let help = "a reservation is what pods may not use; to give a node a size, state its `resources`";
            findings
                .push(Finding::error(Code::ResourceConflict, reserved.origin, message).help(help));
            continue;
        }
        for (name, amount) in &intent.resources {
            let size = Quantities::from([(name.clone(), amount.quantity)]);
            let (Err(Shortfall { most, .. }), Some(all)) =
                (reservations.flags(&size, capacity), capacity.get(name))
            else {
                continue;
            };
            let left = if most == *all {
                String::new()
            } else {
                format!(", of which the kubelet's settings leave {most}")
            };
            let message = format!(
                "this is more {} than a node can have: the engine has {all}{left}",
                quoted(name)
            );
            let help = format!(
                "state {most} or less, give the engine more, or make the pool `simulated: true`"
            );
            findings
                .push(Finding::error(Code::ResourceConflict, amount.origin, message).help(help));
        }
    }
}
