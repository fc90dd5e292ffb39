//! The known part of a block, as plain JSON for `serde` to read.

use serde_json::{Map, Value as Json};

use super::{Number, Value};
use crate::Path;

impl Value {
    /// This block as plain JSON, and the paths of what is not known yet.
    ///
    /// Null and dynamic attributes are left out; null list elements and map entries stay. An
    /// attribute that is or contains an unknown is left out and listed. An unknown block among
    /// known ones is listed and becomes `{}`, so that the others keep their indexes.
    pub fn to_known_json(&self) -> (Json, Vec<Path>) {
        let mut unknown = Vec::new();
        let json = match known(self, &Path::default(), &mut unknown) {
            None if self.is_unknown() => Json::Object(Map::new()),
            json => json.unwrap_or_default(),
        };
        (json, unknown)
    }
}

fn known(value: &Value, path: &Path, unknown: &mut Vec<Path>) -> Option<Json> {
    match value {
        Value::Object(attributes) => Some(
            attributes
                .iter()
                .filter_map(|(name, value)| Some((name, known(value, &path.name(name), unknown)?)))
                .collect(),
        ),
        Value::List(blocks) if blocks.iter().any(|item| matches!(item, Value::Object(_))) => Some(
            blocks
                .iter()
                .enumerate()
                .map(
                    |(index, block)| match known(block, &path.index(index), unknown) {
                        None if block.is_unknown() => Json::Object(Map::new()),
                        json => json.unwrap_or_default(),
                    },
                )
                .collect(),
        ),
        _ if value.contains_unknown() => {
            unknown.push(path.clone());
            None
        }
        Value::Null | Value::Dynamic(_) => None,
        _ => Some(plain(value)),
    }
}

fn plain(value: &Value) -> Json {
    match value {
        Value::Null | Value::Unknown(_) | Value::Dynamic(_) => Json::Null,
        Value::Bool(flag) => Json::from(*flag),
        Value::String(text) => Json::from(text.as_str()),
        Value::Number(number) => plain_number(number),
        Value::List(items) => items.iter().map(plain).collect(),
        Value::Map(entries) | Value::Object(entries) => entries
            .iter()
            .map(|(key, item)| (key, plain(item)))
            .collect(),
    }
}

/// A number that JSON cannot hold becomes text, which is refused, where a null would read as unset.
fn plain_number(number: &Number) -> Json {
    let text = match number {
        Number::Integer(integer) => return Json::from(*integer),
        Number::Float(float) => float.to_string(),
        Number::Decimal(text) => text.clone(),
    };
    text.parse().map_or(Json::String(text), Json::Number)
}
