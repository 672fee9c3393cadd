//! Walks lists and maps for `serde`.

use serde::de::value::SeqDeserializer;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::deserializer::Decoder;
use super::error::DecodeError;

pub(super) struct Items<I>(pub I);

impl<'de, 'a, 'f: 'a, I: Iterator<Item = Decoder<'a, 'f>>> SeqAccess<'de> for Items<I> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, DecodeError> {
        self.0.next().map(|item| item.feed(seed)).transpose()
    }
}

pub(super) struct Entries<'a, 'f, I> {
    entries: I,
    value: Option<Decoder<'a, 'f>>,
}

impl<I> Entries<'_, '_, I> {
    pub fn new(entries: I) -> Self {
        Self {
            entries,
            value: None,
        }
    }
}

impl<'de, 'a, 'f, I: Iterator<Item = (Decoder<'a, 'f>, Decoder<'a, 'f>)>> MapAccess<'de>
    for Entries<'a, 'f, I>
{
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
pub(super) struct OriginThenValue<'a, 'f> {
    pub decoder: Decoder<'a, 'f>,
    pub origin_given: bool,
}

impl<'de> SeqAccess<'de> for OriginThenValue<'_, '_> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, DecodeError> {
        if std::mem::replace(&mut self.origin_given, true) {
            self.decoder.feed(seed).map(Some)
        } else {
            seed.deserialize(SeqDeserializer::new(
                self.decoder.origin.to_parts().into_iter(),
            ))
            .map(Some)
        }
    }
}

/// An enum's variant and its data.
pub(super) struct Variant<'a, 'f> {
    pub name: &'static str,
    pub data: Decoder<'a, 'f>,
}

impl<'de> serde::de::EnumAccess<'de> for Variant<'_, '_> {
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

impl<'de> serde::de::VariantAccess<'de> for Variant<'_, '_> {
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
            .map_err(|error| error.at(self.data.origin))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        self.data
            .deserialize_struct("", fields, visitor)
            .map_err(|error| error.at(self.data.origin))
    }
}
