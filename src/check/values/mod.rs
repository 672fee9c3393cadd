//! What settings may hold, alone and together. The rules are rows of `value-rules.tsv` and `relations.tsv`.

mod condition;
mod reading;

use std::sync::LazyLock;

use self::reading::Reading;
use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, quoted};
use crate::base::k8s::support::Lifetime;
use crate::base::k8s::{Milestone, form, rows, support};
use crate::base::yaml::Value;
use crate::kind::Release;

static VALUE_RULES: LazyLock<Vec<[&str; 6]>> =
    LazyLock::new(|| rows(include_str!("../../base/data/value-rules.tsv")).collect());
static RELATIONS: LazyLock<Vec<[&str; 7]>> =
    LazyLock::new(|| rows(include_str!("../../base/data/relations.tsv")).collect());

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    reading::for_each(subject, findings, &|reading, findings| {
        let applies = |programs: &str, minors: &str| {
            programs
                .split(' ')
                .any(|program| program == reading.program)
                && Lifetime::of_range(minors).includes(reading.release.kubernetes)
        };
        for &[programs, names, form, minors, only_if, severity] in VALUE_RULES.iter() {
            if !applies(programs, minors) {
                continue;
            }
            for name in names.split(' ') {
                let Some(value) = reading.get(name) else {
                    continue;
                };
                if only_if.is_empty() || condition::holds(only_if, reading).is_some() {
                    let found = misfits(name, value, form, severity.is_empty(), reading);
                    findings.extend(
                        found
                            .into_iter()
                            .map(|finding| limited_to(minors, finding, reading.release)),
                    );
                }
            }
        }
        for &[programs, fault, minors, code, severity, cause, cure] in RELATIONS.iter() {
            if applies(programs, minors)
                && let Some(finding) = relation(fault, code, severity.is_empty(), cause, reading)
            {
                findings.push(limited_to(minors, finding.help(cure), reading.release));
            }
        }
    });
}

/// A rule of some releases makes an error only on one that is known, and was checked.
fn limited_to(minors: &str, finding: Finding, release: Release) -> Finding {
    if minors.is_empty() {
        finding
    } else {
        by_release(finding, release)
    }
}

pub(super) fn by_release(finding: Finding, release: Release) -> Finding {
    let is_fatal = finding.is_error() && support::is_checked(release.kubernetes.without_patch());
    finding
        .fatal_if(is_fatal)
        .assuming(release.kubernetes_assumption())
}

fn misfits(
    name: &str,
    value: &Value,
    form: &str,
    is_fatal: bool,
    reading: &Reading,
) -> Vec<Finding> {
    let (part, form) = form.split_once(": ").unwrap_or(("", form));
    let (lead, texts): (&str, Vec<(&str, Origin)>) = match part {
        "items" => ("each of ", condition::members(value)),
        "keys" => (
            "each key of ",
            value
                .entries()
                .map(|(key, _)| (key.as_str(), key.origin))
                .collect(),
        ),
        "values" => (
            "each value of ",
            value
                .entries()
                .filter_map(|(_, each)| Some((each.as_str()?, each.origin)))
                .collect(),
        ),
        _ => (
            "",
            Vec::from_iter(value.as_str().map(|text| (text, value.origin))),
        ),
    };
    let mut found = Vec::new();
    for (text, origin) in texts
        .into_iter()
        .filter(|(_, origin)| origin.is_stated())
        .take(crate::base::limits::DIAGNOSTICS)
    {
        if text.is_empty() || text.contains("$(") || reading.is_reported(origin) {
            continue;
        }
        let Some(misfit) = form::misfit(form, text, reading.release.kubernetes) else {
            continue;
        };
        if misfit.is_by_release && !reading.release.kubernetes.has(Milestone::Supported) {
            continue;
        }
        let fault = format!(
            "{lead}{} must be {}, not {}",
            quoted(reading.as_written(name)),
            misfit.wanted,
            quoted(text)
        );
        let finding = reading
            .finding(misfit.code, origin, is_fatal, &fault)
            .focus(text)
            .help(misfit.cure);
        // A release that was not checked may have more words in any set.
        let may_differ = misfit.is_by_release
            || (misfit.code == Code::UnknownChoice && reading.release.kubernetes_is_known);
        found.push(if may_differ {
            by_release(finding, reading.release)
        } else {
            finding
        });
    }
    found
}

fn relation(
    fault: &str,
    code: &str,
    is_fatal: bool,
    cause: &str,
    reading: &Reading,
) -> Option<Finding> {
    let origins = condition::holds(fault, reading)?;
    let mut stated = origins.into_iter().filter(|origin| origin.is_stated());
    let finding = reading.finding(Code::from_name(code)?, stated.next()?, is_fatal, cause);
    Some(finding.related(stated.next().unwrap_or_default(), "also set here"))
}

#[test]
fn each_row_names_a_code_and_settings_that_exist() {
    use crate::base::k8s::{Component, Document, fields};
    let exists = |program: &str, name: &str| {
        let component = Component::ALL
            .into_iter()
            .find(|component| component.program() == program);
        let document =
            Document::from_kind(program).or((program == "kubelet").then_some(Document::Kubelet));
        component.is_some_and(|component| {
            component == Component::Etcd || support::flag(component, name).is_some()
        }) || document.is_some_and(|document| {
            name.split('.')
                .try_fold(fields::of(document), fields::Type::child)
                .is_some()
        })
    };
    for [programs, names, ..] in VALUE_RULES.iter() {
        for (program, name) in programs
            .split(' ')
            .flat_map(|program| names.split(' ').map(move |name| (program, name)))
        {
            assert!(exists(program, name), "{program} {name}");
        }
    }
    for [programs, fault, _, code, ..] in RELATIONS.iter() {
        assert!(Code::from_name(code).is_some(), "{code}");
        for name in fault
            .split(" & ")
            .filter_map(|clause| clause.trim_start_matches('!').split([' ', '|']).next())
        {
            let is_special = name == "nodes" || name.ends_with('*');
            let is_gate = name
                .strip_prefix("featureGates.")
                .map(|gate| support::gate(gate).is_some());
            assert!(
                is_gate.unwrap_or(
                    is_special || programs.split(' ').all(|program| exists(program, name))
                ),
                "{name}"
            );
        }
    }
}
