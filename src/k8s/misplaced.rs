//! What to do about a field that its place does not have.

use super::rows;
use crate::diagnostic::Cure;

/// `fields` are those that the place does have.
pub(crate) fn cure(name: &str, fields: &[&str]) -> Option<Cure> {
    let mut habits = rows(include_str!("../data/misplaced-fields.tsv"));
    match habits.find(|[habit, beside, _, _]| *habit == name && fields.contains(beside)) {
        Some([_, _, "", advice]) => Some(advice.into()),
        Some([_, _, field, _]) => Some(Cure::write(name, field)),
        None => Cure::of_slip(name, fields.iter().copied()),
    }
}
