//! Pieces that many messages share.

const LONGEST_QUOTE: usize = 80;
const LONGEST_LINE: usize = 700;
const LONGEST_LIST: usize = 4;

/// Users' text in backticks: on one line, and cut if it is long.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", printable(text, LONGEST_QUOTE))
}

/// Text that cannot end a line or move the cursor of a terminal.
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

/// "a, b and c", or "a, b, c, d and 7 more".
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

/// "1 node", or "2 nodes".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn fold(text: &str) -> String {
    text.to_lowercase().replace(['-', '_'], "")
}

/// The one candidate within a letter of `typed`. Two letters make `max` of `min`, and another number is never a slip.
pub(super) fn only_slip<'a>(typed: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let farthest = match typed.len() {
        0..4 => 0,
        4..=LONGEST_QUOTE => 1,
        _ => return None,
    };
    let digits = |text: &str| text.replace(|character: char| !character.is_ascii_digit(), "");
    let (folded, number) = (fold(typed), digits(typed));
    let mut near = candidates
        .iter()
        .filter(|each| strsim::osa_distance(&folded, &fold(each)) <= farthest);
    match (near.next(), near.next()) {
        (Some(only), None) if digits(only) == number => Some(only),
        _ => None,
    }
}

/// The candidate that `typed` is most likely a slip for.
pub(crate) fn nearest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    if typed.len() > LONGEST_QUOTE {
        return None;
    }

    let typed = fold(typed);
    let farthest = typed.len().min(12) / 3;
    let distance = |candidate: &str| {
        let is_cut_short = typed.len() >= 10 && candidate.starts_with(&typed);
        let distance = strsim::osa_distance(&typed, candidate);
        if is_cut_short {
            distance.min(farthest)
        } else {
            distance
        }
    };
    candidates
        .into_iter()
        .map(|candidate| (distance(&fold(candidate)), candidate))
        .filter(|(distance, _)| *distance <= farthest)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

pub(crate) fn did_you_mean<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    nearest(typed, candidates).map(|candidate| format!("did you mean `{candidate}`?"))
}
