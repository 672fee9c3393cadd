//! Which releases have which flags, feature gates and words of closed sets.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Component, Version, rows};

/// Whether the tables were checked against this minor's own programs.
pub(crate) fn is_checked(version: Version) -> bool {
    checked().any(|minor| minor.covers(version))
}

/// Whether a release is newer than every checked one.
pub(crate) fn is_past_checked(version: Version) -> bool {
    checked().all(|minor| minor < version.without_patch())
}

/// This minor if it was checked, or else the checked minors on either side of it.
pub(crate) fn checked_around(version: Version) -> impl Iterator<Item = Version> {
    let minor = version.without_patch();
    let before = checked().filter(|checked| *checked <= minor).max();
    let after = checked().filter(|checked| *checked >= minor).min();
    before.into_iter().chain(after)
}

fn checked() -> impl Iterator<Item = Version> {
    static MINORS: LazyLock<Vec<Version>> = LazyLock::new(|| {
        rows(include_str!("../data/checked-releases.tsv"))
            .filter_map(|[minor]| minor.parse().ok())
            .collect()
    });
    MINORS.iter().copied()
}

/// The range of Kubernetes minors that have a flag, gate or choice. An open end is `None`.
#[derive(Clone, Copy)]
pub(crate) struct Lifetime {
    pub first: Option<Version>,
    pub last: Option<Version>,
}

impl Lifetime {
    fn new(first: &str, last: &str) -> Self {
        // An empty cell is common, and a failed parse would build a message for it.
        let minor = |cell: &str| {
            if cell.is_empty() {
                None
            } else {
                cell.parse().ok()
            }
        };
        Self {
            first: minor(first),
            last: minor(last),
        }
    }

    /// Parses a cell such as `1.22..1.29`, where either end may be left out.
    pub fn of_range(cell: &str) -> Self {
        let (first, last) = cell.split_once("..").unwrap_or_default();
        Self::new(first, last)
    }

    /// Whether a release may be in the range. The tables cover only checked releases, so one
    /// between two of those counts if either neighbour does.
    pub fn may_include(self, version: Version) -> bool {
        self.includes(version)
            || (!is_past_checked(version)
                && checked_around(version).any(|checked| self.includes(checked)))
    }

    pub fn includes(self, version: Version) -> bool {
        let minor = version.without_patch();
        self.first.is_none_or(|first| first <= minor) && self.last.is_none_or(|last| minor <= last)
    }
}

pub(crate) struct Gate {
    pub lifetime: Lifetime,
    /// The minor from which the gate is locked, and the value that it is locked to.
    pub locked: Option<(Version, bool)>,
}

fn gate_rows() -> impl Iterator<Item = [&'static str; 5]> {
    rows(include_str!("../data/feature-gates.tsv"))
}

pub(crate) fn gate_names() -> impl Iterator<Item = &'static str> {
    gate_rows().map(|[name, ..]| name)
}

pub(crate) fn gate(name: &str) -> Option<Gate> {
    static GATES: LazyLock<HashMap<&str, [&str; 5]>> =
        LazyLock::new(|| gate_rows().map(|row| (row[0], row)).collect());
    let [_, first, last, locked_from, locked_to] = *GATES.get(name)?;
    Some(Gate {
        lifetime: Lifetime::new(first, last),
        locked: locked_to
            .parse()
            .ok()
            .and_then(|value| Some((locked_from.parse().ok()?, value))),
    })
}

fn flag_rows() -> impl Iterator<Item = [&'static str; 5]> {
    rows(include_str!("../data/flags.tsv"))
}

pub(crate) fn flag_names(component: Component) -> impl Iterator<Item = &'static str> {
    flag_rows()
        .filter(move |[program, ..]| *program == component.program())
        .map(|[_, name, ..]| name)
}

pub(crate) struct KnownFlag {
    pub lifetime: Lifetime,
    /// The form of the flag's value, which is empty if any text will do.
    pub form: &'static str,
}

pub(crate) fn flag(component: Component, name: &str) -> Option<KnownFlag> {
    static FLAGS: LazyLock<HashMap<[&str; 2], [&str; 5]>> =
        LazyLock::new(|| flag_rows().map(|row| ([row[0], row[1]], row)).collect());
    let flags: &HashMap<[&str; 2], _> = &FLAGS;
    // The programs take `_` for `-`.
    let [_, _, first, last, form] = *flags.get(&[component.program(), &name.replace('_', "-")])?;
    Some(KnownFlag {
        lifetime: Lifetime::new(first, last),
        form,
    })
}

/// Whether the program refuses an empty value for the flag.
pub(crate) fn needs_a_value(component: Component, name: &str) -> bool {
    flag(component, name).is_some_and(|flag| !["", "address", "port range"].contains(&flag.form))
}

/// The words that any checked release has in a closed set, such as `admission plugin`.
pub(crate) fn choices(set: &str) -> Vec<(&'static str, Lifetime)> {
    let of_set = rows(include_str!("../data/choices.tsv")).filter(|[name, _, _, _]| *name == set);
    of_set
        .map(|[_, word, first, last]| (word, Lifetime::new(first, last)))
        .collect()
}
