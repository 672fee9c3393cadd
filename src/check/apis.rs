//! The APIs that `runtimeConfig` turns on, and what a feature gate needs beside it.

use super::Subject;
use super::values::by_release;
use crate::base::diagnostic::{Code, Finding, Findings, Fix, Origin, quoted};
use crate::base::k8s::form::go_boolean;
use crate::base::k8s::support::Lifetime;
use crate::base::k8s::{Component, Milestone, parts, rows, support};
use crate::base::limits;
use crate::kind::Release;

/// A key of one of the API server's lists, its value, and where it stands.
type Toggle<'a> = (&'a str, Option<bool>, Origin);

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    let (config, release) = (subject.config(), subject.effect.release);
    for (api, value) in &config.runtime_config {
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
    let apis = toggles(subject, "runtime-config", &|api| {
        config
            .runtime_config
            .get_key_value(api)
            .map(|(key, _)| key.origin)
    });
    if release.kubernetes.has(Milestone::Supported) {
        findings.extend(
            apis.iter()
                .take(limits::DIAGNOSTICS)
                .filter_map(|(api, _, origin)| unknown_api(api, *origin, release)),
        );
    }
    let gates = toggles(subject, "feature-gates", &|gate| {
        config
            .feature_gates
            .get_key_value(gate)
            .map(|(key, _)| key.origin)
    });
    if gates.is_empty() {
        return;
    }
    let is_patched = |field: &str| {
        let flag = if field == "runtimeConfig" {
            "runtime-config"
        } else {
            "feature-gates"
        };
        let origin = subject
            .effect
            .cluster
            .at(&Component::ApiServer.arg_path(flag))
            .map(|list| list.origin);
        !subject.is_topology()
            && origin.is_some_and(|origin| origin.is_stated() && !origin.is_derived())
    };
    for [gate, needs, minors, default, severity] in
        rows(include_str!("../base/data/gate-needs.tsv"))
    {
        let Some((_, Some(true), origin)) = find(&gates, gate) else {
            continue;
        };
        if !Lifetime::of_range(minors).includes(release.kubernetes) {
            continue;
        }
        let first = needs.split(' ').next().unwrap_or_default();
        let (state, field, value) = if needs.contains('/') {
            (
                needs
                    .split(' ')
                    .map(|api| is_served(api, &apis))
                    .max()
                    .flatten(),
                "runtimeConfig",
                "\"true\"",
            )
        } else {
            (
                find(&gates, needs).and_then(|(_, on, _)| on),
                "featureGates",
                "true",
            )
        };
        let cure = match state {
            Some(false) => format!("turn {first} on, or this gate off").into(),
            None if default == "off" && is_patched(field) => {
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
            finding.fatal_if(severity == "error").focus(gate).help(cure),
            release,
        ));
    }
}

/// `own_place` finds a key in the top-level field, of which kind makes the flag.
fn toggles<'a>(
    subject: &Subject<'a>,
    flag: &str,
    own_place: &dyn Fn(&str) -> Option<Origin>,
) -> Vec<Toggle<'a>> {
    let Some(list) = subject
        .effect
        .cluster
        .at(&Component::ApiServer.arg_path(flag))
    else {
        return Vec::new();
    };
    let toggle = |part: &'a str| {
        let (key, value) = part
            .split_once('=')
            .filter(|(_, value)| !value.is_empty())
            .unwrap_or((part.trim_end_matches('='), "true"));
        let origin = own_place(key)
            .filter(|_| list.origin.is_derived())
            .unwrap_or(list.origin);
        (key.trim(), go_boolean(value.trim()), origin)
    };
    parts(list.as_str().unwrap_or_default())
        .map(toggle)
        .collect()
}

fn find<'a>(toggles: &[Toggle<'a>], key: &str) -> Option<Toggle<'a>> {
    toggles.iter().rfind(|(each, ..)| *each == key).copied()
}

fn is_served(api: &str, apis: &[Toggle<'_>]) -> Option<bool> {
    let stage = if api.contains("alpha") {
        "api/alpha"
    } else {
        "api/beta"
    };
    let of_resource = apis
        .iter()
        .find(|(each, on, _)| each.starts_with(api) && *on == Some(true))
        .copied();
    of_resource
        .or([api, stage, "api/all"]
            .iter()
            .find_map(|key| find(apis, key)))?
        .1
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
    let may_be_new = !is_known && !versions.is_empty() && !support::is_checked(minor);
    if current.contains(&api.as_str()) || may_be_new {
        return None;
    }
    let cure = if versions.is_empty() {
        Fix::of_slip(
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
            .help(cure),
        release,
    ))
}
