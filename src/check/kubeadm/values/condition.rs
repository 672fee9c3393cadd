//! Evaluates the conditions in the tables of rules. A condition is clauses with ` & ` between them.
//!
//! | Clause | Holds if |
//! |---|---|
//! | `a`, `!a` | The setting is, or is not, there with a value other than false, zero or nothing |
//! | `a-*` | Any such setting starts so |
//! | `a = x`, `a != x`, `a > b`, `a >= b` | It compares so with a value, or with another setting |
//! | `a has x`, `a lacks x` | The list is there, with or without that item |
//! | `a shares b`, `a exceeds b` | Two lists have an item in common; one map has a key that the other lacks |
//!
//! `a|x` gives a setting its default.

use super::settings::ProgramSettings;
use crate::base::diagnostic::Origin;
use crate::base::k8s::form::{go_boolean, magnitude};
use crate::base::yaml::{Value, ValueKind};

/// Returns the origins of the settings that make `condition` true, or `None` if it is false.
pub(super) fn evaluate(condition: &str, program: &ProgramSettings) -> Option<Vec<Origin>> {
    let mut origins = Vec::new();
    for clause in condition.split(" & ") {
        match clause.split(' ').collect::<Vec<_>>()[..] {
            [name] if name.starts_with('!') => {
                if operand(&name[1..], program).is_some_and(|value| is_set(&value)) {
                    return None;
                }
            }
            [name] => origins.push(operand(name, program).filter(is_set)?.origin),
            [left, operator, right] => {
                let left = operand(left, program)?;
                let right = operand(right, program).unwrap_or(Value::text(right, Origin::DEFAULT));
                if !compare(&left, operator, &right)? {
                    return None;
                }
                origins.extend([left.origin, right.origin]);
            }
            _ => return None,
        }
    }
    Some(origins)
}

fn operand(text: &str, program: &ProgramSettings) -> Option<Value> {
    if let Some(start) = text.strip_suffix('*') {
        let mut settings = program.tree.entries();
        return settings
            .find(|(name, value)| name.starts_with(start) && is_set(value))
            .map(|(_, value)| value.clone());
    }
    let (name, default) = text.split_once('|').unwrap_or((text, ""));
    match program.get(name) {
        Some(value) => Some(value.clone()),
        None if default.is_empty() => None,
        None => Some(Value::text(default, Origin::DEFAULT)),
    }
}

fn is_set(value: &Value) -> bool {
    match &value.value {
        ValueKind::List(items) => !items.is_empty(),
        ValueKind::Map(entries) => !entries.is_empty(),
        // A lone 0 may name a CPU.
        ValueKind::Text(text) if text == "0" => true,
        other => other.as_str().is_some_and(|text| {
            !text.is_empty() && as_bool(value) != Some(false) && magnitude(text) != Some(0.0)
        }),
    }
}

fn as_bool(value: &Value) -> Option<bool> {
    value.to_json().as_bool().or(go_boolean(value.as_str()?))
}

fn compare(left: &Value, operator: &str, right: &Value) -> Option<bool> {
    let has = |list: &Value, item: &str| members(list).iter().any(|(member, _)| *member == item);
    let sizes = || Some((magnitude(left.as_str()?)?, magnitude(right.as_str()?)?));
    Some(match operator {
        "=" => match as_bool(right) {
            Some(wanted) => as_bool(left) == Some(wanted),
            None => left.as_str() == right.as_str(),
        },
        "!=" => sizes().map(|(left, right)| (left - right).abs() > f64::EPSILON)?,
        ">" => sizes().map(|(left, right)| left > right)?,
        ">=" => sizes().map(|(left, right)| left >= right)?,
        "has" => has(left, right.as_str()?),
        "lacks" => !has(left, right.as_str()?),
        "shares" => members(left)
            .iter()
            .take(crate::base::limits::DIAGNOSTICS)
            .any(|(member, _)| has(right, member)),
        "exceeds" => left.entries().any(|(key, _)| right.get(key).is_none()),
        _ => return None,
    })
}

/// Returns the items of a list, or of a flag with commas. They are not trimmed, since the programs
/// do not trim them.
pub(super) fn members(value: &Value) -> Vec<(&str, Origin)> {
    match value.as_str() {
        Some(text) => text
            .split(',')
            .filter(|item| !item.is_empty())
            .map(|item| (item, value.origin))
            .collect(),
        None => value
            .items()
            .iter()
            .filter_map(|item| Some((item.as_str()?, item.origin)))
            .collect(),
    }
}
