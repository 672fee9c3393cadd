use std::fmt;

use crate::base::diagnostic::{Code, Fix, Origin, Problem};

#[derive(Debug, thiserror::Error)]
#[error("{}", problem.message)]
pub(super) struct DecodeError {
    pub problem: Box<Problem>,
    pub origin: Origin,
    /// Whether a field is missing only because it was pruned or misspelt, which is already
    /// reported.
    pub follows_from_another: bool,
}

impl DecodeError {
    /// Places the error, unless something deeper in the tree already has.
    pub fn at(self, origin: Origin) -> Self {
        Self {
            origin: self.origin.or(origin),
            ..self
        }
    }
}

impl From<Problem> for DecodeError {
    fn from(problem: Problem) -> Self {
        Self {
            problem: Box::new(problem),
            origin: Origin::DEFAULT,
            follows_from_another: false,
        }
    }
}

/// A problem's code, message and help, and for a typo the wrong and the right word.
type WireForm = (String, String, String, Option<(String, String)>);

/// Encodes a problem as the one string that `serde` can carry. [`DecodeError::custom`] decodes it.
pub(in crate::base::yaml) fn wire_form(problem: &Problem) -> String {
    let typo = match &*problem.fix {
        Fix::Respell { from, to } => Some((from, to)),
        _ => None,
    };
    serde_json::json!([problem.code, problem.message, problem.fix.to_string(), typo]).to_string()
}

impl serde::de::Error for DecodeError {
    fn custom<T: fmt::Display>(error: T) -> Self {
        let error = error.to_string();
        let Ok((code, message, help, typo)) = serde_json::from_str::<WireForm>(&error) else {
            return Problem::new(Code::InvalidValue, error, "correct the value").into();
        };
        let fix = typo.map_or(Fix::ByHand(help), |(from, to)| Fix::Respell { from, to });
        Problem::new(
            Code::from_name(&code).unwrap_or(Code::InvalidValue),
            message,
            fix,
        )
        .into()
    }

    fn missing_field(field: &'static str) -> Self {
        Problem::new(
            Code::MissingField,
            format!("`{field}` is missing"),
            format!("add `{field}:` here"),
        )
        .into()
    }
}
