//! Draws a diagnostic with the lines that it is about.

use std::fmt;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::place::Place;
use super::{Diagnostic, Severity};

/// Drawing takes time in proportion to the text, so a longer stretch is not drawn.
const LONGEST_EXCERPT: usize = 8 << 10;

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render(self, false))
    }
}

pub(super) fn render(diagnostic: &Diagnostic, color: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let title = level
        .primary_title(&diagnostic.title)
        .id(diagnostic.code.as_str());
    let mut group = Group::with_title(title);

    let primary = (&diagnostic.place, AnnotationKind::Primary);
    let related = diagnostic
        .related
        .as_ref()
        .map(|place| (place, AnnotationKind::Context));
    let together = related
        .filter(|(place, _)| place.file == primary.0.file)
        .and_then(|related| excerpt(&[primary, related]));
    if let Some(both) = together {
        group = group.element(both);
    } else {
        for (place, kind) in [Some(primary), related].into_iter().flatten() {
            group = match excerpt(&[(place, kind)]) {
                Some(snippet) => group.element(snippet),
                None => group
                    .element(
                        Origin::path(&*place.file)
                            .line(place.line)
                            .char_column(place.column()),
                    )
                    .elements(place.label.as_ref().map(|label| Level::NOTE.message(label))),
            };
        }
    }

    if let Some(note) = &diagnostic.note {
        group = group.element(Level::NOTE.message(note));
    }
    if !diagnostic.help.is_empty() {
        group = group.element(Level::HELP.message(&diagnostic.help));
    }
    if let Some(reason) = diagnostic.not_fixed {
        group = group.element(Level::NOTE.message(reason));
    }
    let renderer = if color {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    renderer.render(&[group])
}

/// The lines of one source that hold `places`.
fn excerpt<'a>(places: &[(&'a Place, AnnotationKind)]) -> Option<Element<'a>> {
    let (first, _) = places
        .iter()
        .min_by_key(|(place, _)| place.line_range.start)?;
    let start = first.line_range.start;
    let end = places.iter().map(|(place, _)| place.line_range.end).max()?;
    let text = first
        .text
        .get(start..end)
        .filter(|text| (1..=LONGEST_EXCERPT).contains(&text.len()))?;
    let annotations = places.iter().map(|(place, kind)| {
        kind.span(place.marked.start - start..place.marked.end - start)
            .label(place.label.as_deref())
    });
    Some(
        Snippet::source(text)
            .path(&*first.file)
            .line_start(first.line)
            .annotations(annotations)
            .into(),
    )
}
