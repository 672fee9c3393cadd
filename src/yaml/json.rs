//! The tree as kind's patching sees it: JSON.

use serde_json::Value as Json;

use super::{Node, Resolved, Value, resolve};
use crate::diagnostic::{Span, Spanned};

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
    pub fn from_json(json: Json, span: Span) -> Self {
        Self::default().updated(json, span)
    }

    /// The tree of `json`. What it shares with this tree keeps its place; the rest stands at `span`.
    pub fn updated(&self, json: Json, span: Span) -> Self {
        let absent = Self::default();
        let container_span = if self.is_null() { span } else { self.span };
        match json {
            Json::Array(items) => {
                let items = items.into_iter().enumerate();
                let updated = items.map(|(index, item)| self.items().get(index).unwrap_or(&absent).updated(item, span));
                Self::list(updated, container_span)
            }
            Json::Object(entries) => {
                let updated = entries.into_iter().map(|(key, value)| {
                    let value = self.get(&key).unwrap_or(&absent).updated(value, span);
                    let key_span = self.key_span(&key).unwrap_or(span);
                    (Spanned::new(key, key_span), value)
                });
                Self::from_entries(updated, container_span)
            }
            Json::Null => Self::new(Value::Null, span),
            same if self.as_str().is_some() && self.to_json() == same => self.clone(),
            Json::String(text) => Self::text(text, span),
            other => Self::plain(other.to_string(), span),
        }
    }
}
