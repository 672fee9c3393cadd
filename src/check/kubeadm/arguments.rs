//! Checks the names and values of the components' extra arguments.

use std::collections::HashSet;

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Fix, Traced, quoted};
use crate::base::k8s::fields::Type;
use crate::base::k8s::flag_line::{Arrival, repetition_advice};
use crate::base::k8s::{Component, fields, form, support};
use crate::base::yaml::{Resolved, Value, ValueKind, resolve};
use crate::kubeadm::Release;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let config = subject.config;
    let of_cluster =
        Component::CLUSTER.map(|component| (component, config.cluster, config.release));
    let of_nodes = subject
        .nodes()
        .iter()
        .map(|node| (Component::Kubelet, node.registration, node.release));
    let mut seen = HashSet::new();
    for (component, document, release) in of_cluster.into_iter().chain(of_nodes) {
        for (name, value) in document
            .at(component.args_path())
            .into_iter()
            .flat_map(|arguments| arguments.entries())
        {
            findings.extend(not_a_string(name, value));
            if subject.is_topology() || **name == "secure-port" {
                findings.extend(managed_flag(component, name));
            }
            let is_kinds_own = !name.origin.is_stated() || value.origin.is_derived();
            if is_kinds_own
                || !seen.insert((
                    component,
                    value.origin.statement(),
                    name.as_str(),
                    release.kubernetes,
                ))
            {
                continue;
            }
            if !findings.is_full(Code::UnknownFlag) {
                findings.extend(unknown_flag(component, name, release));
            }
            findings.extend(spelt_twice(
                name,
                value,
                document.at(component.args_path()),
                subject,
            ));
            if component == Component::Kubelet {
                findings.extend(
                    changed_by_systemd(name, value)
                        .or_else(|| wrong_kubelet_flag_type(name, value, release)),
                );
            } else if let Some(text) = value.as_str() {
                findings.extend(wrong_flag_type(component, name, text, value, release));
            }
        }
    }
}

/// Returns the error of an argument that would stop the cluster.
pub(in crate::check) fn fatal_error(
    component: Component,
    name: &Traced<String>,
    value: &Value,
    release: Release,
) -> Option<Finding> {
    unknown_flag(component, name, release)
        .filter(Finding::is_error)
        .or_else(|| not_a_string(name, value))
}

/// Reports a flag that is given as both `max_pods` and `max-pods`. To kind they are two keys, so
/// the component gets both.
fn spelt_twice(
    name: &Traced<String>,
    value: &Value,
    all: Option<&Value>,
    subject: &Subject<'_>,
) -> Option<Finding> {
    if !name.contains('_') {
        return None;
    }
    let usual = name.replace('_', "-");
    let other = all?
        .get(&usual)
        .filter(|other| other.origin.is_stated() && other.as_str() != value.as_str())?;
    let message = format!(
        "{} is the flag {} again, and overrides it",
        quoted(name),
        quoted(&usual)
    );
    let finding =
        Finding::error(Code::DuplicateKey, name.origin, message).fatal_if(subject.is_topology());
    Some(
        finding
            .related(other.origin, "also set here")
            .help("remove one"),
    )
}

/// Warns of a flag that must agree with what kind and kubeadm set elsewhere, and has a field for
/// that.
fn managed_flag(component: Component, name: &Traced<String>) -> Option<Finding> {
    let field = match (component, name.as_str()) {
        (Component::ApiServer | Component::ControllerManager, "service-cluster-ip-range") => {
            "serviceSubnet"
        }
        (Component::ControllerManager, "cluster-cidr") => "podSubnet",
        (Component::ApiServer, "secure-port") => "apiServerPort",
        _ => return None,
    };
    let message = format!(
        "{} changes {} alone, and the rest of the cluster does not follow",
        quoted(name),
        component.program()
    );
    Some(
        Finding::warning(Code::ManagedArgument, name.origin, message)
            .help(format!("use `networking.{field}`")),
    )
}

fn wrong_flag_type(
    component: Component,
    name: &str,
    text: &str,
    value: &Value,
    release: Release,
) -> Option<Finding> {
    // The kubelet expands `$(NAME)` in a pod's command.
    if text.contains("$(")
        || (text.is_empty() && !support::needs_a_value(component, name))
        || not_a_string(name, value).is_some()
    {
        return None;
    }
    let mismatch = form::mismatch(
        support::flag(component, name)?.form,
        text,
        release.kubernetes,
    )?;
    let message = format!(
        "{} exits: {} must be {}, not {}",
        component.program(),
        quoted(name),
        mismatch.wanted,
        quoted(text)
    );
    Some(Finding::error(mismatch.code, value.origin, message).help(mismatch.fix))
}

/// Checks the value of a kubelet's flag, first against the config field that it stands for.
fn wrong_kubelet_flag_type(name: &str, value: &Value, release: Release) -> Option<Finding> {
    let text = Arrival::of(value.as_str()?).value;
    wrong_field_type(name, &text, value, release)
        .or_else(|| wrong_flag_type(Component::Kubelet, name, &text, value, release))
}

fn wrong_field_type(name: &str, text: &str, value: &Value, release: Release) -> Option<Finding> {
    let (_, of_type) = fields::of_kubelet_flag(name)?;
    let fits = match of_type {
        Type::Integer => matches!(resolve(text), Resolved::Integer(_)),
        Type::Duration | Type::Quantity | Type::Keyword(_) => of_type.takes(text),
        _ => true,
    };
    if fits || text.is_empty() {
        return None;
    }
    let message = format!(
        "the kubelet exits: {} must be {}, not {}",
        quoted(name),
        of_type.describe(),
        quoted(text)
    );
    let finding = Finding::error(Code::InvalidValue, value.origin, message).help(of_type.fix(text));
    Some(finding.assuming(super::fields::choices_assumption(of_type, release)))
}

fn not_a_string(name: &str, value: &Value) -> Option<Finding> {
    let (found, help) = match &value.value {
        ValueKind::Plain(text) => match resolve(text) {
            Resolved::String => return None,
            Resolved::Bool(_) => ("a boolean", Fix::Quote(text.clone())),
            Resolved::Integer(_) | Resolved::Float(_) => ("a number", Fix::Quote(text.clone())),
        },
        ValueKind::List(_) | ValueKind::Map(_) => (
            "not one value",
            repetition_advice(name)
                .unwrap_or("write one string, with commas between its parts")
                .into(),
        ),
        _ => return None,
    };
    Some(
        Finding::error(
            Code::ArgNotAString,
            value.origin,
            format!(
                "kubeadm fails: the value of {} is {found}, and must be a string",
                quoted(name)
            ),
        )
        .help(help),
    )
}

/// Reports a kubelet's flag whose spaces, quotes or backslashes change when systemd reads it.
fn changed_by_systemd(name: &str, value: &Value) -> Option<Finding> {
    let written = value.as_str()?;
    let (arrival, name) = (Arrival::of(written), quoted(name));
    let error = |message: String| Finding::error(Code::InvalidValue, value.origin, message);
    let warning = |message: String| Finding::warning(Code::InvalidValue, value.origin, message);
    if let Some(stray) = arrival.stray() {
        let message = format!(
            "the kubelet exits: a space cuts {name}, and it takes {} for a command",
            quoted(stray)
        );
        return Some(
            error(message).help("remove the spaces, or use the kubelet's config instead of a flag"),
        );
    }
    if arrival.runs_on {
        let message = format!(
            "an open quote or a last backslash in {name} joins the kubelet's next flags to it"
        );
        return Some(error(message).help("remove it, or put a backslash before it"));
    }
    if let Some(flag) = arrival.spilt.first() {
        let message = format!(
            "a space cuts {name}, and the kubelet takes {} for another flag",
            quoted(flag)
        );
        return Some(warning(message).help("give each flag its own key"));
    }
    // Quotes and backslashes that bring a space or one of themselves through are meant.
    if arrival.value == written.trim_end_matches(' ')
        || arrival.value.contains([' ', '"', '\'', '\\'])
    {
        return None;
    }
    let message = format!(
        "the kubelet gets {} for {name}, since systemd reads its flags",
        quoted(&arrival.value)
    );
    Some(
        warning(message)
            .help("write just that; to keep a quote or a backslash, put a backslash before it"),
    )
}

fn unknown_flag(component: Component, name: &Traced<String>, release: Release) -> Option<Finding> {
    let program = component.program();
    if name.starts_with('-') {
        let finding = Finding::error(
            Code::UnknownFlag,
            name.origin,
            format!(
                "kubeadm adds the dashes, so {program} exits on {}",
                quoted(&format!("--{}", **name))
            ),
        );
        return Some(finding.help(Fix::write(name, name.trim_start_matches('-'))));
    }
    if component == Component::Etcd {
        return None;
    }
    let minor = release.kubernetes.without_patch();
    let Some(lifetime) = support::flag(component, name).map(|flag| flag.lifetime) else {
        let help = Fix::of_typo(name, support::flag_names(component)).unwrap_or_else(|| {
            format!(
                "compare it with `{program} --help`; allow this code if the flag is new or hidden"
            )
            .into()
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
    if lifetime.may_include(minor) {
        return None;
    }
    let help = match (lifetime.first, lifetime.last) {
        (_, Some(last)) if last < minor => {
            format!("remove it; {last} is the last release known to have it")
        }
        (first, _) => format!("remove it, or use Kubernetes {} or later", first?),
    };
    let finding = Finding::error(
        Code::UnknownFlag,
        name.origin,
        format!(
            "{program} {minor} has no flag {}, and exits on it",
            quoted(name)
        ),
    );
    Some(
        finding
            .fatal_if(support::is_checked(minor))
            .help(help)
            .assuming(release.kubernetes_assumption()),
    )
}
