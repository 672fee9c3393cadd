//! Checks the syntax of a Kubernetes label selector, such as `app=web,tier notin (db, cache)`.

use crate::base::diagnostic::quoted;
use crate::base::k8s::{LabelKey, LabelValue};

/// Returns what is wrong with a selector that is not empty.
pub(super) fn check(selector: &str) -> Result<(), String> {
    let mut is_in_set = false;
    let requirements = selector.split(|character| {
        match character {
            '(' => is_in_set = true,
            ')' => is_in_set = false,
            _ => {}
        }
        character == ',' && !is_in_set
    });
    for requirement in requirements {
        check_requirement(requirement.trim())?;
    }
    Ok(())
}

fn check_requirement(requirement: &str) -> Result<(), String> {
    if let Some(key) = requirement.strip_prefix('!') {
        return check_key(key.trim_start());
    }
    let key_end = requirement
        .find(|character: char| character.is_whitespace() || "=!<>()".contains(character))
        .unwrap_or(requirement.len());
    let (key, rest) = requirement.split_at(key_end);
    check_key(key)?;

    let rest = rest.trim_start();
    if rest.is_empty() {
        return Ok(());
    }
    for operator in ["==", "!=", "="] {
        if let Some(value) = rest.strip_prefix(operator) {
            return check_value(value);
        }
    }
    if let Some(bound) = rest.strip_prefix(['<', '>']) {
        if bound.trim().parse::<i64>().is_err() {
            return Err("`<` and `>` compare with a whole number".into());
        }
        return check_value(bound);
    }
    let Some(set) = rest.strip_prefix("in").or(rest.strip_prefix("notin")) else {
        return Err(format!("{} has no operator after it", quoted(key)));
    };
    let Some(values) = set
        .trim_start()
        .strip_prefix('(')
        .and_then(|set| set.strip_suffix(')'))
    else {
        return Err("`in` and `notin` take values in parentheses".into());
    };
    values.split(',').try_for_each(check_value)
}

fn check_key(key: &str) -> Result<(), String> {
    if key.is_empty() {
        return Err("a label's key is missing".into());
    }
    key.parse::<LabelKey>()
        .map(drop)
        .map_err(|problem| problem.message)
}

fn check_value(value: &str) -> Result<(), String> {
    value
        .trim()
        .parse::<LabelValue>()
        .map(drop)
        .map_err(|problem| problem.message)
}
