use std::fmt;

use crate::diagnostic::{Code, Origin, Problem};

#[derive(Debug, thiserror::Error)]
#[error("{}", problem.message)]
pub(super) struct DecodeError {
    pub problem: Box<Problem>,
    pub origin: Origin,
    /// A field is missing only because it was pruned or misspelt, which has been reported.
    pub follows_from_another: bool,
}

impl DecodeError {
    /// Places the error, unless something deeper in the tree already has.
    pub fn at(self, origin: Origin) -> Self {
        Self { origin: self.origin.or(origin), ..self }
    }
}

impl From<Problem> for DecodeError {
    fn from(problem: Problem) -> Self {
        Self { problem: Box::new(problem), origin: Origin::DEFAULT, follows_from_another: false }
    }
}

/// `serde` carries a type's error as one string, which [`DecodeError::custom`] takes apart again.
pub(in crate::yaml) fn wire_form(problem: &Problem) -> String {
    format!("{}\n{}\n{}", problem.code, problem.message, problem.help)
}

impl serde::de::Error for DecodeError {
    fn custom<T: fmt::Display>(error: T) -> Self {
        let error = error.to_string();
        let mut parts = error.splitn(3, '\n');
        match (parts.next().and_then(Code::from_name), parts.next(), parts.next()) {
            (Some(code), Some(message), Some(help)) => Problem::new(code, message, help),
            _ => Problem::new(Code::InvalidValue, error.as_str(), "correct the value"),
        }
        .into()
    }

    fn missing_field(field: &'static str) -> Self {
        Problem::new(Code::MissingField, format!("`{field}` is missing"), format!("add `{field}:` here")).into()
    }
}
