//! Terraform's types, and their JSON notation.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::Value;
use super::error::{CodecError, Problem, descend};
use crate::Step;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    Bool,
    Number,
    String,
    Dynamic,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(BTreeMap<String, Type>),
}

impl Type {
    pub(crate) fn to_json(&self) -> Json {
        match self {
            Self::Bool => json!("bool"),
            Self::Number => json!("number"),
            Self::String => json!("string"),
            Self::Dynamic => json!("dynamic"),
            Self::List(element) => json!(["list", element.to_json()]),
            Self::Set(element) => json!(["set", element.to_json()]),
            Self::Map(element) => json!(["map", element.to_json()]),
            Self::Tuple(elements) => {
                json!(["tuple", Json::from_iter(elements.iter().map(Self::to_json))])
            }
            Self::Object(attributes) => {
                let attributes = attributes.iter().map(|(name, ty)| (name, ty.to_json()));
                json!(["object", Json::from_iter(attributes)])
            }
        }
    }

    pub(super) fn from_json(json: &Json, depth: usize) -> Result<Self, Problem> {
        let depth = descend(depth)?;
        let inner = |json| Self::from_json(json, depth);
        let (kind, argument) = match json.as_array().map(Vec::as_slice) {
            // A third element lists an object's optional attributes, which only constraints have.
            Some([kind, argument] | [kind, argument, _]) => (kind, Some(argument)),
            _ => (json, None),
        };
        Ok(match (kind.as_str(), argument) {
            (Some("bool"), None) => Self::Bool,
            (Some("number"), None) => Self::Number,
            (Some("string"), None) => Self::String,
            (Some("dynamic"), None) => Self::Dynamic,
            (Some("list"), Some(element)) => Self::List(inner(element)?.into()),
            (Some("set"), Some(element)) => Self::Set(inner(element)?.into()),
            (Some("map"), Some(element)) => Self::Map(inner(element)?.into()),
            (Some("tuple"), Some(Json::Array(elements))) => {
                Self::Tuple(elements.iter().map(inner).collect::<Result<_, _>>()?)
            }
            (Some("object"), Some(Json::Object(attributes))) => Self::Object(
                attributes
                    .iter()
                    .map(|(name, ty)| Ok((name.clone(), inner(ty)?)))
                    .collect::<Result<_, Problem>>()?,
            ),
            _ => return Err(Problem::UnknownType),
        })
    }

    /// Converts the elements of a list, set or tuple, each with its own type.
    pub(super) fn convert_items<I, O>(
        &self,
        items: impl ExactSizeIterator<Item = I>,
        convert: impl Fn(I, &Self) -> Result<O, CodecError>,
    ) -> Result<Vec<O>, CodecError> {
        let types = match self {
            Self::List(element) | Self::Set(element) => std::slice::from_ref(&**element),
            Self::Tuple(elements) if elements.len() == items.len() => elements,
            _ => return Err(self.mismatch()),
        };
        items
            .zip(types.iter().cycle())
            .enumerate()
            .map(|(index, (item, ty))| {
                convert(item, ty).map_err(|error| error.under(Step::Index(index)))
            })
            .collect()
    }

    /// Decodes a map or an object. An object drops extra attributes, and missing ones are null.
    pub(super) fn decode_entries<I>(
        &self,
        entries: impl IntoIterator<Item = (String, I)>,
        decode: impl Fn(I, &Self) -> Result<Value, CodecError>,
    ) -> Result<Value, CodecError> {
        let mut decoded = BTreeMap::new();
        match self {
            Self::Map(element) => {
                for (key, item) in entries {
                    let value = decode(item, element)
                        .map_err(|error| error.under(Step::Key(key.clone())))?;
                    decoded.insert(key, value);
                }
                Ok(Value::Map(decoded))
            }
            Self::Object(attributes) => {
                decoded.extend(attributes.keys().map(|name| (name.clone(), Value::Null)));
                for (name, item) in entries {
                    let Some(ty) = attributes.get(&name) else {
                        continue;
                    };
                    let value =
                        decode(item, ty).map_err(|error| error.under(Step::Name(name.clone())))?;
                    decoded.insert(name, value);
                }
                Ok(Value::Object(decoded))
            }
            _ => Err(self.mismatch()),
        }
    }

    /// The error for a value that is not of this type.
    pub(super) fn mismatch(&self) -> CodecError {
        Problem::Expected(match self {
            Self::Bool => "a bool",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Dynamic => "a value with its type",
            Self::List(_) => "a list",
            Self::Set(_) => "a set",
            Self::Map(_) => "a map",
            Self::Tuple(_) => "a tuple of the declared length",
            Self::Object(_) => "an object with the declared attributes",
        })
        .into()
    }
}
