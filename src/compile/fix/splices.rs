//! Turns a finding's fixes into edits of its file's text.

use super::lines::{Lines, Splice};
use super::obstacle::Obstacle;
use super::outline::{Link, Outline, PATCHES, children};
use crate::base::diagnostic::{Finding, Fix, Origin};
use crate::base::yaml::{Value, ValueKind, escaped, parse_bool, write_string};

struct Editor<'a> {
    lines: Lines<'a>,
    outline: &'a Outline,
    is_json: bool,
    /// The origin of the finding.
    origin: Origin,
}

/// Returns the edits for a finding, sorted and without overlaps.
pub(super) fn of(
    finding: &Finding,
    text: &str,
    is_json: bool,
    outline: &Outline,
) -> Result<Vec<Splice>, Obstacle> {
    let editor = Editor {
        lines: Lines(text),
        outline,
        is_json,
        origin: finding.origin,
    };
    let mut all = Vec::new();
    for fix in &finding.fixes {
        let place = match fix {
            Fix::Unpin(place)
            | Fix::MoveLabels {
                argument: place, ..
            }
            | Fix::JoinLabels {
                argument: place, ..
            } => *place,
            _ => finding.origin,
        };
        if place.layer() != finding.origin.layer() {
            return Err(Obstacle::Layout);
        }
        editor.check_editable(fix, place)?;
        match editor.splices(fix, place) {
            Some(splices) if !splices.is_empty() => all.extend(splices),
            _ => return Err(Obstacle::Layout),
        }
    }
    all.sort_by_key(|(range, _)| (range.start, range.end));
    if all.iter().any(|(range, _)| {
        outline.is_shared(range.start) || outline.is_shared(range.end.saturating_sub(1))
    }) {
        return Err(Obstacle::Anchor);
    }
    if all.windows(2).any(|pair| pair[0].0.end > pair[1].0.start)
        || all
            .iter()
            .any(|(range, _)| text.get(range.clone()).is_none())
    {
        return Err(Obstacle::Layout);
    }
    Ok(all)
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

impl Editor<'_> {
    /// Refuses a fix whose text comes from a variable, is shared by an alias, or would hide a key.
    fn check_editable(&self, fix: &Fix, place: Origin) -> Result<(), Obstacle> {
        let start = place.shown().start;
        let target = self.outline.path_to(start).pop();
        // What is added for a key depends on its value, so that must have no variable either.
        let read = match (fix, target) {
            (Fix::Add { .. }, Some(link)) => place.to(link.value.origin),
            _ => place,
        };
        if self
            .lines
            .0
            .get(read.shown())
            .is_some_and(|written| written.contains("${"))
        {
            return Err(Obstacle::Variable);
        }
        // A renamed key would hide one of the same name that `<<` brings in.
        if let Fix::Respell { to, .. } | Fix::Write { to, .. } = fix
            && let Some(link) = target
            && link.start() == start
            && link.parent.get(to).is_some()
        {
            return Err(Obstacle::Loss);
        }
        if self.outline.is_shared(start) {
            return Err(Obstacle::Anchor);
        }
        Ok(())
    }

    fn splices(&self, fix: &Fix, place: Origin) -> Option<Vec<Splice>> {
        let range = place.shown();
        let path = self.outline.path_to(range.start);
        let written = self.lines.0.get(range.clone())?;
        match fix {
            Fix::Respell { from, to } | Fix::Write { from, to, .. } => {
                let to = self.replacement_word(written, from, to, &path);
                let found = self.lines.find(from, range);
                Some(found.into_iter().map(|range| (range, to.clone())).collect())
            }
            Fix::Quote(text) if written == text => Some(vec![(range, self.quoted(text, &path))]),
            Fix::Quote(_) | Fix::ByHand(_) => None,
            Fix::Unquote => Some(vec![(
                range,
                written.trim_matches(['"', '\'', '\\']).into(),
            )]),
            Fix::Remove { .. } | Fix::Unpin(_) => Some(vec![self.remove(&path)?]),
            Fix::MoveLabels { labels, .. } => self.move_labels(labels, &path),
            Fix::JoinLabels { into, .. } if into.layer() != place.layer() => None,
            Fix::JoinLabels { labels, into, .. } => self.join_labels(labels, *into, &path),
            Fix::Lift => self.move_patch_to_top_level(&path),
            Fix::Add { field, key, value } => {
                let entry = format!("{}: {value}", self.string(key));
                let splice =
                    self.lines
                        .add(self.top_level()?, field, &self.string(field), &[entry])?;
                Some(vec![splice])
            }
        }
    }

    /// Returns `to`, quoted or escaped as its place in the file requires.
    fn replacement_word(&self, written: &str, from: &str, to: &str, path: &[Link<'_>]) -> String {
        // An argument in a patch must be a string, so a bare word must not turn into a boolean.
        let becomes_boolean =
            written == from && parse_bool(from).is_none() && parse_bool(to).is_some();
        if becomes_boolean && Self::patch_text(path).is_some() {
            self.quoted(to, path)
        } else if self.enclosing_quote(path) == Some('"') {
            to.replace('"', "\\\"")
        } else {
            to.into()
        }
    }

    /// Moves labels from the `node-labels` argument at `path` to the `labels:` beside its patch.
    fn move_labels(&self, labels: &[(String, String)], path: &[Link<'_>]) -> Option<Vec<Splice>> {
        let depth = path.iter().rposition(|link| link.is_under(PATCHES))?;
        if depth == 0 {
            // The top level has no `labels:`.
            return None;
        }
        let patches = path[depth];
        let mut entries = Vec::new();
        for (key, value) in labels {
            if patches.parent.str_at(&["labels", key]) != Some(value) {
                entries.push(format!("{}: {}", self.string(key), self.string(value)));
            }
        }
        let mut splices = vec![self.remove(path)?];
        if !entries.is_empty() {
            let key = self.string("labels");
            splices.push(self.lines.add(patches, "labels", &key, &entries)?);
        }
        Some(splices)
    }

    /// Moves labels from the `node-labels` argument at `path` to the end of the one at `into`.
    fn join_labels(
        &self,
        labels: &[(String, String)],
        into: Origin,
        path: &[Link<'_>],
    ) -> Option<Vec<Splice>> {
        let list = self.lines.0.get(into.shown())?;
        if list.is_empty() {
            return None;
        }
        let end = into.shown().start + list.trim_end().trim_end_matches(['"', '\'', '\\']).len();
        let pairs: Vec<String> = labels
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        Some(vec![
            (end..end, format!(",{}", pairs.join(","))),
            self.remove(path)?,
        ])
    }

    fn move_patch_to_top_level(&self, path: &[Link<'_>]) -> Option<Vec<Splice>> {
        let depth = path.iter().rposition(|link| link.is_under(PATCHES))?;
        let patch = *path.get(depth + 1)?;
        let documents = patch.value.items();
        if documents.len() != 1 {
            return None;
        }
        let is_only_patch = patch.parent.items().len() == 1;
        let removed = if is_only_patch { path[depth] } else { patch };
        // The comments in the patch move with it, and those above it stay.
        let (range, _) = self.lines.remove(removed)?;
        let patch_start = self.lines.block(patch)?.start.max(range.start);
        let comments_above = self.lines.comments(range.start..patch_start);
        let copy = self.lines.copy_item(patch, self.top_level()?, PATCHES)?;
        Some(vec![copy, (range, comments_above)])
    }

    /// The top-level entry that holds the finding. With `clusters`, the top level is not one cluster's alone.
    fn top_level(&self) -> Option<Link<'_>> {
        self.outline
            .path_to(self.origin.shown().start)
            .first()
            .copied()
            .filter(|link| link.parent.get("clusters").is_none())
    }

    fn string(&self, text: &str) -> String {
        if self.is_json {
            escaped(text)
        } else {
            write_string(text).into()
        }
    }

    /// The patch that a path leads into.
    fn patch_text<'n>(path: &[Link<'n>]) -> Option<&'n Value> {
        let depth = path.iter().position(|link| link.is_under(PATCHES))?;
        Some(path.get(depth + 1)?.value)
    }

    /// Returns the quote character around the patch or the quoted scalar that a path leads into.
    fn enclosing_quote(&self, path: &[Link<'_>]) -> Option<char> {
        let scalar = match (Self::patch_text(path), path.last()) {
            (Some(patch), _) => patch,
            (None, Some(link)) if matches!(link.value.value, ValueKind::Text(_)) => link.value,
            _ => return None,
        };
        let written = self.lines.0.get(scalar.origin.shown())?;
        written
            .chars()
            .next()
            .filter(|first| ['"', '\''].contains(first))
    }

    fn quoted(&self, text: &str, path: &[Link<'_>]) -> String {
        if self.enclosing_quote(path) == Some('"') {
            format!("'{text}'")
        } else {
            format!("\"{text}\"")
        }
    }

    /// Removes an entry, and each map that would become null without it. In a patch, a null would
    /// delete kind's own value.
    fn remove(&self, path: &[Link<'_>]) -> Option<Splice> {
        let entry = path.iter().rposition(|link| link.key.is_some())?;
        let mut top = entry;
        while top > 0 && children(path[top].parent).count() == 1 && path[top - 1].key.is_some() {
            top -= 1;
        }
        let is_header = |link: Link<'_>| {
            ["kind", "apiVersion", "metadata"]
                .iter()
                .any(|key| link.is_under(key))
        };
        let is_only_setting = !is_header(path[top])
            && children(path[top].parent)
                .filter(|link| !is_header(*link))
                .count()
                == 1;
        // From the list of patches, the way leads through a patch and a document to its entries.
        if let [.., patches, patch, document] = path[..top]
            && patches.is_under(PATCHES)
            && is_only_setting
            && document.parent.items().len() == 1
        {
            let is_only_patch = patch.parent.items().len() == 1;
            let removed = if is_only_patch { patches } else { patch };
            if let Some(splice) = self.lines.remove(removed) {
                return Some(splice);
            }
        }
        self.lines.remove(path[top])
    }
}
