use std::ops::Range;

use super::source::line_after;

/// One text edit of a fix. Lines, and columns in characters, count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replacement {
    /// The line and column of the first replaced character.
    pub start: (usize, usize),
    /// The line and column just after the last replaced character.
    pub end: (usize, usize),
    /// The new text.
    pub text: String,
}

impl Replacement {
    pub(crate) fn new(file: &str, range: Range<usize>, text: String) -> Self {
        let position = |offset: usize| {
            let before = file.get(..offset).unwrap_or_default();
            let last_line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
            (line_after(before), last_line.chars().count() + 1)
        };
        Self {
            start: position(range.start),
            end: position(range.end),
            text,
        }
    }
}
