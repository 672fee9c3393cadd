//! Tracks where each value came from. Other modules use an [`Origin`]; only reports see a [`Span`].

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};

/// How a value came to be where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Provenance {
    /// No one wrote it: it is kind's, kubeadm's or ours.
    Default,
    /// A user wrote it here.
    Written,
    /// A pool has it from `allNodes`.
    Inherited,
    /// It was computed from what is written here, as `node-labels` is from `labels`.
    Derived,
    /// Its variables expanded to nothing.
    Blank,
}

/// The identity of one written value. Its aliases, and its copies in pools and nodes, share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Statement {
    layer: u32,
    serial: u32,
}

/// One use of a [`Statement`]: where it was typed, or through one alias.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Occurrence(Statement, u32);

/// The text to mark in a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Span {
    pub source: usize,
    pub start: usize,
    pub end: usize,
}

/// The source, byte range and provenance of a value. It has no `PartialEq` on purpose: compare a
/// [`Statement`] or an [`Occurrence`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    provenance: Provenance,
    statement: Statement,
    start: u32,
    end: u32,
    /// Where the `*` of the alias that brought it stands.
    alias: u32,
}

const NONE: u32 = u32::MAX;

fn narrow(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(NONE)
}

impl Origin {
    pub const DEFAULT: Self = Self {
        provenance: Provenance::Default,
        statement: Statement {
            layer: NONE,
            serial: NONE,
        },
        start: 0,
        end: 0,
        alias: NONE,
    };

    /// Returns the origin of a byte range in one of a run's sources.
    pub fn stated(layer: usize, range: Range<usize>) -> Self {
        let statement = Statement {
            layer: narrow(layer),
            serial: NONE,
        };
        Self {
            provenance: Provenance::Written,
            statement,
            ..Self::DEFAULT
        }
        .shown_at(range)
    }

    /// Gives the origin a serial number, which tells it from the other values of its layer.
    pub fn numbered(self, serial: u32) -> Self {
        Self {
            statement: Statement {
                serial,
                ..self.statement
            },
            ..self
        }
    }

    pub fn inherited(self) -> Self {
        if self.is_blank() {
            self
        } else {
            self.becomes(Provenance::Inherited)
        }
    }

    pub fn derived(self) -> Self {
        self.becomes(Provenance::Derived)
    }

    pub fn blank(self) -> Self {
        self.becomes(Provenance::Blank)
    }

    fn becomes(self, provenance: Provenance) -> Self {
        if self.is_stated() {
            Self { provenance, ..self }
        } else {
            self
        }
    }

    /// Returns this origin as reached through `alias`.
    pub fn through(self, alias: Self) -> Self {
        Self {
            alias: alias.start,
            ..self
        }
    }

    /// Whether the value comes from something that a user wrote.
    pub fn is_stated(self) -> bool {
        self.provenance != Provenance::Default
    }

    pub fn is_inherited(self) -> bool {
        self.provenance == Provenance::Inherited
    }

    pub fn is_derived(self) -> bool {
        self.provenance == Provenance::Derived
    }

    pub fn is_blank(self) -> bool {
        self.provenance == Provenance::Blank
    }

    /// Returns the index of the value's source. For a default, it is larger than any real index.
    pub fn layer(self) -> usize {
        self.statement.layer as usize
    }

    pub fn statement(self) -> Statement {
        self.statement
    }

    pub fn occurrence(self) -> Occurrence {
        Occurrence(self.statement, self.alias)
    }

    /// Returns the origin of the alias that the value came through, if any.
    pub fn alias(self) -> Option<Self> {
        if self.alias == NONE {
            return None;
        }
        Some(Self {
            start: self.alias,
            end: self.alias + 1,
            ..self
        })
    }

    /// This origin, or `other` if this is a default.
    pub fn or(self, other: Self) -> Self {
        if self.is_stated() { self } else { other }
    }

    /// Extends the byte range to the end of `other`, if that comes later in the same source.
    pub fn to(self, other: Self) -> Self {
        if other.layer() == self.layer() {
            Self {
                end: self.end.max(other.end),
                ..self
            }
        } else {
            self
        }
    }

    /// Returns this origin with another byte range.
    pub fn shown_at(self, range: Range<usize>) -> Self {
        Self {
            start: narrow(range.start),
            end: narrow(range.end),
            ..self
        }
    }

    /// Returns the byte range that a diagnostic underlines.
    pub fn shown(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(super) fn span(self) -> Span {
        Span {
            source: self.layer(),
            start: self.start as usize,
            end: self.end as usize,
        }
    }

    /// Encodes the origin as numbers, so that it can pass through `serde`.
    pub fn to_parts(self) -> [u32; 6] {
        [
            self.provenance as u32,
            self.statement.layer,
            self.statement.serial,
            self.start,
            self.end,
            self.alias,
        ]
    }

    pub fn from_parts([provenance, layer, serial, start, end, alias]: [u32; 6]) -> Self {
        let provenance = [
            Provenance::Written,
            Provenance::Inherited,
            Provenance::Derived,
            Provenance::Blank,
        ]
        .into_iter()
        .find(|each| *each as u32 == provenance)
        .unwrap_or(Provenance::Default);
        Self {
            provenance,
            statement: Statement { layer, serial },
            start,
            end,
            alias,
        }
    }
}

impl Default for Origin {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// A value and where it came from. It compares and hashes as the value alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traced<T> {
    pub value: T,
    pub origin: Origin,
}

impl<T> Traced<T> {
    pub fn new(value: T, origin: Origin) -> Self {
        Self { value, origin }
    }

    pub fn convert<U>(self, change: impl FnOnce(T) -> U) -> Traced<U> {
        Traced::new(change(self.value), self.origin)
    }
}

impl<T> Deref for Traced<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: PartialEq> PartialEq for Traced<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for Traced<T> {}

impl<T: Hash> Hash for Traced<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

impl Borrow<str> for Traced<String> {
    fn borrow(&self) -> &str {
        &self.value
    }
}
