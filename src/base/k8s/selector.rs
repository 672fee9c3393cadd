//! A Kubernetes label selector, such as `app=web,tier notin (db, cache)`.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::{LabelKey, LabelValue};
use crate::base::diagnostic::quoted;

/// Each requirement with its label's key.
pub(crate) struct LabelSelector<'a>(Vec<(&'a str, Requirement<'a>)>);

enum Requirement<'a> {
    Exists,
    DoesNotExist,
    In(Vec<&'a str>),
    NotIn(Vec<&'a str>),
    Compares(Ordering, i64),
}

impl<'a> LabelSelector<'a> {
    /// Reads a selector that is not empty, or says what is wrong with it.
    pub fn parse(selector: &'a str) -> Result<Self, String> {
        let mut is_in_set = false;
        let requirements = selector.split(|character| {
            match character {
                '(' => is_in_set = true,
                ')' => is_in_set = false,
                _ => {}
            }
            character == ',' && !is_in_set
        });
        let all = requirements.map(|text| requirement(text.trim()));
        Ok(Self(all.collect::<Result<_, _>>()?))
    }

    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|(key, requirement)| {
            let found = labels.get(*key).map(String::as_str);
            match requirement {
                Requirement::Exists => found.is_some(),
                Requirement::DoesNotExist => found.is_none(),
                Requirement::In(values) => found.is_some_and(|value| values.contains(&value)),
                Requirement::NotIn(values) => found.is_none_or(|value| !values.contains(&value)),
                Requirement::Compares(ordering, bound) => found
                    .and_then(|value| value.parse::<i64>().ok())
                    .is_some_and(|number| number.cmp(bound) == *ordering),
            }
        })
    }
}

fn requirement(text: &str) -> Result<(&str, Requirement<'_>), String> {
    if let Some(rest) = text.strip_prefix('!') {
        return Ok((key(rest.trim_start())?, Requirement::DoesNotExist));
    }
    let key_end = text
        .find(|character: char| character.is_whitespace() || "=!<>()".contains(character))
        .unwrap_or(text.len());
    let (name, rest) = text.split_at(key_end);
    let (name, rest) = (key(name)?, rest.trim_start());
    if rest.is_empty() {
        return Ok((name, Requirement::Exists));
    }
    if let Some(text) = rest.strip_prefix("!=") {
        return Ok((name, Requirement::NotIn(vec![value(text)?])));
    }
    if let Some(text) = rest.strip_prefix("==").or(rest.strip_prefix('=')) {
        return Ok((name, Requirement::In(vec![value(text)?])));
    }
    for (sign, ordering) in [('<', Ordering::Less), ('>', Ordering::Greater)] {
        if let Some(text) = rest.strip_prefix(sign) {
            let Ok(bound) = text.trim().parse() else {
                return Err("`<` and `>` compare with a whole number".into());
            };
            value(text)?;
            return Ok((name, Requirement::Compares(ordering, bound)));
        }
    }
    if let Some(text) = rest.strip_prefix("in") {
        return Ok((name, Requirement::In(set(text)?)));
    }
    match rest.strip_prefix("notin") {
        Some(text) => Ok((name, Requirement::NotIn(set(text)?))),
        None => Err(format!("{} has no operator after it", quoted(name))),
    }
}

fn set(text: &str) -> Result<Vec<&str>, String> {
    let inside = text.trim_start().strip_prefix('(');
    match inside.and_then(|rest| rest.strip_suffix(')')) {
        Some(values) => values.split(',').map(value).collect(),
        None => Err("`in` and `notin` take values in parentheses".into()),
    }
}

fn key(text: &str) -> Result<&str, String> {
    if text.is_empty() {
        return Err("a label's key is missing".into());
    }
    text.parse::<LabelKey>()
        .map_err(|problem| problem.message)?;
    Ok(text)
}

fn value(text: &str) -> Result<&str, String> {
    let text = text.trim();
    text.parse::<LabelValue>()
        .map_err(|problem| problem.message)?;
    Ok(text)
}

#[test]
fn each_operator_matches_as_in_kubernetes() {
    let labels = BTreeMap::from([("tier".into(), "web".into()), ("n".into(), "5".into())]);
    let matches = |text| LabelSelector::parse(text).unwrap().matches(&labels);
    for text in [
        "tier",
        "!gpu",
        "tier = web,n==5",
        "gpu!=a",
        "tier in (db, web)",
        "gpu notin (a)",
        "n>4,n<6",
    ] {
        assert!(matches(text), "{text}");
    }
    for text in [
        "gpu",
        "!tier",
        "tier=web,n=6",
        "tier!=web",
        "gpu in (a)",
        "tier notin (web)",
        "n>5",
        "tier<9",
    ] {
        assert!(!matches(text), "{text}");
    }
}
