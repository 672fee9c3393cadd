//! Warns of kubelet settings that another setting or another program overrides.

use std::collections::HashSet;

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Traced, quoted};
use crate::base::k8s::overrides::Override;
use crate::base::k8s::{Component, Document, fields, overrides};
use crate::base::options::OutputFormat;
use crate::base::yaml::Value;
use crate::kubeadm::{KubeadmNode, Release};

const HOSTNAME_OVERRIDE: &str = "hostname-override";

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let config = subject.config;
    let all: Vec<Override> = overrides::all()
        .filter(|each| !each.is_kinds || subject.format == OutputFormat::Kind)
        .collect();
    findings.extend(
        all.iter()
            .filter_map(|each| lost(each, config.kubelet.get(each.name)?, config.release)),
    );

    // The nodes of a pool are alike in all this.
    let mut seen = HashSet::new();
    for node in subject
        .nodes()
        .iter()
        .filter(|node| seen.insert(node.origin.occurrence()))
    {
        for each in all.iter().filter(|each| !each.spares_node_patch) {
            let value = match each.name.strip_prefix("--") {
                Some(flag) => node.kubelet_arg(flag),
                None => node.kubelet_patch.and_then(|patch| patch.get(each.name)),
            };
            findings.extend(value.and_then(|value| lost(each, value, node.release)));
        }
        findings.extend(renamed_by_flag(node, subject));
        if subject.is_topology() {
            let flags = node
                .registration
                .at(Component::Kubelet.args_path())
                .into_iter()
                .flat_map(|flags| flags.entries());
            findings.extend(
                flags.filter_map(|(flag, value)| shadowed(flag, value, node, config.kubelet)),
            );
        }
    }
}

fn lost(rule: &Override, value: &Value, release: Release) -> Option<Finding> {
    let json = value.to_json();
    let text = match &json {
        serde_json::Value::String(text) => text.clone(),
        serde_json::Value::Array(items) if items.is_empty() => String::new(),
        serde_json::Value::Null => return None,
        other => other.to_string(),
    };
    if !value.origin.is_stated() || !rule.loses(&text, release.kubernetes) {
        return None;
    }
    let message = format!(
        "this value of `{}` does not hold: {}",
        rule.name.trim_start_matches('-'),
        rule.cause
    );
    Some(Finding::warning(Code::OverriddenSetting, value.origin, message).help(rule.fix))
}

/// Warns of a config field that a flag overrides. A pool's own flag may override the cluster's
/// config.
fn shadowed(
    flag: &Traced<String>,
    value: &Value,
    node: &KubeadmNode<'_>,
    cluster: &Value,
) -> Option<Finding> {
    if !flag.origin.is_stated() || value.origin.is_derived() {
        return None;
    }
    let (path, _) = fields::of_kubelet_flag(flag)?;
    let own = node.kubelet_patch.and_then(|patch| patch.at(&path));
    let field = match own {
        Some(own) => own,
        None if flag.origin.is_inherited() => cluster.at(&path)?,
        None => return None,
    };
    // In a map that kind writes, only the entries that the user added count.
    let field = field
        .entries()
        .map(|(_, entry)| entry)
        .find(|entry| entry.origin.is_stated())
        .unwrap_or(field);
    // Gates are the one setting that the kubelet merges.
    if !field.origin.is_stated()
        || field.is_null()
        || (field.origin.is_inherited() && !flag.origin.is_inherited())
        || path == ["featureGates"]
        || field.as_str() == value.as_str()
    {
        return None;
    }
    let message = format!(
        "the kubelet ignores `{}`, since it also has the flag {}",
        path.join("."),
        quoted(flag)
    );
    let finding = Finding::warning(Code::DuplicateKey, field.origin, message)
        .related(flag.origin, "this wins");
    Some(finding.help("set it in one of the two ways, for `allNodes` and the pool alike"))
}

fn renamed_by_flag(node: &KubeadmNode<'_>, subject: &Subject<'_>) -> Option<Finding> {
    let flag = node
        .kubelet_arg(HOSTNAME_OVERRIDE)
        .filter(|flag| flag.as_str().is_some_and(|name| !name.is_empty()))?;
    let name = node.registration.at(&["nodeRegistration", "name"]);
    let field = if subject.is_topology() {
        "nodeName"
    } else {
        "nodeRegistration.name"
    };
    let help = format!("remove the flag, and name it with `{field}`");
    let certified = name.and_then(|name| name.as_str()).unwrap_or(node.hostname);
    if node.reads == Document::Init && flag.as_str() != Some(certified) {
        let message = format!(
            "kubeadm fails: the first node's certificate names it {}, so it cannot register as {}",
            quoted(certified),
            flag.describe()
        );
        return Some(Finding::error(Code::ManagedArgument, flag.origin, message).help(help));
    }
    let name = name.filter(|name| name.as_str() != flag.as_str())?;
    let message = format!(
        "`{HOSTNAME_OVERRIDE}` names the Node {}, not {}",
        flag.describe(),
        name.describe()
    );
    let finding =
        Finding::error(Code::ManagedArgument, flag.origin, message).fatal_if(subject.is_topology());
    Some(finding.related(name.origin, "this name is lost").help(help))
}
