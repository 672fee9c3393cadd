//! The fixes for findings. Help texts, `check --fix` and `import --repair` all come from them.

use std::fmt;

use super::wording::unambiguous_correction;
use super::{Origin, did_you_mean};

/// One step of a fix. It applies at the finding's own origin, unless it names another.
#[derive(Clone, Debug)]
pub(crate) enum Fix {
    /// Advice that `--fix` cannot follow, because it needs a choice or more information.
    ByHand(String),
    /// Corrects a typo.
    Respell {
        from: String,
        to: String,
    },
    /// Replaces a word. `key` is empty unless the help should show the key too.
    Write {
        key: &'static str,
        from: String,
        to: String,
    },
    Quote(String),
    Unquote,
    /// Removes an entry of a map, and the maps that this leaves empty.
    Remove {
        what: &'static str,
        reason: String,
    },
    /// Removes this `apiVersion` from its patch.
    Unpin(Origin),
    /// Moves labels from a `node-labels` argument to the `labels:` beside its patch.
    MoveLabels {
        argument: Origin,
        labels: Vec<(String, String)>,
        is_pool: bool,
        kind: &'static str,
    },
    /// Moves labels from one `node-labels` argument to another, in a patch of this kind.
    JoinLabels {
        argument: Origin,
        labels: Vec<(String, String)>,
        into: Origin,
        kind: &'static str,
    },
    /// Moves a node's patch to the top level.
    Lift,
    /// Adds `key: value` to a top-level map.
    Add {
        field: &'static str,
        key: String,
        value: String,
    },
}

impl Fix {
    /// Suggests a correction for a typo. `--fix` applies it only if one candidate is clearly meant.
    pub fn of_typo<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let candidates: Vec<&str> = candidates.into_iter().collect();
        match unambiguous_correction(typed, &candidates) {
            Some(meant) => Some(Self::Respell {
                from: typed.into(),
                to: meant.into(),
            }),
            None => did_you_mean(typed, candidates).map(Self::ByHand),
        }
    }

    /// Returns the fix for a quoted number. One with a leading zero is left to the user, since YAML
    /// 1.1 would read it as octal without the quotes.
    pub fn unquote(text: &str) -> Self {
        let digits = text.trim_start_matches(['+', '-']);
        if digits
            .strip_prefix('0')
            .is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_digit() || next == '_'))
        {
            return "remove the quotes and the leading zeros, unless the number is meant to be octal".into();
        }
        Self::Unquote
    }

    pub fn write(from: &str, to: &str) -> Self {
        Self::Write {
            key: "",
            from: from.into(),
            to: to.into(),
        }
    }
}

impl<T: Into<String>> From<T> for Fix {
    fn from(advice: T) -> Self {
        Self::ByHand(advice.into())
    }
}

impl fmt::Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let them = |labels: &[_]| {
            if labels.len() == 1 {
                "the label"
            } else {
                "the labels"
            }
        };
        match self {
            Self::ByHand(advice) => f.write_str(advice),
            Self::Respell { to, .. } => write!(f, "did you mean `{to}`?"),
            Self::Write { key: "", to, .. } => write!(f, "write `{to}`"),
            Self::Write { key, to, .. } => write!(f, "write `{key}: {to}`"),
            Self::Quote(text) => write!(f, "put quotes around it: \"{text}\""),
            Self::Unquote => f.write_str("remove the quotes"),
            Self::Remove { what, reason } => write!(f, "remove {what}: {reason}"),
            Self::Unpin(_) => {
                f.write_str("remove the `apiVersion` line, so that it matches any version")
            }
            Self::MoveLabels {
                labels,
                is_pool: true,
                ..
            } => {
                write!(f, "put {} under the pool's `labels:`", them(labels))
            }
            Self::MoveLabels { labels, kind, .. } => {
                let (them, a) = (them(labels), if kind.starts_with('I') { "an" } else { "a" });
                write!(
                    f,
                    "put {them} under this node's `labels:`; {a} {kind} patch would discard the labels already there"
                )
            }
            Self::JoinLabels { labels, kind, .. } => {
                write!(
                    f,
                    "add {} to `node-labels` in the {kind} patch that this node reads",
                    them(labels)
                )
            }
            Self::Lift => f.write_str("move it to the top level of the file"),
            Self::Add { field, key, value } => {
                write!(f, "add `{key}: {value}` to the top-level `{field}`")
            }
        }
    }
}
