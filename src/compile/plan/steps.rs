//! Describes the steps of `up` for `plan` to show.

use serde::Serialize;

use super::PlannedNode;
use crate::base::diagnostic::counted;
use crate::topology::layout::provisioning::{CoreDns, ImageOrigin, Provisioning, StepList};

/// A step of `up`, other than creating the cluster and setting labels and taints.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PlannedStep {
    /// `build`, `pull`, `network`, `registry`, `cache`, `sysctls`, `resources`, `load`, `simulate`, `coreDNS`, `apply`, `manifest`,
    /// `helm`, `wait`, `exec` or `run`. It is `skip` for a step whose `when` is false, and the name of the list
    /// for a step of `sharedSetup`, `onFailure` or `teardown`.
    pub kind: &'static str,
    /// What it does, for people.
    pub description: String,
}

/// Lists the steps in order. `simulation` is KWOK's image and the number of simulated nodes.
pub(super) fn of(
    provisioning: &Provisioning,
    nodes: &[PlannedNode],
    simulation: Option<(&str, usize)>,
) -> Vec<PlannedStep> {
    let mut steps = Vec::new();
    let mut add = |kind, description| steps.push(PlannedStep { kind, description });
    for image in &provisioning.images {
        match &image.origin {
            Some(ImageOrigin::Build(build)) => add(
                "build",
                format!("build {} from {}", image.source, build.context),
            ),
            Some(ImageOrigin::Pull) => add(
                "pull",
                format!("pull {} if the engine lacks it", image.source),
            ),
            None => {}
        }
    }
    for network in provisioning
        .network
        .iter()
        .chain(&provisioning.extra_networks)
    {
        add(
            "network",
            format!("network {} {}", network.name, network.subnets.join(" "))
                .trim_end()
                .into(),
        );
    }
    if let Some(registry) = &provisioning.registry {
        add(
            "registry",
            format!("registry {} at {}", registry.name, registry.host()),
        );
    }
    for cache in &provisioning.caches {
        add(
            "cache",
            format!("cache {} in {}", cache.registry, cache.name),
        );
    }
    if nodes.iter().any(|node| !node.sysctls.is_empty()) {
        add("sysctls", "set the nodes' sysctls".into());
    }
    if nodes.iter().any(|node| !node.resources.is_empty()) {
        add("resources", "give the nodes their sizes".into());
    }
    for image in &provisioning.images {
        let pools = image
            .pools
            .as_ref()
            .map(|pools| format!(" (in {})", pools.join(", ")));
        add(
            "load",
            format!("load {}{}", image.source, pools.unwrap_or_default()),
        );
    }
    if let Some((image, count)) = simulation {
        add(
            "simulate",
            format!("simulate {} with {image}", counted(count, "node")),
        );
    }
    if !provisioning.core_dns.is_empty() {
        add("coreDNS", describe_dns(&provisioning.core_dns));
    }
    steps.extend(of_list(&provisioning.setup));
    for (name, list) in [
        ("sharedSetup", &provisioning.shared_setup),
        ("onFailure", &provisioning.on_failure),
        ("teardown", &provisioning.teardown),
    ] {
        for step in of_list(list) {
            steps.push(PlannedStep {
                kind: if step.kind == "skip" { step.kind } else { name },
                description: format!("{name}: {}", step.description),
            });
        }
    }
    steps
}

/// Describes the steps of a list, with those that are skipped in their places.
fn of_list(list: &StepList) -> Vec<PlannedStep> {
    let mut steps = Vec::new();
    for step in list.iter() {
        steps.push(PlannedStep {
            kind: step.action.field(),
            description: step.title.clone(),
        });
    }
    for step in list.skipped.iter().rev() {
        let description = format!("skip {} (`when` is false)", step.title);
        steps.insert(
            step.position,
            PlannedStep {
                kind: "skip",
                description,
            },
        );
    }
    steps
}

fn describe_dns(dns: &CoreDns) -> String {
    let mut parts = Vec::new();
    if !dns.forward.is_empty() {
        parts.push(format!("forward to {}", dns.forward.join(" ")));
    }
    parts.extend(
        dns.hosts
            .iter()
            .map(|(name, address)| format!("{name} is {address}")),
    );
    if !dns.extra.is_empty() {
        parts.push(counted(dns.extra.len(), "extra line"));
    }
    format!("configure CoreDNS: {}", parts.join(", "))
}
