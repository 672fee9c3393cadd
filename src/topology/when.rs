//! Decides the `when` of each step.

use super::provisioning::StepFields;
use super::section::STEP_LISTS;
use super::variables::{Variables, is_only_variables};
use crate::base::diagnostic::{Code, Finding, Findings, Origin};
use crate::base::yaml::{self, Dialect, Value, ValueKind};

const FALSE: [&str; 5] = ["", "false", "no", "off", "0"];
const TRUE: [&str; 4] = ["true", "yes", "on", "1"];

/// Replaces each `when` by `true` or `false`, and reports the variables' errors in the steps that are to run.
///
/// A step that is skipped keeps only its `when`, since its variables may well be unset.
pub(super) fn decide(root: &mut Value, variables: &Variables<'_>, findings: &mut Findings) {
    for list in STEP_LISTS {
        let Some(steps) = root.get_mut(list) else {
            continue;
        };
        if let ValueKind::List(steps) = &mut steps.value {
            for step in steps {
                decide_step(step, variables, findings);
            }
        }
        variables.report(steps, findings);
    }
}

fn decide_step(step: &mut Value, variables: &Variables<'_>, findings: &mut Findings) {
    let written = variables.written_steps.get(&step.origin.statement());
    let Some(when) = step.get_mut("when") else {
        return;
    };
    let mut errors = Findings::default();
    variables.report(when, &mut errors);
    if !errors.has_errors() {
        let written = written.and_then(|step| step.get("when"));
        errors.accept(check(written.unwrap_or(when)));
    }
    let is_true = !errors.has_errors() && holds(when);
    findings.extend(errors);
    let verdict = Value::plain(is_true.to_string(), when.origin.derived());
    *when = verdict.clone();
    if is_true {
        return;
    }
    // A misspelt field should not wait for the day on which its step runs.
    let mut all = Findings::default();
    yaml::decode::<StepFields>(step, Dialect::Topology, &mut all);
    findings.extend(
        all.into_iter()
            .filter(|each| each.code == Code::UnknownField),
    );
    *step = Value::map([("when", verdict)], step.origin);
}

fn holds(condition: &Value) -> bool {
    if let Some(operand) = condition.get("not") {
        return !holds(operand);
    }
    if let Some(operands) = condition.get("equals") {
        return matches!(operands.items(), [one, other] if one.as_str() == other.as_str());
    }
    !is_among(&FALSE, condition.as_str().unwrap_or_default())
}

fn is_among(words: &[&str], text: &str) -> bool {
    words.contains(&text.trim().to_lowercase().as_str())
}

/// Checks a condition as it was written, before its variables were expanded.
fn check(condition: &Value) -> Result<(), Box<Finding>> {
    if let Some(text) = condition.as_str() {
        // Such as `CI`, `$CI`, `!${CI}` or `${CI} == true`.
        if !is_only_variables(text.trim()) && !is_among(&TRUE, text) && !is_among(&FALSE, text) {
            let message = "this condition is always true, since it has text outside `${...}`";
            return Err(malformed(condition.origin, message));
        }
        return Ok(());
    }
    let mut entries = condition.entries();
    let (Some((key, operand)), None) = (entries.next(), entries.next()) else {
        return Err(malformed(
            condition.origin,
            "a condition is a value, or a map with one key",
        ));
    };
    match (key.as_str(), operand.items()) {
        ("not", _) => check(operand),
        ("equals", [one, other]) if one.as_str().is_some() && other.as_str().is_some() => {
            check_operand(one).and(check_operand(other))
        }
        ("equals", _) => Err(malformed(
            operand.origin,
            "`equals` takes a list of two values",
        )),
        _ => Err(malformed(
            key.origin,
            "a condition has only `equals` and `not`",
        )),
    }
}

fn check_operand(operand: &Value) -> Result<(), Box<Finding>> {
    match operand.as_str().and_then(|text| text.strip_prefix('$')) {
        Some(name) if name.starts_with(char::is_alphabetic) => Err(malformed(
            operand.origin,
            "a variable needs braces, as in `${X}`",
        )),
        _ => Ok(()),
    }
}

fn malformed(origin: Origin, message: &str) -> Box<Finding> {
    Finding::error(Code::InvalidValue, origin, message)
        .help(r#"write `when: "${X:-}"`, `when: {equals: ["${X}", a]}` or `when: {not: ...}`"#)
        .into()
}
