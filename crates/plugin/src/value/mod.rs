//! Terraform values, their types and their encodings.

mod error;
pub(super) mod json;
mod known;
pub(super) mod msgpack;
#[cfg(test)]
mod tests;
mod types;

use std::collections::BTreeMap;
use std::fmt;

pub(super) use types::Type;

/// A configuration, a plan or a state, or a part of one. `Debug` hides all text.
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    /// Known only after apply.
    Unknown(Refinements),
    Bool(bool),
    Number(Number),
    String(String),
    /// A list, a set, a tuple, or repeated blocks.
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
    /// A block, or an object inside a dynamic value.
    Object(BTreeMap<String, Value>),
    Dynamic(Box<Dynamic>),
}

/// What the CLI knows of an unknown value, kept as it was sent.
#[derive(Clone, PartialEq)]
pub struct Refinements(Option<Vec<u8>>);

/// A number in the form that it arrived in, so that no digit is lost.
#[derive(Clone, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Float(f64),
    Decimal(String),
}

/// The value of an attribute that takes any type, with the type that it has.
#[derive(Clone, PartialEq)]
pub struct Dynamic {
    ty: Type,
    value: Value,
}

impl Value {
    pub const UNKNOWN: Self = Self::Unknown(Refinements(None));

    /// An attribute or a map entry; null if there is none.
    pub fn get(&self, name: &str) -> &Self {
        match self.untyped() {
            Self::Object(entries) | Self::Map(entries) => entries.get(name).unwrap_or(&Self::Null),
            _ => &Self::Null,
        }
    }

    /// Sets an attribute or a map entry. Any other value, such as a null state, stays as it is.
    pub fn set(&mut self, name: &str, value: impl Into<Self>) {
        if let Self::Object(entries) | Self::Map(entries) = self {
            entries.insert(name.to_owned(), value.into());
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self.untyped() {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.untyped() {
            Self::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.untyped(), Self::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.untyped(), Self::Unknown(_))
    }

    /// Whether this value, or any part of it, is unknown.
    pub fn contains_unknown(&self) -> bool {
        match self.untyped() {
            Self::List(items) => items.iter().any(Self::contains_unknown),
            Self::Map(entries) | Self::Object(entries) => {
                entries.values().any(Self::contains_unknown)
            }
            other => other.is_unknown(),
        }
    }

    fn untyped(&self) -> &Self {
        match self {
            Self::Dynamic(dynamic) => dynamic.value.untyped(),
            other => other,
        }
    }
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        if let Ok(integer) = text.parse() {
            return Some(Self::Integer(integer));
        }
        let is_decimal = text.parse::<f64>().is_ok() && text.contains(|c: char| c.is_ascii_digit());
        is_decimal.then(|| Self::Decimal(text.to_owned()))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Unknown(_) => f.write_str("<unknown>"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::String(_) => f.write_str("<string>"),
            Self::List(items) => items.fmt(f),
            Self::Map(entries) => write!(f, "<map of {}>", entries.len()),
            Self::Object(attributes) => attributes.fmt(f),
            Self::Dynamic(_) => f.write_str("<dynamic>"),
        }
    }
}
