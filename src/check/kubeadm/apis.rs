//! Checks the APIs that `runtimeConfig` turns on, and the APIs and gates that a feature gate needs.

use indexmap::IndexMap;

use super::Subject;
use super::values::by_release;
use crate::base::diagnostic::{Code, Finding, Findings, Fix, Origin, Traced, quoted};
use crate::base::k8s::form::go_boolean;
use crate::base::k8s::support::Lifetime;
use crate::base::k8s::{Component, Milestone, parts, rows, support};
use crate::base::limits;
use crate::kubeadm::Release;

/// An entry of the API server's `runtime-config` or `feature-gates`: its key, value and origin.
type Toggle<'a> = (&'a str, Option<bool>, Origin);

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let (config, release) = (subject.config, subject.config.release);
    for (api, value) in config.runtime_config {
        let is_name = !api.is_empty()
            && api
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"./-".contains(&byte));
        if !is_name || (!value.is_empty() && go_boolean(value).is_none()) {
            let message = format!(
                "the API server exits on the runtime config {}",
                quoted(&format!("{}={value}", **api))
            );
            let help = "write an API and true or false, such as `resource.k8s.io/v1beta1: true`";
            return findings
                .push(Finding::error(Code::InvalidValue, api.origin, message).help(help));
        }
    }
    let apis = toggles(subject, "runtime-config", config.runtime_config);
    if release.kubernetes.has(Milestone::Supported) {
        findings.extend(
            apis.iter()
                .take(limits::DIAGNOSTICS)
                .filter_map(|(api, _, origin)| unknown_api(api, *origin, release)),
        );
    }
    let gates = toggles(subject, "feature-gates", config.feature_gates);
    if !gates.is_empty() {
        check_gate_requirements(&gates, &apis, subject, findings);
    }
}

/// Whether a hand-written config sets this flag of the API server in a patch, which replaces the top-level field.
fn is_patched(flag: &str, subject: &Subject<'_>) -> bool {
    let list = subject
        .config
        .cluster
        .at(&Component::ApiServer.arg_path(flag));
    !subject.is_topology()
        && list.is_some_and(|list| list.origin.is_stated() && !list.origin.is_derived())
}

fn check_gate_requirements(
    gates: &[Toggle<'_>],
    apis: &[Toggle<'_>],
    subject: &Subject<'_>,
    findings: &mut Findings,
) {
    let release = subject.config.release;
    for [gate, needs, minors, default, severity] in
        rows(include_str!("../../base/data/gate-needs.tsv"))
    {
        let Some((_, Some(true), origin)) = find(gates, gate) else {
            continue;
        };
        if !Lifetime::of_range(minors).includes(release.kubernetes) {
            continue;
        }
        let first = needs.split(' ').next().unwrap_or_default();
        let (state, field, flag, value) = if needs.contains('/') {
            // Any one of the APIs will do.
            let state = needs
                .split(' ')
                .filter_map(|api| is_served(api, apis))
                .max();
            (state, "runtimeConfig", "runtime-config", "\"true\"")
        } else {
            let state = find(gates, needs).and_then(|(_, on, _)| on);
            (state, "featureGates", "feature-gates", "true")
        };
        let fix = match state {
            Some(false) => format!("turn {first} on, or this gate off").into(),
            None if default == "off" && is_patched(flag, subject) => {
                format!("add `{first}=true` to the API server's own flag, which replaces `{field}`")
                    .into()
            }
            None if default == "off" => Fix::Add {
                field,
                key: first.into(),
                value: value.into(),
            },
            _ => continue,
        };
        let finding = Finding::error(
            Code::GateRequirement,
            origin,
            format!("the feature gate {gate} needs {first}, which is off"),
        );
        findings.push(by_release(
            finding.fatal_if(severity == "error").focus(gate).help(fix),
            release,
        ));
    }
}

/// Returns the entries of a flag of the API server. If kind made the flag from the top-level `field`,
/// each entry has the origin of its key there.
fn toggles<'a, T>(
    subject: &Subject<'a>,
    flag: &str,
    field: &IndexMap<Traced<String>, T>,
) -> Vec<Toggle<'a>> {
    let Some(list) = subject
        .config
        .cluster
        .at(&Component::ApiServer.arg_path(flag))
    else {
        return Vec::new();
    };
    let mut toggles = Vec::new();
    for part in parts(list.as_str().unwrap_or_default()) {
        let (key, value) = match part.split_once('=') {
            Some((key, value)) if !value.is_empty() => (key, value),
            _ => (part.trim_end_matches('='), "true"),
        };
        let origin = match field.get_key_value(key) {
            Some((in_field, _)) if list.origin.is_derived() => in_field.origin,
            _ => list.origin,
        };
        toggles.push((key.trim(), go_boolean(value.trim()), origin));
    }
    toggles
}

fn find<'a>(toggles: &[Toggle<'a>], key: &str) -> Option<Toggle<'a>> {
    toggles.iter().rfind(|(each, ..)| *each == key).copied()
}

/// Returns whether `apis` turns `api` on or off, or `None` if it says neither.
fn is_served(api: &str, apis: &[Toggle<'_>]) -> Option<bool> {
    let stage = if api.contains("alpha") {
        "api/alpha"
    } else {
        "api/beta"
    };
    if apis
        .iter()
        .any(|(key, on, _)| key.starts_with(api) && *on == Some(true))
    {
        return Some(true);
    }
    let (_, on, _) = [api, stage, "api/all"]
        .iter()
        .find_map(|key| find(apis, key))?;
    on
}

fn unknown_api(key: &str, origin: Origin, release: Release) -> Option<Finding> {
    // The API server passes over a key with no version.
    let (group, rest) = key.split_once('/')?;
    let version = rest.split('/').next().unwrap_or_default();
    if [
        "api/all",
        "api/ga",
        "api/beta",
        "api/alpha",
        "api/v1",
        "api/legacy",
    ]
    .contains(&key)
        || ["", "v1"].contains(&group)
    {
        return None;
    }
    let (api, minor, all) = (
        format!("{group}/{version}"),
        release.kubernetes.without_patch(),
        support::choices("API"),
    );
    let current: Vec<&str> = all
        .iter()
        .filter(|(_, lifetime)| lifetime.may_include(minor))
        .map(|(api, _)| *api)
        .collect();
    let versions: Vec<&str> = current
        .iter()
        .filter_map(|api| api.strip_prefix(group)?.strip_prefix('/'))
        .collect();
    let is_known = all.iter().any(|(each, _)| *each == api);
    let is_a_version = version
        .strip_prefix('v')
        .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
    let may_be_new =
        is_a_version && !is_known && !versions.is_empty() && !support::is_checked(minor);
    if current.contains(&api.as_str()) || may_be_new {
        return None;
    }
    let fix = if versions.is_empty() {
        Fix::of_typo(
            &api,
            current
                .iter()
                .copied()
                .chain(["api/all", "api/alpha", "api/beta"]),
        )
        .unwrap_or("remove it".into())
    } else {
        format!(
            "remove it, or name one of the versions of {group}: {}",
            versions.join(", ")
        )
        .into()
    };
    let message = format!(
        "Kubernetes {minor} has no API {}, and the API server exits on it",
        quoted(&api)
    );
    Some(by_release(
        Finding::error(Code::UnknownApi, origin, message)
            .focus(key)
            .help(fix),
        release,
    ))
}
