//! Paths into an object, and filters on what they lead to.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;
use teardown_support::problem::Invalid;
use teardown_support::words::join;

use super::names::Glob;

/// Far more than any object is deep. Following a path costs the square of its length.
const MOST_KEYS: usize = 256;

/// A dotted path. `*` is every element, a number is one, and `\.` is a literal dot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldPath(Vec<String>);

text_argument!(FieldPath);

impl FieldPath {
    pub fn keys(&self) -> &[String] {
        &self.0
    }

    pub fn keys_mut(&mut self) -> &mut Vec<String> {
        &mut self.0
    }

    /// The values at this path, less nulls.
    pub fn find<'a>(&self, object: &'a Value) -> Vec<&'a Value> {
        let mut found = Vec::new();
        descend(object, &self.0, &mut found);
        found
    }

    pub fn texts<'a>(&self, object: &'a Value) -> Vec<Cow<'a, str>> {
        let text = |value: &'a Value| match value {
            Value::String(text) => Cow::Borrowed(text.as_str()),
            other => Cow::Owned(other.to_string()),
        };
        self.find(object).into_iter().map(text).collect()
    }
}

fn descend<'a>(value: &'a Value, keys: &[String], found: &mut Vec<&'a Value>) {
    let Some((key, rest)) = keys.split_first() else {
        return found.extend(Some(value).filter(|value| !value.is_null()));
    };
    let children: Vec<_> = match (value, key.as_str()) {
        (Value::Array(items), "*") => items.iter().collect(),
        (Value::Object(entries), "*") => entries.values().collect(),
        (Value::Array(items), key) => {
            Vec::from_iter(key.parse().ok().and_then(|index: usize| items.get(index)))
        }
        (Value::Object(entries), _) => {
            // The dots of a label's key are easily left unescaped, and it must not read as missing.
            for length in 2..=keys.len() {
                if let Some(child) = entries.get(&keys[..length].join(".")) {
                    descend(child, &keys[length..], found);
                }
            }
            Vec::from_iter(entries.get(key))
        }
        _ => Vec::new(),
    };
    children
        .into_iter()
        .for_each(|child| descend(child, rest, found));
}

impl FromStr for FieldPath {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let trimmed = text.trim();
        let keys = split_unescaped(trimmed.strip_prefix('.').unwrap_or(trimmed), '.');
        if keys.len() > MOST_KEYS {
            return Err(Invalid(format!(
                "has a path of more than the limit of {MOST_KEYS} keys"
            )));
        }
        let foreign = |c: char| c.is_whitespace() || c.is_control() || "[]{}()=!,<>\\".contains(c);
        if keys
            .iter()
            .any(|key| key.is_empty() || key.contains(foreign))
        {
            return Err(Invalid(format!(
                "{text:?} is not a path: write it like spec.ports.*.port, with \\. for a dot inside a key"
            )));
        }
        Ok(Self(keys))
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(self.0.iter().map(|key| key.replace('.', "\\.")), "."))
    }
}

/// Comparisons such as `spec.type=LoadBalancer`, all of which must hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldFilter(Vec<Comparison>);

text_argument!(FieldFilter);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub path: FieldPath,
    pub operator: Operator,
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    Unequal,
    MatchesGlob,
}

impl FieldFilter {
    pub fn comparisons(&self) -> &[Comparison] {
        &self.0
    }

    /// Whether it matches by a value that the object has, and not only by one that it lacks.
    pub fn names(&self, object: &Value) -> bool {
        let asks_for_a_value =
            |it: &Comparison| it.operator != Operator::Unequal && !it.path.find(object).is_empty();
        self.matches(object) && self.0.iter().any(asks_for_a_value)
    }

    /// Whether it asks for a label, an annotation or a kind, which mean the same on every kind.
    pub fn suits_any_kind(&self) -> bool {
        let asked = self.0.iter().filter(|it| it.operator != Operator::Unequal);
        asked.map(|it| it.path.keys()).any(|keys| match keys {
            [top] => top == "kind",
            [top, field, ..] => top == "metadata" && (field == "labels" || field == "annotations"),
            [] => false,
        })
    }

    /// With each path outside `metadata` taken for the key of a label.
    pub fn read_as_labels(&self) -> Self {
        let mut filter = self.clone();
        for FieldPath(keys) in filter.0.iter_mut().map(|it| &mut it.path) {
            if keys[0] != "metadata" {
                keys.splice(0..0, ["metadata".into(), "labels".into()]);
            }
        }
        filter
    }

    /// The paths outside `metadata`, where only the objects can show a misspelling.
    pub fn unchecked_paths(&self) -> impl Iterator<Item = &FieldPath> {
        let paths = self.0.iter().map(|it| &it.path);
        paths.filter(|path| path.0[0] != "metadata")
    }

    /// A missing field reads as empty, as in Kubernetes. Of several values, any may match.
    pub fn matches(&self, object: &Value) -> bool {
        self.0.iter().all(
            |Comparison {
                 path,
                 operator,
                 value,
             }| {
                let found = path.texts(object);
                let holds = |text: &str| match operator {
                    Operator::Equal => text == value,
                    Operator::Unequal => text != value,
                    Operator::MatchesGlob => Glob::new(value).matches(text),
                };
                if found.is_empty() {
                    holds("")
                } else {
                    found.iter().any(|text| holds(text))
                }
            },
        )
    }
}

impl FromStr for FieldFilter {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.trim().is_empty() {
            return Err(Invalid(
                "an empty filter would match everything; leave the argument out instead".into(),
            ));
        }
        let comparison = |part: &String| {
            let (path, value) = part.split_once('=').ok_or_else(|| {
                Invalid(format!(
                    "{part:?} is not a comparison: write path=value or path!=value"
                ))
            })?;
            let (path, operator, value) = match (path.strip_suffix('!'), path.strip_suffix('~')) {
                (Some(path), _) => (path, Operator::Unequal, value),
                (_, Some(path)) => (path, Operator::MatchesGlob, value),
                _ => (
                    path,
                    Operator::Equal,
                    value.strip_prefix('=').unwrap_or(value),
                ),
            };
            Ok(Comparison {
                path: path.parse()?,
                operator,
                value: value.trim().to_owned(),
            })
        };
        split_unescaped(text, ',')
            .iter()
            .map(comparison)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operator = match self.operator {
            Operator::Equal => "=",
            Operator::Unequal => "!=",
            Operator::MatchesGlob => "~=",
        };
        write!(
            f,
            "{}{operator}{}",
            self.path,
            self.value.replace(',', "\\,")
        )
    }
}

impl fmt::Display for FieldFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(&self.0, ","))
    }
}

fn split_unescaped(text: &str, separator: char) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for piece in text.split(separator) {
        match parts.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.pop();
                last.push(separator);
                last.push_str(piece);
            }
            _ => parts.push(piece.to_owned()),
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn compares_any_path() {
        let object = json!({
            "metadata": {"annotations": {"a.io/b": "x,y"}},
            "spec": {"type": "LoadBalancer", "on": true, "ports": [{"port": 80}, {"port": 443}]},
        });
        for (filter, expected) in [
            ("spec.type=LoadBalancer", true),
            (".spec.type == LoadBalancer, spec.on=true", true),
            ("spec.type!=LoadBalancer", false),
            ("spec.type=Load*", false),
            ("spec.type~=Load*", true),
            (r"metadata.annotations.a.io/b!=x\,y", false),
            ("spec.missing=", true),
            ("spec.missing!=", false),
            ("spec.missing!=true", true),
            ("spec.ports.*.port=443", true),
            ("spec.ports.0.port=443", false),
            (r"metadata.annotations.a\.io/b=x\,y", true),
        ] {
            assert_eq!(
                filter.parse::<FieldFilter>().unwrap().matches(&object),
                expected,
                "{filter}"
            );
        }
    }

    #[test]
    fn refuses_what_is_not_a_filter() {
        for text in [
            "",
            "spec.type",
            "=x",
            "a..b=c",
            "a=b,",
            "a[0].b=c",
            "a>=1",
            "{.a}=b",
        ] {
            assert!(text.parse::<FieldFilter>().is_err(), "{text:?}");
        }
    }

    proptest! {
        #![proptest_config(teardown_support::seeded())]

        #[test]
        fn a_valid_filter_is_read_as_written(parts in prop::collection::vec(r"[ab*]{1,2}(\\?\.[ab]){0,2}[!~]?=[ab]{0,2}(\\,a)?", 1..4)) {
            let text = parts.join(",");
            let filter: FieldFilter = text.parse()?;
            prop_assert_eq!(filter.0.len(), parts.len());
            prop_assert_eq!(filter.to_string(), text);
        }
    }
}
