//! How a value travels to the kubelet. kubeadm puts all the flags on one line of an environment
//! file, in Go's quoting; systemd reads that, then splits it at spaces and takes out quotes and
//! backslashes.

use std::fmt::Write;

pub(crate) const NODE_LABELS: &str = "node-labels";
pub(crate) const REGISTER_WITH_TAINTS: &str = "register-with-taints";

/// A flag's value as the kubelet receives it, after kubeadm and systemd have handled it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Arrival {
    /// What the kubelet's flag is set to.
    pub value: String,
    /// The words after the first unquoted space, which the kubelet reads as separate arguments.
    pub spilt: Vec<String>,
    /// Whether an open quote or a last backslash joins the next flag to it.
    pub runs_on: bool,
}

impl Arrival {
    pub fn of(value: &str) -> Self {
        let mut words = vec![String::new()];
        let (mut quote, mut is_escaped, mut is_between) = (None, false, false);
        for character in as_systemd_reads_it(value).chars() {
            if character == ' ' && quote.is_none() && !is_escaped {
                is_between = true;
                continue;
            }
            if is_between {
                is_between = false;
                words.push(String::new());
            }
            let Some(word) = words.last_mut() else { break };
            match character {
                _ if is_escaped => {
                    word.push(character);
                    is_escaped = false;
                }
                '\\' => is_escaped = true,
                '"' | '\'' if quote.is_none() => quote = Some(character),
                _ if quote == Some(character) => quote = None,
                _ => word.push(character),
            }
        }
        Self {
            value: words.remove(0),
            spilt: words,
            runs_on: quote.is_some() || is_escaped,
        }
    }

    /// Returns the first extra word that is neither a flag nor a flag's value. The kubelet exits on
    /// it.
    pub fn stray(&self) -> Option<&str> {
        let mut awaits_value = false;
        for word in &self.spilt {
            let is_flag = word.len() > 1 && word.starts_with('-');
            if !is_flag && !awaits_value {
                return Some(word);
            }
            awaits_value = is_flag && !word.contains('=');
        }
        None
    }
}

/// Escapes unprintable characters as Go does. systemd unescapes only quotes and backslashes.
fn as_systemd_reads_it(value: &str) -> String {
    let mut read = String::with_capacity(value.len());
    for character in value.chars() {
        let code = u32::from(character);
        match character {
            '\u{7}'..='\r' => read.extend(['\\', char::from(b"abtnvfr"[code as usize - 7])]),
            '\0'..='\u{1f}' | '\u{7f}' => drop(write!(read, "\\x{code:02x}")),
            _ if !character.is_ascii() && is_unprintable(character) => {
                let _ = write!(read, "\\u{code:04x}");
            }
            _ => read.push(character),
        }
    }
    read
}

fn is_unprintable(character: char) -> bool {
    character.is_control()
        || character.is_whitespace()
        || matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}')
}

/// The items of `node-labels`, as the kubelet reads them. A bare key has an empty value.
pub(crate) fn label_pairs(argument: &str) -> impl Iterator<Item = (&str, &str)> {
    let items = argument.split(',').filter(|item| !item.is_empty());
    items
        .map(|item| item.split_once('=').unwrap_or((item, "")))
        .map(|(key, value)| (key.trim(), value.trim()))
}

/// The items of `register-with-taints` that add a taint. The kubelet trims and skips none.
pub(crate) fn taint_items(argument: &str) -> impl Iterator<Item = &str> {
    argument
        .split(',')
        .filter(move |item| !argument.is_empty() && !item.ends_with('-'))
}

/// Returns advice for a flag that takes several values only by being repeated, which a map cannot
/// do.
pub(crate) fn repetition_advice(flag: &str) -> Option<&'static str> {
    match flag.trim_start_matches('-') {
        "service-account-key-file" => Some(
            "this flag must be repeated, which a map cannot do; give it once, with all the keys in one PEM file",
        ),
        "service-account-issuer" | "tls-sni-cert-key" | "oidc-required-claim" => Some(
            "this flag must be repeated, which a map cannot do, and a comma does not join its values; keep one",
        ),
        _ => None,
    }
}

pub(crate) fn reads_a_file(flag: &str) -> bool {
    (flag.ends_with("-file") || flag.ends_with("config"))
        && !["log-file", "runtime-config"].contains(&flag)
}
