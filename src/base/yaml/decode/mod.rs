//! A `serde` deserializer over the tree that reports every error.
//!
//! `serde` stops at the first error. So [`decode`] records it, prunes that value, and
//! starts again, until the rest decodes or there are enough errors to show. In a long list or map,
//! the search for the next error resumes where the last one was.

mod access;
mod deserializer;
mod error;
mod field_names;
mod state;
#[cfg(test)]
mod tests;

use serde::de::DeserializeOwned;

use self::deserializer::Decoder;
pub(super) use self::deserializer::{SHORT_OR_LONG, TRACED};
pub(super) use self::error::wire_form;
pub(crate) use self::field_names::field_names;
pub(crate) use self::state::Dialect;
use self::state::State;
use super::Value;
use crate::base::diagnostic::Findings;
use crate::base::limits;

/// Decodes a tree, leaving out the parts that have errors. Those are reported in `findings`.
pub(crate) fn decode<T: DeserializeOwned>(
    root: &Value,
    dialect: Dialect,
    findings: &mut Findings,
) -> Option<T> {
    let mut state = State::new(dialect, findings);
    let mut reported = 0;
    loop {
        let is_whole = state.progress.get_mut().is_empty();
        let error = match T::deserialize(Decoder::new(root, "the file", &state)) {
            Ok(value) if is_whole => return Some(value),
            Ok(_) => {
                state.progress.get_mut().clear();
                continue;
            }
            Err(error) => error.at(root.origin),
        };
        let origin = error.origin;
        if !error.follows_from_another {
            reported += 1;
            state.findings.get_mut().push(error.problem.at(origin));
        }
        if !state.pruned.insert(origin.occurrence())
            || reported > limits::DIAGNOSTICS
            || state.pruned.len() > 3 * limits::DIAGNOSTICS
        {
            return None;
        }
    }
}
