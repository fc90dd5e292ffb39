//! Bounds the memory of a document while it is read. Three bytes of JSON can become a thousand.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub const MAX_KEPT_MIB: usize = 768;

thread_local! {
    /// Derived readers take no argument that could carry this.
    static SPENT: Cell<usize> = const { Cell::new(0) };
}

pub fn renew() {
    SPENT.set(0);
}

pub fn is_exceeded() -> bool {
    SPENT.get() > MAX_KEPT_MIB << 20
}

pub fn spend<E: Error>(bytes: usize) -> Result<(), E> {
    SPENT.set(SPENT.get().saturating_add(bytes));
    match is_exceeded() {
        true => Err(E::custom("too much to keep")),
        false => Ok(()),
    }
}

/// A growing list has room for twice its items, and an item has allocations of its own.
pub fn spend_on<T, E: Error>() -> Result<(), E> {
    spend(2 * size_of::<T>() + 64)
}

/// The text is copied a few times on its way into the graph.
pub fn spend_on_text<E: Error>(text: &str) -> Result<(), E> {
    spend(4 * text.len())
}

pub fn text<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let text = String::deserialize(input)?;
    spend_on_text(&text).map(|()| text)
}

pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    input.deserialize_seq(BoundedListVisitor(PhantomData))
}

pub fn map<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    input.deserialize_map(Map(PhantomData))
}

struct BoundedListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for BoundedListVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            spend_on::<T, _>()?;
            list.push(item);
        }
        list.shrink_to_fit();
        Ok(list)
    }
}

struct Map<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Map<T> {
    type Value = BTreeMap<String, T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut map = Self::Value::new();
        while let Some((key, value)) = entries.next_entry::<String, T>()? {
            // The first entry makes a tree node with room for eleven.
            let slots = if map.is_empty() { 6 } else { 1 };
            (0..slots).try_for_each(|_| spend_on::<(String, T), _>())?;
            spend_on_text(&key)?;
            map.insert(key, value);
        }
        Ok(map)
    }
}
