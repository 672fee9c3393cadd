//! kind's own steps, read from its output and timed.

use std::time::Instant;

use super::Progress;

#[derive(Default)]
pub(super) struct KindPhase {
    began: Option<Instant>,
}

impl KindPhase {
    /// What a line of kind's says of its progress, if anything.
    pub fn read<'l>(&mut self, line: &'l str) -> Option<Progress<'l>> {
        if let Some(rest) = line.strip_prefix(" • ") {
            self.began = Some(Instant::now());
            return Some(Progress::Began(title(rest)));
        }
        let title = title(line.strip_prefix(" ✓ ")?);
        Some(Progress::Finished {
            title,
            took: self.began.take()?.elapsed(),
        })
    }
}

/// Less its emoji and dots.
fn title(text: &str) -> &str {
    text.trim_end_matches(|character: char| !character.is_ascii_alphanumeric() && character != ')')
}
