//! The conditions in the tables: clauses with ` & ` between, each one of these.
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

use super::Reading;
use crate::base::diagnostic::Origin;
use crate::base::k8s::form::{go_boolean, magnitude};
use crate::base::yaml::{Value, ValueKind};

/// Where the settings that make it hold are, or `None` if it does not.
pub(super) fn holds(condition: &str, reading: &Reading) -> Option<Vec<Origin>> {
    let mut origins = Vec::new();
    for clause in condition.split(" & ") {
        match clause.split(' ').collect::<Vec<_>>()[..] {
            [name] if name.starts_with('!') => {
                if operand(&name[1..], reading).is_some_and(|value| is_set(&value)) {
                    return None;
                }
            }
            [name] => origins.push(operand(name, reading).filter(is_set)?.origin),
            [left, operator, right] => {
                let left = operand(left, reading)?;
                let right = operand(right, reading).unwrap_or(Value::text(right, Origin::DEFAULT));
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

fn operand(text: &str, reading: &Reading) -> Option<Value> {
    if let Some(start) = text.strip_suffix('*') {
        let mut settings = reading.tree.entries();
        return settings
            .find(|(name, value)| name.starts_with(start) && is_set(value))
            .map(|(_, value)| value.clone());
    }
    let (name, default) = text.split_once('|').unwrap_or((text, ""));
    let stated = reading.get(name).cloned();
    stated.or((!default.is_empty()).then(|| Value::text(default, Origin::DEFAULT)))
}

fn is_set(value: &Value) -> bool {
    match &value.value {
        ValueKind::List(items) => !items.is_empty(),
        ValueKind::Map(entries) => !entries.is_empty(),
        // A lone 0 may name a CPU.
        ValueKind::Text(text) if text == "0" => true,
        other => other.as_str().is_some_and(|text| {
            !text.is_empty() && switch(value) != Some(false) && magnitude(text) != Some(0.0)
        }),
    }
}

fn switch(value: &Value) -> Option<bool> {
    value.to_json().as_bool().or(go_boolean(value.as_str()?))
}

fn compare(left: &Value, operator: &str, right: &Value) -> Option<bool> {
    let has = |list: &Value, item: &str| members(list).iter().any(|(member, _)| *member == item);
    let sizes = || Some((magnitude(left.as_str()?)?, magnitude(right.as_str()?)?));
    Some(match operator {
        "=" => switch(right).map_or(left.as_str() == right.as_str(), |wanted| {
            switch(left) == Some(wanted)
        }),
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

/// The items of a list, or of a flag with commas. The programs trim none.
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
