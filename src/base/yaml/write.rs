//! Writes YAML that means the same in versions 1.1 and 1.2.

use std::borrow::Cow;
use std::fmt::Write;

use super::scalar::is_null;
use super::{Value, ValueKind, parse_bool};

/// Writes a document in block style. Plain scalars are written as they are.
pub(crate) fn write(tree: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, tree, 0, false);
    out
}

/// Does what [`write()`] does, but writes the text of a file as a `|` block, which is easier to read.
pub(crate) fn write_with_blocks(tree: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, tree, 0, true);
    out
}

/// Writes from the cursor, which stands at column `indent`, to the end of a line.
fn write_value(out: &mut String, tree: &Value, indent: usize, has_blocks: bool) {
    let pad = |out: &mut String, width: usize| out.extend(std::iter::repeat_n(' ', width));
    match &tree.value {
        ValueKind::Map(map) if !map.is_empty() => {
            for (index, (key, value)) in map.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str(&write_string(key));
                if value.entries().next().is_some() || !value.items().is_empty() {
                    out.push_str(":\n");
                    pad(out, indent + 2);
                } else {
                    out.push_str(": ");
                }
                write_value(out, value, indent + 2, has_blocks);
            }
        }
        ValueKind::List(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                write_value(out, item, indent + 2, has_blocks);
            }
        }
        ValueKind::Map(_) => out.push_str("{}\n"),
        ValueKind::List(_) => out.push_str("[]\n"),
        ValueKind::Null => out.push_str("null\n"),
        ValueKind::Plain(text) if super::resolve(text) != super::Resolved::String => {
            out.extend([text, "\n"]);
        }
        ValueKind::Text(text) if has_blocks && text.ends_with('\n') && is_literal(text) => {
            out.push_str("|\n");
            for line in text.lines() {
                pad(out, if line.is_empty() { 0 } else { indent });
                out.extend([line, "\n"]);
            }
        }
        ValueKind::Plain(text) | ValueKind::Text(text) => out.extend([&*write_string(text), "\n"]),
        ValueKind::Reset(inner) => write_value(out, inner, indent, has_blocks),
    }
}

/// Writes a string, without quotes only if no reader could take it for anything else.
pub(crate) fn write_string(text: &str) -> Cow<'_, str> {
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    if is_word && parse_bool(text).is_none() && !is_null(text) {
        text.into()
    } else {
        escaped(text).into()
    }
}

/// Writes a string in double quotes, which is valid in both YAML and TOML.
pub(crate) fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            _ if needs_escape(character) => drop(write!(out, "\\u{:04X}", u32::from(character))),
            _ => out.push(character),
        }
    }
    out.push('"');
    out
}

/// Whether `text` survives as an indented `|` or `|-` block.
pub(crate) fn is_literal(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_whitespace())
        && !text.ends_with("\n\n")
        && text.split('\n').all(|line| {
            !line.contains(needs_escape) && (line.is_empty() || !line.trim().is_empty())
        })
}

fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}
