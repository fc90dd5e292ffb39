//! Reads values of any shape, and keeps only the parts that the check looks at.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::allowance::{spend, spend_on, spend_on_text};

pub trait WantedKeys {
    fn matters(key: &str) -> bool;
}

/// Less the keys that do not matter. Numbers read as null.
#[derive(Default)]
pub struct Sparse<K>(Value, PhantomData<K>);

impl<K> Sparse<K> {
    pub fn into_value(self) -> Value {
        self.0
    }
}

impl<K> Deref for Sparse<K> {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl<'de, K: WantedKeys> Deserialize<'de> for Sparse<K> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = input.deserialize_any(SparseVisitor::<K>(PhantomData))?;
        Ok(Self(value, PhantomData))
    }
}

struct SparseVisitor<K>(PhantomData<K>);

impl<'de, K: WantedKeys> Visitor<'de> for SparseVisitor<K> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        spend_on_text(text).map(|()| text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Sparse::<K>(item, _)) = items.next_element()? {
            spend_on::<Value, _>()?;
            list.push(item);
        }
        list.shrink_to_fit();
        Ok(Value::Array(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            if K::matters(&key) {
                // A map starts with room for several entries.
                spend(key.len() + 4 * size_of::<(String, Value)>())?;
                map.insert(key, entries.next_value::<Sparse<K>>()?.0);
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(Value::Object(map))
    }
}

/// A list of strings in one piece. A state repeats each address for all that depends on it.
#[derive(Default)]
pub struct Texts {
    joined: String,
    lengths: Vec<u32>,
}

impl Texts {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.lengths.iter().scan(&*self.joined, |rest, length| {
            let text;
            (text, *rest) = rest.split_at_checked(*length as usize)?;
            Some(text)
        })
    }
}

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Texts {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of strings")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(text) = items.next_element::<String>()? {
            spend(2 * (text.len() + size_of::<u32>()))?;
            self.joined += &text;
            self.lengths.push(text.len() as u32);
        }
        self.joined.shrink_to_fit();
        Ok(self)
    }
}
