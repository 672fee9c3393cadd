//! Checks a real node's `resources` against its kubelet's settings, its own pods and the engine.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, quoted};
use crate::base::k8s::resource::{CPU, MEASURED, MEMORY, PODS};
use crate::base::k8s::{Quantity, resource};
use crate::base::yaml::Value;
use crate::kind::{
    EffectiveConfig, EffectiveNode, KubeletSettings, Quantities, Reservations, Shortfall,
};
use crate::kubeadm::DesiredNode;
use crate::topology::Amount;

const MIB: i128 = 1 << 20;

/// Pods that Kubernetes or kind runs on a node, and the sum of their requests.
struct SystemPods {
    name: &'static str,
    millicores: i128,
    mebibytes: i128,
    count: i128,
}

/// kubeadm's four static pods.
const CONTROL_PLANE: SystemPods = SystemPods {
    name: "the control plane's pods",
    millicores: 650,
    mebibytes: 100,
    count: 4,
};
/// kindnet, together with kube-proxy.
const KINDNET: SystemPods = SystemPods {
    name: "kindnet",
    millicores: 100,
    mebibytes: 50,
    count: 2,
};
const CORE_DNS: SystemPods = SystemPods {
    name: "CoreDNS",
    millicores: 200,
    mebibytes: 140,
    count: 2,
};

impl SystemPods {
    fn request(&self, resource: &str) -> Option<Quantity> {
        match resource {
            CPU => Some(Quantity::thousandths(self.millicores)),
            MEMORY => Some(Quantity::whole(self.mebibytes * MIB)),
            PODS => Some(Quantity::whole(self.count)),
            _ => None,
        }
    }
}

/// A setting of the kubelet that keeps a node from offering an exact amount of a resource.
struct Conflict {
    origin: Origin,
    cause: &'static str,
    help: &'static str,
}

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
            if let Some(Conflict {
                origin,
                cause,
                help,
            }) = conflict(name, amount, &kubelet)
            {
                let message = format!(
                    "the node cannot offer just this much {}: {cause}",
                    quoted(name)
                );
                let finding = Finding::error(Code::ResourceConflict, amount.origin, message);
                findings.push(finding.related(origin, "set here").help(help));
            }
        }
    }
}

fn conflict(name: &str, amount: &Amount, kubelet: &KubeletSettings<'_>) -> Option<Conflict> {
    let conflict = |setting: &Value, cause, help| {
        Some(Conflict {
            origin: setting.origin,
            cause,
            help,
        })
    };
    match name {
        CPU => {
            if let Some(cpus) = kubelet.get("reserved-cpus", "reservedSystemCPUs")
                && cpus.as_str().is_some_and(|list| !list.is_empty())
            {
                let help = "reserve an amount instead, as with `kubeReserved: {cpu: 100m}`, or remove this";
                return conflict(cpus, "a list of reserved CPUs decides that", help);
            }
        }
        MEMORY => {
            if let Some(policy) = kubelet.get("memory-manager-policy", "memoryManagerPolicy")
                && policy.as_str() == Some("Static")
            {
                let cause = "the static memory policy needs each reservation spelt out";
                return conflict(policy, cause, "remove one of the two");
            }
        }
        PODS => {
            let limit = other_pod_limit(amount, kubelet)?;
            return conflict(
                limit,
                "the kubelet has another limit on pods",
                "remove one of the two",
            );
        }
        _ => {}
    }
    if !MEASURED.contains(&name) {
        return None;
    }
    Some(Conflict {
        origin: Reservations::of(kubelet).in_both_lists(name)?.origin,
        cause: "both of the kubelet's reservations are set for it",
        help: "leave one of them for kind-config to work out",
    })
}

/// Returns a setting that limits the number of pods to something other than `amount`.
fn other_pod_limit<'a>(amount: &Amount, kubelet: &'a KubeletSettings<'_>) -> Option<&'a Value> {
    // The kubelet takes 0 for unset.
    let is_set = |value: &Value| !matches!(value.as_str(), None | Some("" | "0"));
    if let Some(max_pods) = kubelet.get("max-pods", "maxPods")
        && is_set(max_pods)
        && max_pods.as_str().and_then(Quantity::parse) != Some(amount.quantity)
    {
        return Some(max_pods);
    }
    kubelet
        .get("pods-per-core", "podsPerCore")
        .filter(|value| is_set(value))
}

/// Reports an amount that leaves no room for the system's own pods on `node`.
fn too_small(
    name: &str,
    amount: &Traced<Amount>,
    node: &EffectiveNode<'_>,
    subject: &Subject<'_>,
) -> Option<Finding> {
    let mut on_node = Vec::new();
    if node.node.is_control_plane() {
        on_node.push(CONTROL_PLANE);
    }
    if subject.config().networking.has_default_cni() {
        on_node.push(KINDNET);
    }
    if subject.config().is_single_node() {
        on_node.push(CORE_DNS);
    }

    let mut needed = Quantity::ZERO;
    let mut first_without_room = None;
    for pods in on_node {
        needed = needed.plus(pods.request(name)?);
        if amount.quantity < needed {
            first_without_room.get_or_insert(pods.name);
        }
    }
    let message = format!(
        "{} of {} leaves no room for {}",
        amount.text,
        quoted(name),
        first_without_room?
    );
    let stops_control_plane =
        node.node.is_control_plane() && amount.quantity < CONTROL_PLANE.request(name)?;
    Some(
        Finding::error(Code::ResourceConflict, amount.origin, message)
            .fatal_if(stops_control_plane)
            .help(format!("give {} {needed} or more", *node.name)),
    )
}

/// Reports the sizes and reservations that an engine with this capacity cannot give.
pub(crate) fn check_capacity(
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
            let help = "a reservation is what pods may not use; to give a node a size, set its `resources`";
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
                "set {most} or less, give the engine more, or make the pool `simulated: true`"
            );
            findings
                .push(Finding::error(Code::ResourceConflict, amount.origin, message).help(help));
        }
    }
}
