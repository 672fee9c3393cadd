//! The tree as kind's patching sees it: JSON.

use serde_json::Value as Json;

use super::{Node, Resolved, Value, resolve};
use crate::diagnostic::{Origin, Traced};

impl Value {
    pub fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Text(text) => text.as_str().into(),
            Self::Plain(text) => match resolve(text) {
                Resolved::Bool(value) => value.into(),
                Resolved::Integer(value) => value.into(),
                // JSON has one kind of number: kind turns 80.0 into 80.
                Resolved::Float(value) => value.to_string().parse::<i64>().map_or(value.into(), Json::from),
                Resolved::String => text.as_str().into(),
            },
            Self::List(items) => items.iter().map(|item| item.to_json()).collect(),
            Self::Map(map) => map.iter().map(|(key, value)| (key.as_str(), value.to_json())).collect(),
            Self::Reset(inner) => inner.to_json(),
        }
    }
}

impl Node {
    pub fn from_json(json: Json, origin: Origin) -> Self {
        Self::default().updated(json, origin)
    }

    /// The tree of `json`. What it shares with this tree keeps its place; the rest stands at `origin`.
    pub fn updated(&self, json: Json, origin: Origin) -> Self {
        let absent = Self::default();
        let container_origin = if self.is_null() { origin } else { self.origin };
        match json {
            Json::Array(items) => {
                let items = items.into_iter().enumerate();
                let updated =
                    items.map(|(index, item)| self.items().get(index).unwrap_or(&absent).updated(item, origin));
                Self::list(updated, container_origin)
            }
            Json::Object(entries) => {
                let updated = entries.into_iter().map(|(key, value)| {
                    let value = self.get(&key).unwrap_or(&absent).updated(value, origin);
                    let key_origin = self.key_origin(&key).unwrap_or(origin);
                    (Traced::new(key, key_origin), value)
                });
                Self::from_entries(updated, container_origin)
            }
            Json::Null => Self::new(Value::Null, origin),
            same if self.as_str().is_some() && self.to_json() == same => self.clone(),
            Json::String(text) => Self::text(text, origin),
            other => Self::plain(other.to_string(), origin),
        }
    }
}
