//! Edits of YAML text that leave the rest as it was typed.

use std::ops::Range;

use super::outline::{Link, children};
use crate::base::yaml::Value;

/// A range of bytes, and the text that replaces it.
pub(super) type Splice = (Range<usize>, String);

#[derive(Clone, Copy)]
pub(super) struct Lines<'a>(pub &'a str);

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

impl<'a> Lines<'a> {
    fn ending(self) -> &'static str {
        match self.0.find(['\r', '\n']).map(|at| &self.0[at..]) {
            Some(rest) if rest.starts_with("\r\n") => "\r\n",
            Some(rest) if rest.starts_with('\r') => "\r",
            _ => "\n",
        }
    }

    fn line_start(self, offset: usize) -> Option<usize> {
        Some(
            self.0
                .get(..offset)?
                .rfind(['\n', '\r'])
                .map_or(0, |at| at + 1),
        )
    }

    /// Returns the part of a line before `offset`.
    fn line_prefix(self, offset: usize) -> Option<&'a str> {
        self.0.get(self.line_start(offset)?..offset)
    }

    fn starting_at(self, start: usize) -> impl Iterator<Item = &'a str> {
        self.0[start..].split_inclusive(if self.ending() == "\r" { '\r' } else { '\n' })
    }

    fn is_flow(self, collection: &Value) -> bool {
        self.0
            .get(collection.origin.shown().start..)
            .is_some_and(|text| text.starts_with(['{', '[']))
    }

    /// Returns the range of an entry's or item's whole lines, unless it shares a line with another.
    pub fn block(self, link: Link<'_>) -> Option<Range<usize>> {
        if self.is_flow(link.parent) {
            return None;
        }
        let mut start = self.line_start(link.start())?;
        if link.key.is_some() && !self.line_prefix(link.start())?.trim().is_empty() {
            return None;
        }
        // The text of a `|` block starts below its dash.
        while link.key.is_none()
            && !self
                .starting_at(start)
                .next()?
                .trim_start()
                .starts_with('-')
        {
            start = self.line_start(start.checked_sub(self.ending().len())?)?;
        }
        let mut lines = self.starting_at(start);
        let first = lines.next()?;
        let column = indentation(first);
        let mut end = start + first.len();
        let mut next = end;
        for line in lines {
            next += line.len();
            let is_own_item = link.key.is_some()
                && indentation(line) == column
                && line[column..].starts_with("- ");
            if !line.trim().is_empty() && (indentation(line) > column || is_own_item) {
                end = next;
            } else if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
                break;
            }
        }
        Some(start..end)
    }

    /// Where a value ends, with the brackets that close it.
    fn end_of(self, link: Link<'_>) -> Option<usize> {
        let mut end = link.value.origin.shown().end;
        if link.value.as_str().is_some() {
            return Some(end);
        }
        let count = |end: usize, brackets: [char; 2]| {
            Some(self.0.get(link.start()..end)?.matches(brackets).count())
        };
        while count(end, ['{', '['])? > count(end, ['}', ']'])? {
            end += self.0[end..].find(['}', ']'])? + 1;
        }
        Some(end)
    }

    /// Returns only the comments in a range of lines.
    pub fn comments(self, lines: Range<usize>) -> String {
        let mut comments = String::new();
        for line in Self(&self.0[..lines.end]).starting_at(lines.start) {
            if line.trim_start().starts_with('#') {
                comments.push_str(line);
            } else if let Some(at) = line.find(" #") {
                comments.extend([&line[..indentation(line)], &line[at + 1..]]);
            }
        }
        comments
    }

    /// Removes an entry or an item, and keeps its comments.
    pub fn remove(self, link: Link<'_>) -> Option<Splice> {
        if let Some(block) = self.block(link) {
            return Some((block.clone(), self.comments(block)));
        }
        let sibling = |index: Option<usize>| children(link.parent).nth(index?);
        let range = match (
            sibling(link.index.checked_sub(1)),
            sibling(Some(link.index + 1)),
        ) {
            (_, Some(next)) => link.start()..next.start(),
            (Some(previous), None) => self.end_of(previous)?..self.end_of(link)?,
            (None, None) if self.is_flow(link.parent) => link.start()..self.end_of(link)?,
            (None, None) => return None,
        };
        if self.0.get(range.clone())?.contains('#') {
            return None;
        }
        Some((range, String::new()))
    }

    /// Adds entries, each already written as `key: value`, to the map `field` beside `neighbour`.
    pub fn add(
        self,
        neighbour: Link<'_>,
        field: &str,
        as_key: &str,
        entries: &[String],
    ) -> Option<Splice> {
        let at = |offset: usize, text: String| Some((offset..offset, text));
        let Some(map) = neighbour.parent.get(field) else {
            if self.is_flow(neighbour.parent) {
                return at(
                    neighbour.start(),
                    format!("{as_key}: {{{}}}, ", entries.join(", ")),
                );
            }
            let lines = entries.iter().map(|entry| format!("  {entry}"));
            return self.insert_before(neighbour, [format!("{as_key}:")].into_iter().chain(lines));
        };
        let last = children(map).last();
        if self.is_flow(map) {
            return match last {
                Some(last) => at(self.end_of(last)?, format!(", {}", entries.join(", "))),
                None => at(map.origin.shown().start + 1, entries.join(", ")),
            };
        }
        // In an empty map, the entries go below its key.
        let (above, deeper) = match last {
            Some(last) => (last, 0),
            None => (
                children(neighbour.parent).find(|link| link.is_under(field))?,
                2,
            ),
        };
        let (block, ending) = (self.block(above)?, self.ending());
        let indent = " ".repeat(indentation(&self.0[block.start..]) + deeper);
        let lines: Vec<String> = entries
            .iter()
            .map(|entry| format!("{indent}{entry}"))
            .collect();
        if self.0[..block.end].ends_with(['\n', '\r']) {
            at(block.end, lines.join(ending) + ending)
        } else {
            at(block.end, ending.to_owned() + &lines.join(ending))
        }
    }

    /// Inserts lines just before an entry, at its indentation.
    fn insert_before(self, link: Link<'_>, lines: impl Iterator<Item = String>) -> Option<Splice> {
        let (line_prefix, ending) = (self.line_prefix(link.start())?, self.ending());
        let indent = " ".repeat(line_prefix.len());
        let (mut start, mut text) = (link.start(), String::new());
        for line in lines {
            text.extend([line.as_str(), ending, &indent]);
        }
        if line_prefix.trim().is_empty() {
            start -= line_prefix.len();
            text = indent.clone() + &text[..text.len() - indent.len()];
        }
        Some((start..start, text))
    }

    /// Copies a list's item to the start of the list `field` beside `neighbour`.
    pub fn copy_item(self, item: Link<'_>, neighbour: Link<'_>, field: &str) -> Option<Splice> {
        let text = &self.0[self.block(item)?];
        let own = indentation(text);
        let lines = text
            .split(self.ending())
            .map(|line| line[own.min(indentation(line))..].to_owned());
        let mut lines: Vec<String> = lines.collect();
        lines.pop_if(|line| line.is_empty());
        let Some(list) = neighbour.parent.get(field) else {
            self.block(neighbour)?;
            return self.insert_before(neighbour, [format!("{field}:")].into_iter().chain(lines));
        };
        let start = self.block(children(list).next()?)?.start;
        let indent = " ".repeat(indentation(&self.0[start..]));
        Some((
            start..start,
            lines
                .iter()
                .flat_map(|line| [indent.as_str(), line, self.ending()])
                .collect(),
        ))
    }

    /// Finds each occurrence of a whole word in a range, outside comments.
    pub fn find(self, word: &str, within: Range<usize>) -> Vec<Range<usize>> {
        if word.is_empty() {
            return Vec::new();
        }
        let joins = |character: char| character.is_alphanumeric() || character == '_';
        let text = self.0.get(within.clone()).unwrap_or_default();
        let mut found = Vec::new();
        for (at, _) in text.match_indices(word) {
            let (before, after) = (&text[..at], &text[at + word.len()..]);
            let is_comment = before
                .rsplit(['\n', '\r'])
                .next()
                .is_some_and(|line| line.contains('#'));
            let is_part = (before.ends_with(joins) && !before.ends_with("\\n"))
                || after.starts_with(joins)
                || after.starts_with('-');
            if !is_comment && !is_part {
                found.push(within.start + at..within.start + at + word.len());
            }
        }
        found
    }
}
