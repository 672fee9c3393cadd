//! Checks the syntax of `kubectl wait --for=jsonpath=EXPRESSION[=VALUE]`.
//!
//! It must never refuse what kubectl takes, so it leaves rare mistakes, such as a bad escape in a
//! string, for kubectl to find.

/// The reason why an expression is malformed.
type SyntaxError = &'static str;

/// Checks the text after `jsonpath=`.
pub(super) fn check_condition(text: &str) -> Result<(), SyntaxError> {
    // `==` belongs to a filter, and any other `=` ends the expression.
    let masked = text.replace("==", "  ");
    let expression = match masked.find('=') {
        None => text,
        Some(at) if masked[at + 1..].contains('=') => {
            return Err("it has more than one single `=`");
        }
        Some(at) if text[at + 1..].trim_matches(['\'', '"']).is_empty() => {
            return Err("it has no value after the `=`");
        }
        Some(at) => &text[..at],
    };
    // The braces and the first dot are optional.
    let path = expression
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'))
        .unwrap_or(expression);
    if path.is_empty() {
        return Err("the path is empty");
    }
    if path.contains(['{', '}']) {
        return Err("one pair of braces must enclose the whole path");
    }
    check_path(
        &format!(".{}", path.strip_prefix('.').unwrap_or(path)),
        false,
    )
}

fn check_path(mut rest: &str, is_in_filter: bool) -> Result<(), SyntaxError> {
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        rest = match first {
            ' ' | '@' | '$' => after,
            '.' if after.starts_with("...") => return Err("it has `..` twice in a row"),
            '.' | '+' | '-' | '_' => skip_name(after),
            '[' if after.starts_with("?(") && is_in_filter => return Ok(()),
            '[' if after.starts_with("?(") => skip_filter(&after[2..])?,
            '[' => skip_subscript(after)?,
            '"' | '\'' => skip_string(after, first)?,
            _ if first.is_alphanumeric() => skip_name(after),
            _ => return Err("it has a stray character"),
        };
    }
    Ok(())
}

/// Returns the text after a field's name, in which a backslash escapes the next character.
fn skip_name(text: &str) -> &str {
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if " \t\r\n.,[]$@".contains(character) {
            return &text[at..];
        }
    }
    ""
}

/// Returns the text after the `quote` that closes a string.
fn skip_string(text: &str, quote: char) -> Result<&str, SyntaxError> {
    for (at, _) in text.match_indices(quote) {
        if !text[..at].ends_with('\\') {
            return Ok(&text[at + 1..]);
        }
    }
    Err("a quote is not closed")
}

/// Checks a subscript such as `[0]`, `[1:3]`, `[*]` or `['key']`, and returns the text after it.
fn skip_subscript(text: &str) -> Result<&str, SyntaxError> {
    let (subscript, rest) = text.split_once(']').ok_or("a `[` is not closed")?;
    for item in subscript.split(',').map(str::trim) {
        let is_key = item.len() > 1 && item.starts_with('\'') && item.ends_with('\'');
        let is_slice = item.split(':').count() <= 3
            && item
                .split(':')
                .all(|bound| bound.is_empty() || bound.parse::<i64>().is_ok());
        if !(is_key || is_slice || item == "*" || item.starts_with("?(")) {
            return Err("a subscript must be a number, a slice, `*`, a `'key'` or a `?(filter)`");
        }
    }
    Ok(rest)
}

/// Checks a filter such as `[?(@.type=="Ready")]` from after its `(`, and returns the text after it.
fn skip_filter(text: &str) -> Result<&str, SyntaxError> {
    const OPERATORS: [char; 4] = ['!', '<', '>', '='];
    // kubectl looks for the `)` past the first string, and knows of no second string.
    let mut rest = text;
    if let Some(at) = text.find(['"', '\'', ')'])
        && let Some(quote @ ('"' | '\'')) = text[at..].chars().next()
    {
        rest = skip_string(&text[at + 1..], quote)?;
    }
    let (_, rest) = rest.split_once(')').ok_or("a filter's `(` is not closed")?;
    let filter = &text[..text.len() - rest.len() - 1];

    let (left, right) = filter.split_once(OPERATORS).unwrap_or((filter, ""));
    check_path(left, true)?;
    check_path(
        right.trim_start_matches(OPERATORS).trim_start_matches('~'),
        true,
    )?;
    rest.strip_prefix(']').ok_or("a filter must end with `)]`")
}
