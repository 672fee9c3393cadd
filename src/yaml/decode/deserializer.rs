use std::num::IntErrorKind;

use serde::{
    de::{DeserializeSeed, Deserializer, IntoDeserializer, Visitor},
    forward_to_deserialize_any,
};

use super::{
    Dialect, SHORT_OR_LONG, State,
    access::{Entries, Items, OriginThenValue},
    error::DecodeError,
};
use crate::{
    diagnostic::{Code, Finding, Origin, Problem, Traced, did_you_mean, quoted},
    k8s::flag_line::repetition_advice,
    yaml::{Map, Node, Value, parse_bool},
};

const SHORT_COLLECTION: usize = 16;

/// Decodes one value, or one key.
#[derive(Clone, Copy)]
pub(super) struct Decoder<'a, 'f> {
    value: &'a Value,
    /// The text of a scalar or a key.
    text: Option<&'a str>,
    pub origin: Origin,
    /// The nearest key, for messages.
    name: &'a str,
    state: &'a State<'f>,
}

impl<'a, 'f> Decoder<'a, 'f> {
    pub fn new(node: &'a Node, name: &'a str, state: &'a State<'f>) -> Self {
        match &node.value {
            Value::Reset(inner) => Self::new(inner, name, state),
            value => Self { value, text: value.as_str(), origin: node.origin, name, state },
        }
    }

    pub fn feed<'de, T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, DecodeError> {
        seed.deserialize(self).map_err(|error| error.at(self.origin))
    }

    fn is_pruned(self) -> bool {
        self.state.pruned.contains(&self.origin.occurrence())
    }

    fn is_absent(self) -> bool {
        self.text.map_or(self.value.is_null(), |text| text.is_empty() && self.state.dialect == Dialect::Kind)
    }

    fn key(self, key: &'a Traced<String>) -> Self {
        Self { value: &Value::Null, text: Some(key), origin: key.origin, ..self }
    }

    fn entries(
        self,
        entries: impl Iterator<Item = (&'a Traced<String>, &'a Node)>,
    ) -> Result<impl Iterator<Item = (Self, Self)>, DecodeError> {
        if self.value.as_map().is_none() && !self.value.is_null() {
            return Err(self.mismatch("a map", "write `key: value` pairs, with a space after each colon"));
        }
        let entries = entries.map(move |(key, value)| (self.key(key), Self::new(value, key, self.state)));
        Ok(entries.filter(|(key, value)| !key.is_pruned() && !value.is_pruned()))
    }

    /// The members of this collection from where an earlier attempt stopped.
    fn resumed<I: Iterator>(self, members: I) -> impl Iterator<Item = I::Item> {
        let is_long = self.value.items().len().max(self.value.as_map().map_or(0, Map::len)) > SHORT_COLLECTION;
        let (progress, identity) = (&self.state.progress, std::ptr::from_ref(self.value));
        let start = if is_long { progress.borrow().get(&identity).copied().unwrap_or(0) } else { 0 };
        members.enumerate().skip(start).map(move |(index, member)| {
            if is_long {
                progress.borrow_mut().insert(identity, index);
            }
            member
        })
    }

    fn mismatch(self, expected: &str, help: &str) -> DecodeError {
        let message = format!("{} must be {expected}, not {}", quoted(self.name), self.value.describe());
        Problem::new(Code::InvalidValue, message, help).into()
    }

    /// kind reads a number or `true` only without quotes.
    fn refuse_quotes(self, expected: &str) -> Result<(), DecodeError> {
        match (self.state.dialect, self.value) {
            (Dialect::Kind, Value::Text(_)) => {
                Err(self.mismatch(&format!("{expected} without quotes"), "remove the quotes"))
            }
            _ => Ok(()),
        }
    }

    fn integer<T: TryFrom<i64>>(self, expected: &str) -> Result<T, DecodeError> {
        let number = match self.state.dialect {
            Dialect::Topology => self.text.and_then(|text| match text.parse::<i64>() {
                // Too large a count is then refused as such, and not as no number.
                Err(error) if *error.kind() == IntErrorKind::PosOverflow => Some(i64::MAX),
                other => other.ok(),
            }),
            Dialect::Kind => self.text.and_then(|text| Value::Plain(text.into()).to_json().as_i64()),
        };
        let number = number.and_then(|number| T::try_from(number).ok());
        let number = number.ok_or_else(|| self.mismatch(expected, "write it in digits, such as `3`"))?;
        self.refuse_quotes("a number").map(|()| number)
    }

    fn report_unknown(self, key: Self, fields: &[&str]) {
        let mut findings = self.state.findings.borrow_mut();
        if findings.is_full(Code::UnknownField) {
            return;
        }
        let name = key.text.unwrap_or_default();
        let help = did_you_mean(name, fields.iter().copied())
            .unwrap_or_else(|| format!("the fields here are {}", fields.join(", ")));
        findings
            .push(Finding::error(Code::UnknownField, key.origin, format!("unknown field {}", quoted(name))).help(help));
    }
}

impl<'de> Deserializer<'de> for Decoder<'_, '_> {
    type Error = DecodeError;

    /// The tree as it is. A quoted scalar arrives as a newtype, to tell it from a plain one.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match (self.value, self.text) {
            (Value::List(_), _) => self.deserialize_seq(visitor),
            (Value::Map(_), _) => self.deserialize_map(visitor),
            (Value::Text(_), _) => visitor.visit_newtype_struct(self),
            (_, Some(text)) => visitor.visit_str(text),
            (_, None) => visitor.visit_unit(),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        let text = self.text.unwrap_or_default();
        let value = parse_bool(text).ok_or_else(|| self.mismatch("true or false", "write `true` or `false`"))?;
        // Oddly, kind does take a quoted "yes" or "off".
        if text.eq_ignore_ascii_case(&value.to_string()) {
            self.refuse_quotes("true or false")?;
        }
        visitor.visit_bool(value)
    }

    fn deserialize_i32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_i32(self.integer("a whole number")?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_u64(self.integer("a whole number, 0 or more")?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match (self.text, self.value) {
            (Some(text), _) => visitor.visit_str(text),
            (None, Value::Null) => visitor.visit_str(""),
            (None, Value::List(_)) => {
                let help =
                    repetition_advice(self.name).unwrap_or("write one value; join several with commas, in quotes");
                Err(self.mismatch("text", help))
            }
            (None, _) => Err(self.mismatch("text", "put quotes around it, or start a block of text with `|`")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        if self.is_absent() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        match self.text {
            Some(text) if name == SHORT_OR_LONG => visitor.visit_str(text),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        if self.value.as_list().is_none() {
            return Err(self.mismatch("a list", "write `[a, b]`, or each item on its own line after `- `"));
        }
        let items = self.resumed(self.value.items().iter()).map(|item| Self::new(item, self.name, self.state));
        visitor.visit_seq(Items(items.filter(|item| !item.value.is_null() && !item.is_pruned())))
    }

    /// Only `Traced` asks for this.
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        visitor.visit_seq(OriginThenValue { decoder: self, origin_given: false })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_map(Entries::new(self.entries(self.resumed(self.value.entries()))?))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        let mut understood = 0;
        let known = self.entries(self.value.entries())?.filter(|(key, value)| {
            if key.text.is_none_or(|name| !fields.contains(&name)) {
                self.report_unknown(*key, fields);
                return false;
            }
            understood += 1;
            !value.is_absent()
        });
        visitor.visit_map(Entries::new(known)).map_err(|mut error| {
            if error.problem.code == Code::MissingField && !error.origin.is_stated() {
                error.follows_from_another = understood < self.value.entries().count();
            }
            error
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        let typed = self.text.unwrap_or_default();
        // Of kind's keywords, only the protocol may be in either case.
        let any_case = self.state.dialect == Dialect::Topology || name == "Protocol";
        let found =
            variants.iter().find(|variant| **variant == typed || (any_case && variant.eq_ignore_ascii_case(typed)));
        let Some(variant) = found else {
            let help = did_you_mean(typed, variants.iter().copied()).unwrap_or_else(|| "write one of those".into());
            return Err(self.mismatch(&format!("one of {}", variants.join(", ")), &help));
        };
        visitor.visit_enum(variant.into_deserializer())
    }

    forward_to_deserialize_any! {
        i8 i16 i64 u8 u16 u32 f32 f64 char bytes byte_buf unit unit_struct tuple identifier ignored_any
    }
}
