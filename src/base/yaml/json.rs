//! Converts the tree to and from JSON, which is how kind's patching sees it.

use serde_json::Value as Json;

use super::{Resolved, Value, ValueKind, resolve};
use crate::base::diagnostic::Origin;

impl ValueKind {
    pub fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Text(text) => text.as_str().into(),
            Self::Plain(text) => match resolve(text) {
                Resolved::Bool(value) => value.into(),
                Resolved::Integer(value) => value.into(),
                // JSON has one kind of number: kind turns 80.0 into 80.
                Resolved::Float(value) => value
                    .to_string()
                    .parse::<i64>()
                    .map_or(value.into(), Json::from),
                Resolved::String => text.as_str().into(),
            },
            Self::List(items) => items.iter().map(|item| item.to_json()).collect(),
            Self::Map(map) => map
                .iter()
                .map(|(key, value)| (key.as_str(), value.to_json()))
                .collect(),
            Self::Reset(inner) => inner.to_json(),
        }
    }
}

impl Value {
    pub fn from_json(json: Json, origin: Origin) -> Self {
        match json {
            Json::Array(items) => Self::list(
                items.into_iter().map(|item| Self::from_json(item, origin)),
                origin,
            ),
            Json::Object(entries) => Self::map(
                entries
                    .into_iter()
                    .map(|(key, value)| (key, Self::from_json(value, origin))),
                origin,
            ),
            Json::Null => Self::new(ValueKind::Null, origin),
            Json::String(text) => Self::text(text, origin),
            other => Self::plain(other.to_string(), origin),
        }
    }
}
