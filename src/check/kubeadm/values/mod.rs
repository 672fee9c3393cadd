//! Checks the values of settings, alone and together. The rules are the rows of `value-rules.tsv`
//! and `relations.tsv`.

mod condition;
mod settings;

use std::sync::LazyLock;

use self::settings::ProgramSettings;
use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, quoted};
use crate::base::k8s::support::Lifetime;
use crate::base::k8s::{Milestone, form, rows, support};
use crate::base::yaml::Value;
use crate::kubeadm::Release;

static VALUE_RULES: LazyLock<Vec<[&str; 6]>> =
    LazyLock::new(|| rows(include_str!("../../../base/data/value-rules.tsv")).collect());
static RELATIONS: LazyLock<Vec<[&str; 7]>> =
    LazyLock::new(|| rows(include_str!("../../../base/data/relations.tsv")).collect());

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    settings::for_each(subject, findings, &|settings, findings| {
        let applies = |programs: &str, minors: &str| {
            programs
                .split(' ')
                .any(|program| program == settings.program)
                && Lifetime::of_range(minors).includes(settings.release.kubernetes)
        };
        for &[programs, names, form, minors, only_if, severity] in VALUE_RULES.iter() {
            if !applies(programs, minors) {
                continue;
            }
            for name in names.split(' ') {
                let Some(value) = settings.get(name) else {
                    continue;
                };
                if only_if.is_empty() || condition::evaluate(only_if, settings).is_some() {
                    let found = invalid_values(name, value, form, severity.is_empty(), settings);
                    findings.extend(
                        found
                            .into_iter()
                            .map(|finding| limited_to(minors, finding, settings.release)),
                    );
                }
            }
        }
        for &[programs, condition, minors, code, severity, cause, help] in RELATIONS.iter() {
            if applies(programs, minors)
                && let Some(finding) =
                    relation(condition, code, severity.is_empty(), cause, settings)
            {
                findings.push(limited_to(minors, finding.help(help), settings.release));
            }
        }
    });
}

/// Applies [`by_release`] to the finding of a rule that holds only for some `minors`.
fn limited_to(minors: &str, finding: Finding, release: Release) -> Finding {
    if minors.is_empty() {
        finding
    } else {
        by_release(finding, release)
    }
}

/// Makes an error a warning, unless the release is known and our tables cover it.
pub(super) fn by_release(finding: Finding, release: Release) -> Finding {
    let is_fatal = finding.is_error() && support::is_checked(release.kubernetes.without_patch());
    finding
        .fatal_if(is_fatal)
        .assuming(release.kubernetes_assumption())
}

fn invalid_values(
    name: &str,
    value: &Value,
    form: &str,
    is_fatal: bool,
    settings: &ProgramSettings,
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
        if text.is_empty() || text.contains("$(") || settings.is_reported(origin) {
            continue;
        }
        let Some(mismatch) = form::mismatch(form, text, settings.release.kubernetes) else {
            continue;
        };
        if mismatch.is_by_release && !settings.release.kubernetes.has(Milestone::Supported) {
            continue;
        }
        let problem = format!(
            "{lead}{} must be {}, not {}",
            quoted(settings.as_written(name)),
            mismatch.wanted,
            quoted(text)
        );
        let finding = settings
            .finding(mismatch.code, origin, is_fatal, &problem)
            .focus(text)
            .help(mismatch.fix);
        // A release that was not checked may have more words in any set.
        let may_differ = mismatch.is_by_release
            || (mismatch.code == Code::UnknownChoice && settings.release.kubernetes_is_known);
        found.push(if may_differ {
            by_release(finding, settings.release)
        } else {
            finding
        });
    }
    found
}

fn relation(
    condition: &str,
    code: &str,
    is_fatal: bool,
    cause: &str,
    settings: &ProgramSettings,
) -> Option<Finding> {
    let origins = condition::evaluate(condition, settings)?;
    let mut set_by_user = origins.into_iter().filter(|origin| origin.is_stated());
    let finding = settings.finding(Code::from_name(code)?, set_by_user.next()?, is_fatal, cause);
    Some(finding.related(set_by_user.next().unwrap_or_default(), "also set here"))
}

#[test]
fn each_row_names_a_code_and_settings_that_exist() {
    use crate::base::k8s::{Component, Document, fields};
    let exists = |program: &str, name: &str| {
        let component = Component::ALL
            .into_iter()
            .find(|component| component.program() == program);
        let document = match program {
            "kubelet" => Some(Document::Kubelet),
            kind => Document::from_kind(kind),
        };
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
    for [programs, condition, _, code, ..] in RELATIONS.iter() {
        assert!(Code::from_name(code).is_some(), "{code}");
        for name in condition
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
