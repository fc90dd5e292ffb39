//! The attributes that `lifeline_types` names. They are compared, and never shown.

use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;
use std::sync::LazyLock;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::allowance::spend_on;
use super::lifeline_types::{AttributeTest, TYPES};
use super::sparse::{Sparse, WantedKeys};

/// The other rules read these too, so they are not set aside while reading.
pub const SHARED: [&str; 4] = ["id", "name", "namespace", "metadata"];

static KEYS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let paths = TYPES.iter().flat_map(|row| row.attributes());
    let keys = paths.flat_map(|path| path.split('.'));
    keys.filter(|key| !SHARED.contains(key)).collect()
});

struct OfCloudAttributes;

impl WantedKeys for OfCloudAttributes {
    fn matters(key: &str) -> bool {
        KEYS.contains(key)
    }
}

/// Unknown values are absent.
#[derive(Default)]
pub struct CloudAttributes(pub Vec<(&'static str, Value)>);

impl CloudAttributes {
    pub fn knows(&self, path: &str) -> bool {
        let top = path.split('.').next();
        self.0.iter().any(|(key, _)| Some(*key) == top)
    }

    /// All that is at a dotted path, through any lists.
    pub fn texts(&self, path: &str) -> Vec<&str> {
        let mut keys = path.split('.');
        let top = keys.next();
        let at_top = self.0.iter().filter(|(key, _)| Some(*key) == top);
        let mut found: Vec<_> = at_top.flat_map(|(_, value)| each(value)).collect();
        for key in keys {
            found = found.iter().flat_map(|&it| each(&it[key])).collect();
        }
        let texts = found.into_iter().filter_map(|value| match value {
            Value::Bool(true) => Some("true"),
            _ => value.as_str(),
        });
        texts.collect()
    }

    /// What the attributes refer to. A policy document refers to each of its strings.
    pub fn names(&self, paths: &[&str]) -> Vec<String> {
        let texts = paths.iter().flat_map(|path| self.texts(path));
        let names = texts.flat_map(|text| text.split('"')).map(name_in);
        let names = names.filter(|name| name.contains(char::is_alphanumeric));
        names.map(str::to_lowercase).collect()
    }

    pub fn pass(&self, test: &AttributeTest) -> bool {
        let has = |path, words: &[&str]| {
            let mut texts = self.texts(path).into_iter().map(str::to_lowercase);
            texts.any(|text| words.iter().any(|word| text.contains(word)))
        };
        match *test {
            AttributeTest::Has(path, words) => has(path, words),
            AttributeTest::MayHave(path, words) => !self.knows(path) || has(path, words),
            AttributeTest::Lacks(path, words) => !has(path, words),
        }
    }
}

fn each(value: &Value) -> &[Value] {
    (value.as_array()).map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The part that a name, an ARN, a link and an IAM member of one thing have in common.
fn name_in(reference: &str) -> &str {
    match reference.split_once(":assumed-role/") {
        Some((_, session)) => session.split('/').next().unwrap_or(session),
        // Azure always refers by the whole id, and its names repeat from group to group.
        None if reference.starts_with("/subscriptions/") => reference,
        None => reference.rsplit(['/', ':']).next().unwrap_or(reference),
    }
}

/// Reads a map in one pass: the cloud's attributes, and a `T` from the rest.
#[derive(Default)]
pub struct WithCloudAttributes<T>(pub T, pub CloudAttributes);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for WithCloudAttributes<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(SievingVisitor(PhantomData))
    }
}

struct SievingVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for SievingVisitor<T> {
    type Value = WithCloudAttributes<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map of attributes")
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        let mut cloud = CloudAttributes::default();
        let rest = T::deserialize(MapAccessDeserializer::new(Sieve(entries, &mut cloud)))?;
        Ok(WithCloudAttributes(rest, cloud))
    }
}

struct Sieve<'a, A>(A, &'a mut CloudAttributes);

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sieve<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.0.next_key::<String>()? {
            let Some(key) = KEYS.get(key.as_str()) else {
                return seed.deserialize(key.into_deserializer()).map(Some);
            };
            spend_on::<(&str, Value), _>()?;
            let value: Sparse<OfCloudAttributes> = self.0.next_value()?;
            self.1.0.push((key, value.into_value()));
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.0.next_value_seed(seed)
    }
}
