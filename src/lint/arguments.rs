//! The names and values of extra arguments.

use std::collections::HashSet;

use super::Subject;
use crate::{
    diagnostic::{Code, Finding, Findings, Traced, did_you_mean, quoted},
    k8s::{
        Component,
        fields::{self, Type},
        support,
    },
    kind::{Release, arguments::COMMA_SEPARATED},
    yaml::{Node, Resolved, Value, resolve},
};

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let effect = subject.effect;
    let of_cluster = Component::CLUSTER.map(|component| (component, &effect.cluster, effect.release));
    let of_nodes = subject.nodes().iter().map(|node| (Component::Kubelet, &node.registration, node.release));
    let mut seen = HashSet::new();
    for (component, document, release) in of_cluster.into_iter().chain(of_nodes) {
        for (name, value) in document.at(component.args_path()).into_iter().flat_map(|arguments| arguments.entries()) {
            findings.extend(not_a_string(name, value));
            findings.extend(subject.is_topology().then(|| has_a_field(component, name)).flatten());
            let is_listed = COMMA_SEPARATED.contains(&name.as_str());
            if component == Component::Kubelet && !(is_listed && subject.is_topology()) {
                findings.extend(split_by_spaces(name, value));
            }
            let is_kinds_own = !name.origin.is_stated() || (is_listed && value.origin.is_derived());
            if !is_kinds_own
                && !findings.is_full(Code::UnknownFlag)
                && seen.insert((component, name.as_str(), value.origin.statement(), release.kubernetes))
            {
                findings.extend(unknown_flag(component, name, release));
                findings.extend((component == Component::Kubelet).then(|| wrong_type(name, value)).flatten());
            }
        }
    }
}

/// Why an argument would stop the cluster, if it would.
pub(super) fn fatal_fault(
    component: Component,
    name: &Traced<String>,
    value: &Node,
    release: Release,
) -> Option<Finding> {
    unknown_flag(component, name, release).filter(Finding::is_error).or_else(|| not_a_string(name, value))
}

/// Flags that must agree with what kind and kubeadm set elsewhere.
fn has_a_field(component: Component, name: &Traced<String>) -> Option<Finding> {
    let field = match (component, name.as_str()) {
        (Component::ApiServer | Component::ControllerManager, "service-cluster-ip-range") => "serviceSubnet",
        (Component::ControllerManager, "cluster-cidr") => "podSubnet",
        (Component::ApiServer, "secure-port") => "apiServerPort",
        _ => return None,
    };
    let message =
        format!("{} changes {} alone, and the rest of the cluster does not follow", quoted(name), component.program());
    Some(Finding::warning(Code::ManagedArgument, name.origin, message).help(format!("use `networking.{field}`")))
}

fn wrong_type(name: &str, value: &Node) -> Option<Finding> {
    let (text, (_, of_type)) = (value.as_str()?, fields::of_kubelet_flag(name)?);
    let fits = match of_type {
        Type::Integer => matches!(resolve(text), Resolved::Integer(_)),
        Type::Duration | Type::Quantity | Type::Keyword(_) => of_type.takes(text),
        _ => true,
    };
    let message = format!("the kubelet exits: {} must be {}, not {}", quoted(name), of_type.describe(), quoted(text));
    (!fits && !text.is_empty())
        .then(|| Finding::error(Code::InvalidValue, value.origin, message).help("correct the value"))
}

fn not_a_string(name: &str, value: &Node) -> Option<Finding> {
    let (sort, help) = match &value.value {
        Value::Plain(text) => match resolve(text) {
            Resolved::String => return None,
            Resolved::Bool(_) => ("a boolean", format!("put quotes around it: \"{text}\"")),
            Resolved::Integer(_) | Resolved::Float(_) => ("a number", format!("put quotes around it: \"{text}\"")),
        },
        Value::List(_) | Value::Map(_) => ("not one value", "write one string, with commas between its parts".into()),
        _ => return None,
    };
    Some(
        Finding::error(
            Code::ArgNotAString,
            value.origin,
            format!("kubeadm fails: the value of {} is {sort}, and must be a string", quoted(name)),
        )
        .help(help),
    )
}

/// kubeadm writes the kubelet's arguments on one line, which systemd splits at spaces.
fn split_by_spaces(name: &str, value: &Node) -> Option<Finding> {
    value.as_str().filter(|text| text.trim_end().contains(char::is_whitespace))?;
    let finding = Finding::warning(
        Code::InvalidValue,
        value.origin,
        format!("the kubelet's {} is cut at its first space", quoted(name)),
    );
    Some(finding.help("remove the spaces, or use the kubelet's config instead of a flag"))
}

fn unknown_flag(component: Component, name: &Traced<String>, release: Release) -> Option<Finding> {
    let program = component.program();
    if name.starts_with('-') {
        let finding = Finding::error(
            Code::UnknownFlag,
            name.origin,
            format!("kubeadm adds the dashes, so {program} exits on {}", quoted(&format!("--{}", **name))),
        );
        return Some(finding.help(format!("write {}", quoted(name.trim_start_matches('-')))));
    }
    if component == Component::Etcd {
        return None;
    }
    let minor = release.kubernetes.without_patch();
    let Some(lifetime) = support::flag(component, name) else {
        let help = did_you_mean(name, support::flag_names(component)).unwrap_or_else(|| {
            format!("compare it with `{program} --help`; allow this code if the flag is new or hidden")
        });
        return Some(
            Finding::warning(
                Code::UnknownFlag,
                name.origin,
                format!("{program} is not known to have a flag {}", quoted(name)),
            )
            .help(help),
        );
    };
    if support::checked_around(minor).next().is_none()
        || support::checked_around(minor).any(|checked| lifetime.includes(checked))
    {
        return None;
    }
    let help = match (lifetime.first, lifetime.last) {
        (_, Some(last)) if last < minor => format!("remove it; {last} is the last release known to have it"),
        (first, _) => format!("remove it, or use Kubernetes {} or later", first?),
    };
    let finding = Finding::error(
        Code::UnknownFlag,
        name.origin,
        format!("{program} {minor} has no flag {}, and exits on it", quoted(name)),
    );
    Some(finding.fatal_if(support::is_checked(minor)).help(help).assuming(release.kubernetes_assumption()))
}
