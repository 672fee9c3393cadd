//! Types that ask the decoder for more than serde's data model has.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::ValueKind;
use super::decode::{SHORT_OR_LONG, TRACED, wire_form};
use crate::base::diagnostic::{Origin, Problem, Traced};

/// Reads a scalar with the type's `FromStr`, whose [`Problem`] becomes the diagnostic.
pub(crate) fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err = Problem>>(
    deserializer: D,
) -> Result<T, D::Error> {
    String::deserialize(deserializer)?
        .parse()
        .map_err(|problem| D::Error::custom(wire_form(&problem)))
}

macro_rules! deserialize_from_str {
    ($($type:ty),*) => {$(
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::base::yaml::parsed(deserializer)
            }
        }
    )*};
}
pub(crate) use deserialize_from_str;

/// A value written as one string or as a map. `#[serde(untagged)]` would lose its errors' places.
#[derive(Clone, Debug)]
pub(crate) enum ShortOrLong<S, L> {
    Short(S),
    Long(L),
}

impl<'de, S: FromStr<Err = Problem>, L: Deserialize<'de>> Deserialize<'de> for ShortOrLong<S, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Form<S, L>(PhantomData<(S, L)>);

        impl<'de, S: FromStr<Err = Problem>, L: Deserialize<'de>> Visitor<'de> for Form<S, L> {
            type Value = ShortOrLong<S, L>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a map")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                text.parse()
                    .map(ShortOrLong::Short)
                    .map_err(|problem| E::custom(wire_form(&problem)))
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(
                self,
                inner: D,
            ) -> Result<Self::Value, D::Error> {
                L::deserialize(inner).map(ShortOrLong::Long)
            }
        }

        deserializer.deserialize_newtype_struct(SHORT_OR_LONG, Form(PhantomData))
    }
}

impl<S: JsonSchema, L: JsonSchema> JsonSchema for ShortOrLong<S, L> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        L::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<S>(), generator.subschema_for::<L>()]})
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Traced<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Parts<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Parts<T> {
            type Value = Traced<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an origin and a value")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Self::Value, A::Error> {
                match (parts.next_element()?, parts.next_element()?) {
                    (Some(origin), Some(value)) => {
                        Ok(Traced::new(value, Origin::from_parts(origin)))
                    }
                    _ => Err(A::Error::invalid_length(0, &self)),
                }
            }
        }

        deserializer.deserialize_tuple_struct(TRACED, 2, Parts(PhantomData))
    }
}

impl<T: Serialize> Serialize for Traced<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

impl<T: JsonSchema> JsonSchema for Traced<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// A part of the tree that no Rust type describes, such as `kubelet.config`, is kept as it is.
impl<'de> Deserialize<'de> for ValueKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Tree;

        impl<'de> Visitor<'de> for Tree {
            type Value = ValueKind;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("any value")
            }

            fn visit_unit<E>(self) -> Result<ValueKind, E> {
                Ok(ValueKind::Null)
            }

            fn visit_str<E>(self, text: &str) -> Result<ValueKind, E> {
                Ok(ValueKind::Plain(text.into()))
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(
                self,
                quoted: D,
            ) -> Result<ValueKind, D::Error> {
                String::deserialize(quoted).map(ValueKind::Text)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<ValueKind, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(ValueKind::List)
            }

            fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<ValueKind, A::Error> {
                Box::deserialize(de::value::MapAccessDeserializer::new(entries)).map(ValueKind::Map)
            }
        }

        deserializer.deserialize_any(Tree)
    }
}
