//! What to do about a field that its place does not have.

use super::rows;
use crate::base::diagnostic::Fix;

/// `fields` are those that the place does have.
pub(crate) fn cure(name: &str, fields: &[&str]) -> Option<Fix> {
    let mut habits = rows(include_str!("../data/misplaced-fields.tsv"));
    match habits.find(|[habit, beside, _, _]| *habit == name && fields.contains(beside)) {
        Some([_, _, "", advice]) => Some(advice.into()),
        Some([_, _, field, _]) => Some(Fix::write(name, field)),
        None => slip(name, fields),
    }
}

/// A name that is near one field and is also the end of another, as `networks` is of `extraNetworks`, may mean either.
fn slip(name: &str, fields: &[&str]) -> Option<Fix> {
    let cure = Fix::of_slip(name, fields.iter().copied())?;
    let Fix::Respell { to, .. } = &cure else {
        return Some(cure);
    };
    let ending = name.to_lowercase();
    match fields.iter().find(|field| {
        *field != to && field.to_lowercase().ends_with(&ending) && !to.eq_ignore_ascii_case(name)
    }) {
        Some(other) => Some(format!("did you mean `{to}` or `{other}`?").into()),
        None => Some(cure),
    }
}
