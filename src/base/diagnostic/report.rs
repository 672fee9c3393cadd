use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr2, memrchr2};
use serde::Serialize;

use super::origin::Span;
use super::source::line_after;
use super::{Code, Finding, Replacement, Source, one_line, snippet};
use crate::base::limits;

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The cluster would not start, or would not be what the topology says.
    Error,
    /// A setting would be lost, or is doubtful.
    Warning,
}

/// One problem, with its place and cure. It displays with the lines that it is about.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The kind of problem.
    pub code: Code,
    /// Whether it stops the command.
    pub severity: Severity,
    /// What is wrong, on one line.
    pub message: String,
    /// The name of the source.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column, in characters from 1.
    pub column: usize,
    /// What to do about it.
    pub help: String,
    /// The edits of its file that cure it. Only [`check_with_fixes`](crate::check_with_fixes) works them out.
    #[serde(skip)]
    pub replacements: Vec<Replacement>,
    /// Why `--fix` left it.
    #[serde(skip)]
    pub(crate) unmended: Option<&'static str>,
    #[serde(skip)]
    pub(super) title: String,
    #[serde(skip)]
    pub(super) note: Option<String>,
    #[serde(skip)]
    pub(super) place: Place,
    #[serde(skip)]
    pub(super) related: Option<Place>,
}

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
    fn new(sources: &[Source], span: Span, focus: Option<&str>, label: Option<String>) -> Self {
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
        if let Some((at, focus)) =
            focus.and_then(|focus| Some((find_word(&text[marked.clone()], focus)?, focus)))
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

/// Where `word` stands by itself, or else anywhere.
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

impl Diagnostic {
    pub(crate) fn new(finding: &Finding, sources: &[Source]) -> Self {
        let title = one_line(&finding.message);
        let label = finding.label.as_deref().map(one_line);
        let note = finding.assumption.as_deref().map(one_line);
        let parts: Vec<&str> = [Some(&title), label.as_ref(), note.as_ref()]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .collect();
        let message = parts.join("; ");
        let place = Place::new(
            sources,
            finding.origin.span(),
            finding.focus.as_deref(),
            label,
        );
        Self {
            code: finding.code,
            severity: finding.severity,
            message,
            file: place.file.to_string(),
            line: place.line,
            column: place.column(),
            help: one_line(&finding.help_text()),
            replacements: Vec::new(),
            unmended: None,
            title,
            note,
            place,
            related: (finding.related.as_ref()).map(|(origin, label)| {
                Place::new(sources, origin.span(), None, Some(one_line(label)))
            }),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&snippet::render(self, false))
    }
}

/// The diagnostics of a run, in the order of the input: at most 100, errors before warnings when
/// there are more.
#[derive(Clone, Debug, Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    truncated: bool,
}

impl Report {
    pub(crate) fn new(findings: Vec<Finding>, sources: &[Source]) -> Self {
        Self::annotated(findings, sources, &|_, _| ())
    }

    pub(crate) fn annotated(
        mut findings: Vec<Finding>,
        sources: &[Source],
        annotate: &dyn Fn(&Finding, &mut Diagnostic),
    ) -> Self {
        let truncated = findings.len() > limits::DIAGNOSTICS;
        findings.sort_by_key(|finding| (finding.severity, finding.origin.span()));
        findings.truncate(limits::DIAGNOSTICS);
        findings.sort_by_key(|finding| finding.origin.span());
        let mut diagnostics = Vec::new();
        for finding in &findings {
            let mut diagnostic = Diagnostic::new(finding, sources);
            annotate(finding, &mut diagnostic);
            diagnostics.push(diagnostic);
        }
        Self {
            diagnostics,
            truncated,
        }
    }

    /// The diagnostics.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Whether any diagnostic is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics
            .iter()
            .any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Whether there were more diagnostics than a report holds.
    pub fn is_truncated(&self) -> bool {
        self.truncated
    }

    /// The report as it displays, with ANSI colours.
    pub fn colored(&self) -> String {
        self.render(true)
    }

    fn render(&self, color: bool) -> String {
        let mut blocks: Vec<String> = self
            .diagnostics
            .iter()
            .map(|each| snippet::render(each, color) + "\n")
            .collect();
        if self.truncated {
            blocks.push(format!(
                "note: there are more diagnostics than the {} shown\n",
                limits::DIAGNOSTICS
            ));
        }
        blocks.join("\n")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}
