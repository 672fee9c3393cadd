//! Decides the `when` of each step.

use super::provisioning::StepFields;
use super::section::STEP_LISTS;
use super::variables::Variables;
use crate::base::diagnostic::{Code, Finding, Findings, Origin};
use crate::base::yaml::{self, Dialect, Value, ValueKind};

const FALSE: [&str; 5] = ["", "false", "no", "off", "0"];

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
    let Some(when) = step.get_mut("when") else {
        return;
    };
    let mut errors = Findings::default();
    variables.report(when, &mut errors);
    let is_true = !errors.has_errors() && findings.accept(holds(when)).unwrap_or(false);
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

fn holds(condition: &Value) -> Result<bool, Box<Finding>> {
    if condition.as_map().is_none() && condition.as_list().is_none() {
        let text = condition.as_str().unwrap_or_default().trim();
        return Ok(!FALSE.contains(&text.to_lowercase().as_str()));
    }
    let mut entries = condition.entries();
    let (Some((key, operand)), None) = (entries.next(), entries.next()) else {
        return Err(malformed(
            condition.origin,
            "a condition is a value, or a map with one key",
        ));
    };
    match (key.as_str(), operand.items()) {
        ("not", _) => Ok(!holds(operand)?),
        ("equals", [one, other]) if one.as_str().is_some() && other.as_str().is_some() => {
            Ok(one.as_str() == other.as_str())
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

fn malformed(origin: Origin, message: &str) -> Box<Finding> {
    Finding::error(Code::InvalidValue, origin, message)
        .help(r#"write `when: "${X:-}"`, `when: {equals: ["${X}", a]}` or `when: {not: ...}`"#)
        .into()
}
