use crate::base::diagnostic::Report;
use crate::base::error::Error;

/// A result, if the input was good enough for one, and the diagnostics about the input.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Outcome<T> {
    /// The result.
    pub value: Option<T>,
    /// The errors and warnings.
    pub report: Report,
}

impl<T> Outcome<T> {
    /// The result and its warnings.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the report has any error.
    pub fn into_result(self) -> Result<(T, Report), Error> {
        match self.value {
            Some(value) if !self.report.has_errors() => Ok((value, self.report)),
            _ => Err(Error::Invalid(self.report)),
        }
    }
}
