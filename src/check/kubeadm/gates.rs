//! Checks feature gates, which kubeadm passes on unchecked.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Fix, Origin, Statement, Traced, quoted};
use crate::base::k8s::form::go_boolean;
use crate::base::k8s::{Component, Version, key_of, parts, support};
use crate::base::limits;
use crate::base::yaml::{Value, parse_bool};
use crate::kind::images;
use crate::kubeadm::Release;

struct GateChecker<'a, 'f> {
    top_level: &'a IndexMap<Traced<String>, bool>,
    seen: HashSet<(Statement, &'a str, Version)>,
    findings: &'f mut Findings,
}

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let config = subject.config;
    let mut checker = GateChecker {
        top_level: subject.config.feature_gates,
        seen: HashSet::new(),
        findings,
    };
    let releases: IndexMap<Version, Release> = subject
        .nodes()
        .iter()
        .map(|node| (node.release.kubernetes.without_patch(), node.release))
        .collect();
    for release in releases.values().take(limits::DIAGNOSTICS) {
        for (gate, on) in subject.config.feature_gates {
            checker.gate(gate, Some(*on), gate.origin, *release, true);
        }
        checker.map(config.kubelet, *release, true);
    }
    for component in Component::CONTROL_PLANE {
        checker.argument(
            config.cluster.at(&component.arg_path("feature-gates")),
            config.release,
        );
    }
    for node in subject.nodes() {
        checker.argument(node.kubelet_arg("feature-gates"), node.release);
        if let Some(patch) = node.kubelet_patch {
            checker.map(patch, node.release, true);
        }
    }
    // kind does not wait for kube-proxy.
    checker.map(config.kube_proxy, config.release, false);
}

impl<'a> GateChecker<'a, '_> {
    fn map(&mut self, document: &'a Value, release: Release, is_fatal: bool) {
        for (gate, value) in document
            .get("featureGates")
            .into_iter()
            .flat_map(|gates| gates.entries())
        {
            if let Some(on) = value.as_str().and_then(parse_bool) {
                self.gate(gate, Some(on), gate.origin, release, is_fatal);
            }
        }
    }

    fn argument(&mut self, argument: Option<&'a Value>, release: Release) {
        let Some((text, origin)) =
            argument.and_then(|argument| Some((argument.as_str()?, argument.origin)))
        else {
            return;
        };
        for part in parts(text) {
            let value = part
                .split_once('=')
                .and_then(|(_, value)| go_boolean(value.trim()));
            // A list that was made of the top-level field repeats it.
            if origin.is_derived()
                && value.is_some()
                && self.top_level.get(key_of(part)).copied() == value
            {
                continue;
            }
            self.gate(
                key_of(part).trim_start_matches("kube:"),
                value,
                origin,
                release,
                true,
            );
        }
    }

    fn gate(
        &mut self,
        name: &'a str,
        value: Option<bool>,
        origin: Origin,
        release: Release,
        is_fatal: bool,
    ) {
        let identity = (origin.statement(), name, release.kubernetes.without_patch());
        if self.findings.is_full(Code::FeatureGate) || !self.seen.insert(identity) {
            return;
        }
        if let Some(finding) = check_gate(name, value, origin, release) {
            let is_fatal = is_fatal && finding.is_error();
            self.findings.push(finding.focus(name).fatal_if(is_fatal));
        }
    }
}

fn check_gate(
    name: &str,
    value: Option<bool>,
    origin: Origin,
    release: Release,
) -> Option<Finding> {
    let minor = release.kubernetes.without_patch();
    let error = |message: String| Finding::error(Code::FeatureGate, origin, message);
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Some(
            error(format!(
                "{} is not the name of a feature gate",
                quoted(name)
            ))
            .help("write a name such as `ImageVolume`"),
        );
    }
    let Some(value) = value else {
        return Some(match unusable_gate(name, None, minor) {
            Some((message, fix)) => error(message).help(fix),
            None => error(format!(
                "the feature gate {} must be true or false",
                quoted(name)
            ))
            .help(format!("write `{name}=true` or `{name}=false`")),
        });
    };
    let (message, fix) = unusable_gate(name, Some(value), minor)?;
    let finding = error(message).help(fix);
    Some(
        finding
            .fatal_if(support::is_checked(minor))
            .assuming(release.kubernetes_assumption()),
    )
}

/// Returns a message and a fix if Kubernetes `minor` lacks the gate, or has locked it to the other value.
fn unusable_gate(name: &str, value: Option<bool>, minor: Version) -> Option<(String, Fix)> {
    let Some(gate) = support::gate(name) else {
        let fix = match flag_named(name).or_else(|| Fix::of_typo(name, support::gate_names())) {
            Some(fix) => fix,
            None if minor > images::newest_kubernetes() => return None,
            None => "remove it".into(),
        };
        let message = format!(
            "Kubernetes {minor} has no feature gate {}, and its components exit on it",
            quoted(name)
        );
        return Some((message, fix));
    };
    if let Some(first) = gate.lifetime.first
        && minor < first
    {
        let message = format!(
            "Kubernetes {minor} has no feature gate {name} yet, and its components exit on it"
        );
        let help = format!("remove it, or use Kubernetes {first} or later");
        return Some((message, help.into()));
    }
    if let Some(last) = gate.lifetime.last
        && minor > last
    {
        let message = format!(
            "Kubernetes {minor} no longer has the feature gate {name}, and its components exit on it"
        );
        let help = format!("remove it; {last} was the last release to have it");
        return Some((message, help.into()));
    }
    if let Some((from, locked)) = gate.locked
        && minor >= from
        && value == Some(!locked)
    {
        let message =
            format!("the feature gate {name} is locked to {locked} from Kubernetes {from}");
        return Some((message, "remove it".into()));
    }
    None
}

/// Points to the flag whose name was taken for a gate's, as `AuthorizationMode` for `authorization-mode`.
fn flag_named(name: &str) -> Option<Fix> {
    for component in Component::CONTROL_PLANE
        .into_iter()
        .chain([Component::Kubelet])
    {
        let mut flags = support::flag_names(component);
        if let Some(flag) = flags.find(|flag| flag.replace('-', "").eq_ignore_ascii_case(name)) {
            return Some(
                format!(
                    "remove it, and give {} the flag `{flag}`",
                    component.program()
                )
                .into(),
            );
        }
    }
    None
}
