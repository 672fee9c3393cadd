//! Bounds what a small file can expand to, through aliases, variables, pools or patches.

use super::{Value, ValueKind};
use crate::base::diagnostic::{Code, Finding, Origin};
use crate::base::limits;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    pub values: usize,
    pub bytes: usize,
}

impl Size {
    /// The size of a taint or a mount, however it was written: a map of three fields.
    pub const LONG_FORM: Self = Self {
        values: 7,
        bytes: 0,
    };

    pub fn text(text: &str) -> Self {
        Self {
            values: 1,
            bytes: text.len(),
        }
    }

    pub fn of(tree: &Value) -> Self {
        let mut size = Self::text(tree.as_str().unwrap_or_default());
        match &tree.value {
            ValueKind::Null | ValueKind::Plain(_) | ValueKind::Text(_) => {}
            ValueKind::List(items) => {
                for item in items {
                    size = size.plus(Self::of(item));
                }
            }
            ValueKind::Map(map) => {
                for (key, value) in map.iter() {
                    size = size.plus(Self::text(key)).plus(Self::of(value));
                }
            }
            ValueKind::Reset(inner) => return Self::of(inner),
        }
        size
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            values: self.values.saturating_add(other.values),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }

    pub fn at_least(self, other: Self) -> Self {
        Self {
            values: self.values.max(other.values),
            bytes: self.bytes.max(other.bytes),
        }
    }

    pub fn times(self, count: usize) -> Self {
        Self {
            values: self.values.saturating_mul(count),
            bytes: self.bytes.saturating_mul(count),
        }
    }
}

pub(crate) struct Budget {
    spent: Size,
    /// What expands, as the message names it.
    subject: &'static str,
}

impl Budget {
    pub fn new(subject: &'static str) -> Self {
        Self {
            spent: Size::default(),
            subject,
        }
    }

    pub fn spend(&mut self, size: Size, origin: Origin) -> Result<(), Box<Finding>> {
        self.spent = self.spent.plus(size);
        if !self.is_exhausted() {
            return Ok(());
        }
        let limit = if self.spent.values > limits::EXPANDED_VALUES {
            format!("{} values", limits::EXPANDED_VALUES)
        } else {
            format!("{} MiB", limits::EXPANDED_BYTES >> 20)
        };
        let message = format!("{} expand past the limit of {limit}", self.subject);
        Err(Finding::error(Code::LimitExceeded, origin, message)
            .help("repeat less, or split the cluster")
            .into())
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent.values > limits::EXPANDED_VALUES || self.spent.bytes > limits::EXPANDED_BYTES
    }
}
