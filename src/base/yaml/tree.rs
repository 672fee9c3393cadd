use indexmap::IndexMap;
use indexmap::map::MutableKeys;

use crate::base::diagnostic::{Origin, Traced};

/// A YAML value, with the place where it was written.
pub(crate) type Value = Traced<ValueKind>;
pub(crate) type Map = IndexMap<Traced<String>, Value, foldhash::fast::RandomState>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum ValueKind {
    #[default]
    Null,
    /// An unquoted scalar. Whether it is a number, a boolean or a string is for its reader to say.
    Plain(String),
    /// A scalar that is a string to every reader.
    Text(String),
    List(Vec<Value>),
    Map(Box<Map>),
    /// A value tagged `!reset`.
    Reset(Box<Value>),
}

impl ValueKind {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// A scalar as it was typed.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Plain(text) | Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    /// A list's items; none for anything else.
    pub fn items(&self) -> &[Value] {
        self.as_list().unwrap_or_default()
    }

    /// A map's entries; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&Traced<String>, &Value)> {
        self.as_map().into_iter().flatten()
    }

    /// What sort of value this is, for messages.
    pub fn describe(&self) -> String {
        match self {
            Self::Null => "nothing".into(),
            Self::Plain(text) | Self::Text(text) => crate::base::diagnostic::quoted(text),
            Self::List(_) => "a list".into(),
            Self::Map(_) => "a map".into(),
            Self::Reset(inner) => format!("{} with `!reset`", inner.describe()),
        }
    }
}

impl Value {
    pub fn text(text: impl Into<String>, origin: Origin) -> Self {
        Self::new(ValueKind::Text(text.into()), origin)
    }

    pub fn plain(text: impl Into<String>, origin: Origin) -> Self {
        Self::new(ValueKind::Plain(text.into()), origin)
    }

    pub fn list(items: impl IntoIterator<Item = Self>, origin: Origin) -> Self {
        Self::new(ValueKind::List(items.into_iter().collect()), origin)
    }

    /// Builds a map in which each key has the origin of its value.
    pub fn map<K: Into<String>>(
        entries: impl IntoIterator<Item = (K, Self)>,
        origin: Origin,
    ) -> Self {
        let entries = entries
            .into_iter()
            .map(|(key, value)| (Traced::new(key.into(), value.origin), value));
        Self::from_entries(entries, origin)
    }

    pub fn from_entries(
        entries: impl IntoIterator<Item = (Traced<String>, Self)>,
        origin: Origin,
    ) -> Self {
        Self::new(
            ValueKind::Map(Box::new(entries.into_iter().collect())),
            origin,
        )
    }

    pub fn empty_map(origin: Origin) -> Self {
        Self::from_entries([], origin)
    }

    /// Returns a copy with `change` applied to the origin of every key and value.
    pub fn retraced(&self, change: &dyn Fn(Origin) -> Origin) -> Self {
        let origin = change(self.origin);
        match &self.value {
            ValueKind::List(items) => {
                Self::list(items.iter().map(|item| item.retraced(change)), origin)
            }
            ValueKind::Map(map) => {
                let retrace = |(key, value): (&Traced<String>, &Self)| {
                    (
                        Traced::new(key.value.clone(), change(key.origin)),
                        value.retraced(change),
                    )
                };
                Self::from_entries(map.iter().map(retrace), origin)
            }
            ValueKind::Reset(inner) => {
                Self::new(ValueKind::Reset(Box::new(inner.retraced(change))), origin)
            }
            scalar => Self::new(scalar.clone(), origin),
        }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        match &mut self.value {
            ValueKind::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_map()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        self.as_map_mut()?.get_mut(key)
    }

    /// Where a map's key was written.
    pub fn key_origin(&self, key: &str) -> Option<Origin> {
        Some(self.as_map()?.get_key_value(key)?.0.origin)
    }

    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        let mut value = self;
        for key in path {
            value = value.get(key)?;
        }
        Some(value)
    }

    pub fn at_mut(&mut self, path: &[&str]) -> Option<&mut Self> {
        let mut value = self;
        for key in path {
            value = value.get_mut(key)?;
        }
        Some(value)
    }

    pub fn str_at(&self, path: &[&str]) -> Option<&str> {
        self.at(path)?.as_str()
    }

    /// Puts `value` at `path`, making the maps on the way.
    pub fn set(&mut self, path: &[&str], value: Self) {
        let Some((key, rest)) = path.split_first() else {
            *self = value;
            return;
        };
        if self.as_map().is_none() {
            *self = Self::empty_map(value.origin);
        }
        if let Some(map) = self.as_map_mut() {
            map.entry(Traced::new((*key).into(), value.origin))
                .or_default()
                .set(rest, value);
        }
    }

    /// Removes what is at `path`, and the maps that this leaves empty.
    pub fn take(&mut self, path: &[&str]) -> Option<Self> {
        let (key, rest) = path.split_first()?;
        let map = self.as_map_mut()?;
        if rest.is_empty() {
            return map.shift_remove(*key);
        }
        let child = map.get_mut(*key)?;
        let taken = child.take(rest)?;
        if child.is_empty_map() {
            map.shift_remove(*key);
        }
        Some(taken)
    }

    pub fn is_empty_map(&self) -> bool {
        self.as_map().is_some_and(Map::is_empty)
    }

    /// Applies a JSON merge patch (RFC 7386). What the patch sets keeps the patch's origins.
    pub fn merge_patch(&mut self, patch: &Self) {
        let Some(changes) = patch.as_map() else {
            *self = patch.clone();
            return;
        };
        if self.as_map().is_none() {
            *self = Self::empty_map(patch.origin);
        }
        let Some(map) = self.as_map_mut() else { return };
        for (key, change) in changes {
            if change.is_null() {
                // It takes the same time however large the map, and kind sorts the keys anyway.
                map.swap_remove(key);
            } else if let Some((_, earlier_key, earlier)) = map.get_full_mut2(key) {
                if change.as_map().is_none() {
                    earlier_key.origin = key.origin;
                }
                earlier.merge_patch(change);
            } else {
                map.entry(key.clone()).or_default().merge_patch(change);
            }
        }
    }

    /// The merge patch that turns this tree into `wanted`.
    pub fn difference(&self, wanted: &Self) -> Self {
        if self.as_map().is_none() || wanted.as_map().is_none() {
            return wanted.clone();
        }
        let mut changes = Vec::new();
        for (key, value) in wanted.entries() {
            match self.get(key) {
                Some(old) if old.means_the_same_as(value) => {}
                Some(old) => changes.push((key.clone(), old.difference(value))),
                None => changes.push((key.clone(), value.clone())),
            }
        }
        for (key, old) in self.entries() {
            if !old.is_null() && wanted.get(key).is_none() {
                changes.push((key.clone(), Self::new(ValueKind::Null, wanted.origin)));
            }
        }
        Self::from_entries(changes, wanted.origin)
    }

    /// Whether two values are equal as JSON, however their scalars are quoted.
    pub fn means_the_same_as(&self, other: &Self) -> bool {
        self == other || self.to_json() == other.to_json()
    }
}
