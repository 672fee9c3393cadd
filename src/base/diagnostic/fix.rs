//! What to do about a finding. The help text, `check --fix` and `import --repair` all come from it.

use std::fmt;

use super::wording::only_slip;
use super::{Origin, did_you_mean};

/// One step. It is taken at the finding's own place, unless it names another.
#[derive(Clone, Debug)]
pub(crate) enum Fix {
    /// It takes a choice, or more than the file says.
    ByHand(String),
    Respell {
        from: String,
        to: String,
    },
    /// `key` is empty unless the help should show it too.
    Write {
        key: &'static str,
        from: String,
        to: String,
    },
    Quote(String),
    Unquote,
    /// Takes out an entry of a map, and the maps that it leaves empty.
    Remove {
        what: &'static str,
        reason: String,
    },
    /// Takes this `apiVersion` out of its patch.
    Unpin(Origin),
    /// From a `node-labels` argument to the `labels:` beside its patch.
    MoveLabels {
        argument: Origin,
        labels: Vec<(String, String)>,
        is_pool: bool,
        kind: &'static str,
    },
    /// From one `node-labels` argument to another, in a patch of this kind.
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
    /// For a word that is near a candidate. It is made only if there is no doubt which.
    pub fn of_slip<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let candidates: Vec<&str> = candidates.into_iter().collect();
        match only_slip(typed, &candidates) {
            Some(meant) => Some(Self::Respell {
                from: typed.into(),
                to: meant.into(),
            }),
            None => did_you_mean(typed, candidates).map(Self::ByHand),
        }
    }

    /// For a number in quotes. Without them, YAML 1.1 would read a leading zero as the mark of an octal number.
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
