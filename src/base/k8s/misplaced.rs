//! Suggests fixes for unknown fields.

use super::rows;
use crate::base::diagnostic::Fix;

/// Suggests a fix for the unknown field `name`, in a map whose valid fields are `fields`.
pub(crate) fn fix(name: &str, fields: &[&str]) -> Option<Fix> {
    let mut known_mistakes = rows(include_str!("../data/misplaced-fields.tsv"));
    match known_mistakes.find(|[mistake, beside, _, _]| *mistake == name && fields.contains(beside))
    {
        Some([_, _, "", advice]) => Some(advice.into()),
        Some([_, _, field, _]) => Some(Fix::write(name, field)),
        None => correct_typo(name, fields),
    }
}

/// Suggests a correction for a typo. A name that is close to one field and also ends another, as
/// `networks` ends `extraNetworks`, gets both suggestions.
fn correct_typo(name: &str, fields: &[&str]) -> Option<Fix> {
    let fix = Fix::of_typo(name, fields.iter().copied())?;
    let Fix::Respell { to, .. } = &fix else {
        return Some(fix);
    };
    let ending = name.to_lowercase();
    match fields.iter().find(|field| {
        *field != to && field.to_lowercase().ends_with(&ending) && !to.eq_ignore_ascii_case(name)
    }) {
        Some(other) => Some(format!("did you mean `{to}` or `{other}`?").into()),
        None => Some(fix),
    }
}
