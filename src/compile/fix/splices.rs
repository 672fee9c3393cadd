//! From a finding's cures to edits of its file.

use super::lines::{Lines, Splice};
use super::obstacle::Obstacle;
use super::outline::{Link, Outline, PATCHES, children};
use crate::base::diagnostic::{Finding, Fix, Origin};
use crate::base::yaml::{Value, ValueKind, escaped, write_string};

struct Editor<'a> {
    lines: Lines<'a>,
    outline: &'a Outline,
    is_json: bool,
    /// The finding's place.
    origin: Origin,
}

/// In order, and apart from one another.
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
    for cure in &finding.cures {
        let place = match cure {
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
        // What is added for a key depends on its value.
        let value = outline
            .path_to(place.shown().start)
            .last()
            .filter(|_| matches!(cure, Fix::Add { .. }))
            .map(|link| link.value.origin);
        if text
            .get(place.to(value.unwrap_or(place)).shown())
            .is_some_and(|written| written.contains("${"))
        {
            return Err(Obstacle::Variable);
        }
        // A key of the map's own would hide one that `<<` brings in.
        if let (Fix::Respell { to, .. } | Fix::Write { to, .. }, Some(link)) =
            (cure, outline.path_to(place.shown().start).last())
            && link.start() == place.shown().start
            && link.parent.get(to).is_some()
        {
            return Err(Obstacle::Loss);
        }
        if outline.is_shared(place.shown().start) {
            return Err(Obstacle::Anchor);
        }
        all.extend(
            editor
                .splices(cure, place)
                .filter(|splices| !splices.is_empty())
                .ok_or(Obstacle::Layout)?,
        );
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
    fn splices(&self, cure: &Fix, place: Origin) -> Option<Vec<Splice>> {
        let (range, path) = (place.shown(), self.outline.path_to(place.shown().start));
        let written = self.lines.0.get(range.clone())?;
        Some(match cure {
            Fix::Respell { from, to } | Fix::Write { from, to, .. } => {
                let to = match (
                    written == from,
                    crate::base::yaml::parse_bool(from),
                    crate::base::yaml::parse_bool(to),
                ) {
                    // A bare word would turn into a boolean, which no argument in a patch may be.
                    (true, None, Some(_)) if Self::patch_text(&path).is_some() => {
                        self.quoted(to, &path)
                    }
                    _ if self.holder_quote(&path) == Some('"') => to.replace('"', "\\\""),
                    _ => to.clone(),
                };
                self.lines
                    .find(from, range)
                    .into_iter()
                    .map(|range| (range, to.clone()))
                    .collect()
            }
            Fix::Quote(text) if written == text => vec![(range, self.quoted(text, &path))],
            Fix::Quote(_) | Fix::ByHand(_) => return None,
            Fix::Unquote => vec![(range, written.trim_matches(['"', '\'', '\\']).into())],
            Fix::Remove { .. } | Fix::Unpin(_) => vec![self.remove(&path)?],
            Fix::MoveLabels { labels, .. } => {
                let patches = path
                    .iter()
                    .rposition(|link| link.is_under(PATCHES))
                    .filter(|depth| *depth > 0)?;
                let held = path[patches].parent.get("labels");
                let new = labels.iter().filter(|(key, value)| {
                    held.and_then(|held| held.str_at(&[key])) != Some(value)
                });
                let entries: Vec<String> = new
                    .map(|(key, value)| format!("{}: {}", self.string(key), self.string(value)))
                    .collect();
                let mut splices = vec![self.remove(&path)?];
                if !entries.is_empty() {
                    splices.push(self.lines.add(
                        path[patches],
                        "labels",
                        &self.string("labels"),
                        &entries,
                    )?);
                }
                splices
            }
            Fix::JoinLabels { labels, into, .. } => {
                let list = self
                    .lines
                    .0
                    .get(into.shown())
                    .filter(|list| into.layer() == place.layer() && !list.is_empty())?;
                let end =
                    into.shown().start + list.trim_end().trim_end_matches(['"', '\'', '\\']).len();
                let pairs: Vec<String> = labels
                    .iter()
                    .map(|(key, value)| format!("{key}={value}"))
                    .collect();
                vec![
                    (end..end, format!(",{}", pairs.join(","))),
                    self.remove(&path)?,
                ]
            }
            Fix::Lift => {
                let patches = path.iter().rposition(|link| link.is_under(PATCHES))?;
                let item = *path
                    .get(patches + 1)
                    .filter(|item| item.value.items().len() == 1)?;
                let gone = if item.parent.items().len() == 1 {
                    path[patches]
                } else {
                    item
                };
                // The comments in the patch go along with it.
                let (range, _) = self.lines.remove(gone)?;
                let above = self
                    .lines
                    .comments(range.start..self.lines.block(item)?.start.max(range.start));
                vec![
                    self.lines.copy_item(item, self.top_level()?, PATCHES)?,
                    (range, above),
                ]
            }
            Fix::Add { field, key, value } => {
                vec![self.lines.add(
                    self.top_level()?,
                    field,
                    &self.string(field),
                    &[format!("{}: {value}", self.string(key))],
                )?]
            }
        })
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
        Some(
            path.get(path.iter().position(|link| link.is_under(PATCHES))? + 1)?
                .value,
        )
    }

    /// The quotes around the text that a path leads into, if that is a patch.
    fn holder_quote(&self, path: &[Link<'_>]) -> Option<char> {
        let holder = Self::patch_text(path).or(path
            .last()
            .map(|link| link.value)
            .filter(|value| matches!(value.value, ValueKind::Text(_))))?;
        self.lines
            .0
            .get(holder.origin.shown())?
            .chars()
            .next()
            .filter(|first| ['"', '\''].contains(first))
    }

    fn quoted(&self, text: &str, path: &[Link<'_>]) -> String {
        if self.holder_quote(path) == Some('"') {
            format!("'{text}'")
        } else {
            format!("\"{text}\"")
        }
    }

    /// Takes out an entry, and with it each map that would be null without it. In a patch, a null removes kind's own.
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
        let is_all_it_says = !is_header(path[top])
            && children(path[top].parent)
                .filter(|link| !is_header(*link))
                .count()
                == 1;
        // From the list of patches, the way leads through a patch and a document to its entries.
        if let [.., patches, patch, document] = path[..top]
            && patches.is_under(PATCHES)
            && is_all_it_says
            && document.parent.items().len() == 1
            && let Some(splice) = self.lines.remove(if patch.parent.items().len() == 1 {
                patches
            } else {
                patch
            })
        {
            return Some(splice);
        }
        self.lines.remove(path[top])
    }
}
