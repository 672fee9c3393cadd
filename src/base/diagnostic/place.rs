use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr2, memrchr2};

use super::Source;
use super::origin::Span;
use super::source::line_after;

/// A marked part of one line.
#[derive(Clone)]
pub(super) struct Place {
    pub file: Arc<str>,
    pub text: Arc<str>,
    pub line: usize,
    pub line_range: Range<usize>,
    pub marked: Range<usize>,
    pub label: Option<String>,
}

impl Place {
    pub fn new(sources: &[Source], span: Span, focus: Option<&str>, label: Option<String>) -> Self {
        let (file, text) = sources
            .get(span.source)
            .or(sources.first())
            .map(|source| (source.name.clone(), source.text.clone()))
            .unwrap_or_default();
        let mut marked = if text.get(span.start..span.end).is_some() {
            span.start..span.end
        } else {
            0..0
        };
        if let Some(focus) = focus
            && let Some(at) = find_word(&text[marked.clone()], focus)
        {
            marked = marked.start + at..marked.start + at + focus.len();
        }
        let before = &text[..marked.start];
        let line_start = memrchr2(b'\n', b'\r', before.as_bytes()).map_or(0, |at| at + 1);
        let line_end = memchr2(b'\n', b'\r', text[marked.start..].as_bytes())
            .map_or(text.len(), |at| marked.start + at);
        Self {
            line: line_after(before),
            line_range: line_start..line_end,
            marked: marked.start..marked.end.min(line_end),
            file,
            text,
            label,
        }
    }

    pub fn column(&self) -> usize {
        self.text[self.line_range.start..self.marked.start]
            .chars()
            .count()
            + 1
    }
}

/// Finds `word` as a whole word, or else anywhere.
fn find_word(text: &str, word: &str) -> Option<usize> {
    let joins = |character: char| character.is_ascii_alphanumeric() || "-_./".contains(character);
    let mut places = text.match_indices(word).map(|(at, _)| at);
    places
        .find(|at| !text[..*at].ends_with(joins) && !text[at + word.len()..].starts_with(joins))
        .or(text.find(word))
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
