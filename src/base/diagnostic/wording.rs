//! Pieces that many messages share.

const LONGEST_QUOTE: usize = 80;
const LONGEST_LINE: usize = 700;
const LONGEST_LIST: usize = 4;

/// Puts a user's text in backticks, on one line and shortened if it is long.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", printable(text, LONGEST_QUOTE))
}

/// Escapes text so that it cannot end a line or move a terminal's cursor.
pub(crate) fn one_line(text: &str) -> String {
    printable(text, LONGEST_LINE)
}

fn printable(text: &str, longest: usize) -> String {
    if text.len() <= longest && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let mut shown = String::new();
    for (count, character) in text.chars().enumerate() {
        if count == longest {
            return shown + "...";
        }
        if character.is_control()
            || (character.is_whitespace() && character != ' ')
            || !is_visible(character)
        {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

fn is_visible(character: char) -> bool {
    !matches!(character, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Joins items as "a, b and c", or as "a, b, c, d and 7 more".
pub(crate) fn listed(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(LONGEST_LIST).map(Into::into).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("{more} more")),
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// Writes a count with its noun, such as "1 node" or "2 nodes".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn normalize(text: &str) -> String {
    text.to_lowercase().replace(['-', '_'], "")
}

/// Returns the only candidate within one edit of `typed`. Two edits would turn `min` into `max`,
/// and a different number is never taken for a typo.
pub(super) fn unambiguous_correction<'a>(typed: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let max_distance = match typed.len() {
        0..4 => 0,
        4..=LONGEST_QUOTE => 1,
        _ => return None,
    };
    let digits = |text: &str| text.replace(|character: char| !character.is_ascii_digit(), "");
    let (folded, number) = (normalize(typed), digits(typed));
    let mut near = candidates
        .iter()
        .filter(|each| strsim::osa_distance(&folded, &normalize(each)) <= max_distance);
    match (near.next(), near.next()) {
        (Some(only), None) if digits(only) == number => Some(only),
        _ => None,
    }
}

/// Returns the candidate that `typed` is most likely a typo of.
pub(crate) fn nearest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    if typed.len() > LONGEST_QUOTE {
        return None;
    }

    let typed = normalize(typed);
    let max_distance = typed.len().min(12) / 3;
    let distance = |candidate: &str| {
        let is_cut_short = typed.len() >= 10 && candidate.starts_with(&typed);
        let distance = strsim::osa_distance(&typed, candidate);
        if is_cut_short {
            distance.min(max_distance)
        } else {
            distance
        }
    };
    candidates
        .into_iter()
        .map(|candidate| (distance(&normalize(candidate)), candidate))
        .filter(|(distance, _)| *distance <= max_distance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

pub(crate) fn did_you_mean<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    nearest(typed, candidates).map(|candidate| format!("did you mean `{candidate}`?"))
}
