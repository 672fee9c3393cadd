use std::fmt;

use serde::{Deserialize, Serialize};

use super::label;
use crate::base::diagnostic::{Code, Fix, Problem, quoted};

/// What a taint does to pods that do not tolerate it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TaintEffect {
    /// They are not scheduled.
    NoSchedule,
    /// They are scheduled elsewhere if possible.
    PreferNoSchedule,
    /// They are not scheduled, and are evicted.
    NoExecute,
}

impl TaintEffect {
    pub(crate) const ALL: [Self; 3] = [Self::NoSchedule, Self::PreferNoSchedule, Self::NoExecute];

    /// The effect as Kubernetes spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoSchedule => "NoSchedule",
            Self::PreferNoSchedule => "PreferNoSchedule",
            Self::NoExecute => "NoExecute",
        }
    }

    /// Reads an effect; `any_case` is for topologies, since Kubernetes insists on its own spelling.
    pub(crate) fn parse(text: &str, any_case: bool) -> Result<Self, Problem> {
        let matches = |effect: &Self| {
            effect.as_str() == text || (any_case && effect.as_str().eq_ignore_ascii_case(text))
        };
        Self::ALL.into_iter().find(matches).ok_or_else(|| {
            let help = Fix::of_typo(text, Self::ALL.map(Self::as_str));
            Problem::new(
                Code::InvalidTaint,
                if text.is_empty() {
                    "this taint lacks its effect, such as `:NoSchedule`".into()
                } else {
                    format!("{} is not a taint effect", quoted(text))
                },
                help.unwrap_or_else(|| {
                    "write `key=value:Effect`, with NoSchedule, PreferNoSchedule or NoExecute"
                        .into()
                }),
            )
        })
    }
}

/// A node's taint. It displays as `key=value:Effect`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Taint {
    /// The key.
    pub key: String,
    /// The value, which may be empty.
    #[serde(default)]
    pub value: String,
    /// The effect.
    pub effect: TaintEffect,
}

impl Taint {
    pub(crate) fn new(key: &str, value: &str, effect: TaintEffect) -> Result<Self, Problem> {
        label::check_key(key, Code::InvalidTaint, "taint")?;
        label::check_value(value, Code::InvalidTaint, "taint")?;
        Ok(Self {
            key: key.into(),
            value: value.into(),
            effect,
        })
    }

    /// Reads `key[=value]:Effect`.
    pub(crate) fn parse(text: &str, any_case: bool) -> Result<Self, Problem> {
        let (pair, effect) = text.rsplit_once(':').unwrap_or((text, ""));
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        Self::new(key, value, TaintEffect::parse(effect, any_case)?)
    }

    /// Returns the key and the effect. A node has at most one taint with each such pair.
    pub(crate) fn identity(&self) -> (&str, TaintEffect) {
        (&self.key, self.effect)
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(
            f,
            "{}{equals}{}:{}",
            self.key,
            self.value,
            self.effect.as_str()
        )
    }
}
