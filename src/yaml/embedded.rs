//! Finds the text of a patch in the file that holds it, so that a finding can point inside it.

use std::ops::Range;

use crate::diagnostic::Span;

/// Turns offsets in a piece of YAML into spans.
pub(super) enum Origin {
    File(usize),
    /// A scalar with, for each of its lines, the offset in the scalar and, if the line stands in
    /// the file as it is, the offset there.
    Scalar {
        whole: Span,
        lines: Vec<(usize, Option<usize>)>,
    },
}

impl Origin {
    /// Only a `|` block has its lines as they are in the file, and a line with a variable does not.
    pub fn of_scalar(text: &str, whole: Span, file: &str) -> Self {
        let written = file.get(whole.range()).unwrap_or_default();
        let mut written = with_offsets(written).skip_while(|(_, line)| line.trim().is_empty());
        let lines = with_offsets(text).skip_while(|(_, line)| line.trim().is_empty()).map(|(inner, line)| {
            let outer = written.next().and_then(|(offset, outer)| {
                let indentation = outer.strip_suffix(line)?;
                indentation.trim().is_empty().then_some(whole.range().start + offset + indentation.len())
            });
            (inner, outer)
        });
        Self::Scalar { whole, lines: lines.collect() }
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        match self {
            Self::File(source) => Span::new(*source, range),
            Self::Scalar { whole, lines } => {
                let in_file = |offset: usize| {
                    let line = lines.partition_point(|(start, _)| *start <= offset).checked_sub(1)?;
                    let (inner, outer) = lines.get(line)?;
                    Some((*outer)? + offset - inner)
                };
                match (in_file(range.start), in_file(range.end)) {
                    (Some(start), end) => Span::new(whole.source(), start..end.unwrap_or(start)),
                    (None, _) => *whole,
                }
            }
        }
    }
}

fn with_offsets(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next, line| {
        let offset = std::mem::replace(next, *next + line.len());
        Some((offset, line.trim_end_matches(['\n', '\r'])))
    })
}
