//! Walks lists and maps for `serde`.

use serde::de::value::SeqDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::error::DecodeError;
use crate::base::diagnostic::Origin;

/// A deserializer for one value or key, which knows where that was written.
pub(super) trait ValueDecoder<'de>: Deserializer<'de, Error = DecodeError> + Copy {
    fn origin(self) -> Origin;

    /// Decodes the value, and gives any error this origin.
    fn feed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, DecodeError> {
        seed.deserialize(self)
            .map_err(|error| error.at(self.origin()))
    }
}

pub(super) struct Items<I>(pub I);

impl<'de, D: ValueDecoder<'de>, I: Iterator<Item = D>> SeqAccess<'de> for Items<I> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, DecodeError> {
        self.0.next().map(|item| item.feed(seed)).transpose()
    }
}

pub(super) struct Entries<D, I> {
    entries: I,
    value: Option<D>,
}

impl<D, I> Entries<D, I> {
    pub fn new(entries: I) -> Self {
        Self {
            entries,
            value: None,
        }
    }
}

impl<'de, D: ValueDecoder<'de>, I: Iterator<Item = (D, D)>> MapAccess<'de> for Entries<D, I> {
    type Error = DecodeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, DecodeError> {
        let Some((key, value)) = self.entries.next() else {
            return Ok(None);
        };
        self.value = Some(value);
        key.feed(seed).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, DecodeError> {
        self.value
            .take()
            .ok_or_else(|| <DecodeError as serde::de::Error>::custom("a value without a key"))?
            .feed(seed)
    }
}

/// Gives a `Traced` its origin, then its value.
pub(super) struct OriginThenValue<D> {
    pub decoder: D,
    pub origin_given: bool,
}

impl<'de, D: ValueDecoder<'de>> SeqAccess<'de> for OriginThenValue<D> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, DecodeError> {
        if self.origin_given {
            return self.decoder.feed(seed).map(Some);
        }
        self.origin_given = true;
        let parts = self.decoder.origin().to_parts();
        seed.deserialize(SeqDeserializer::new(parts.into_iter()))
            .map(Some)
    }
}

/// An enum's variant and its data.
pub(super) struct Variant<D> {
    pub name: &'static str,
    pub data: D,
}

impl<'de, D: ValueDecoder<'de>> serde::de::EnumAccess<'de> for Variant<D> {
    type Error = DecodeError;
    type Variant = Self;

    fn variant_seed<T: DeserializeSeed<'de>>(
        self,
        seed: T,
    ) -> Result<(T::Value, Self), DecodeError> {
        Ok((
            seed.deserialize(serde::de::value::StrDeserializer::<DecodeError>::new(
                self.name,
            ))?,
            self,
        ))
    }
}

impl<'de, D: ValueDecoder<'de>> serde::de::VariantAccess<'de> for Variant<D> {
    type Error = DecodeError;

    fn unit_variant(self) -> Result<(), DecodeError> {
        self.data.feed(std::marker::PhantomData)
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(
        self,
        seed: T,
    ) -> Result<T::Value, DecodeError> {
        self.data.feed(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        self.data
            .deserialize_tuple(length, visitor)
            .map_err(|error| error.at(self.data.origin()))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        self.data
            .deserialize_struct("", fields, visitor)
            .map_err(|error| error.at(self.data.origin()))
    }
}
