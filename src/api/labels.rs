//! Label selectors, as kubectl's `-l` takes them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;
use teardown_support::problem::Invalid;
use teardown_support::words::join;

/// One or more requirements, all of which must hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelSelector(Vec<Requirement>);

text_argument!(LabelSelector);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    pub key: String,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    Absent,
}

impl LabelSelector {
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0
            .iter()
            .all(|Requirement { key, test }| match (test, labels.get(key)) {
                (Test::In(values), value) => value.is_some_and(|value| values.contains(value)),
                (Test::NotIn(values), value) => value.is_none_or(|value| !values.contains(value)),
                (Test::Exists, value) => value.is_some(),
                (Test::Absent, value) => value.is_none(),
            })
    }

    pub fn requirements(&self) -> &[Requirement] {
        &self.0
    }

    pub fn and(mut self, other: &Self) -> Self {
        self.0.extend(other.0.iter().cloned());
        self
    }

    /// Reads a workload's `matchLabels` and `matchExpressions`. Gives nothing for a selector that
    /// is empty or not understood, since that would match more than it should.
    pub fn from_structured(selector: &Value) -> Option<Self> {
        let mut requirements = Vec::new();
        for (key, value) in selector["matchLabels"].as_object().into_iter().flatten() {
            let test = Test::In(vec![value.as_str()?.to_owned()]);
            requirements.push(Requirement {
                key: key.clone(),
                test,
            });
        }
        for expression in selector["matchExpressions"]
            .as_array()
            .into_iter()
            .flatten()
        {
            let values = || serde_json::from_value(expression["values"].clone()).ok();
            let test = match expression["operator"].as_str()? {
                "In" => Test::In(values()?),
                "NotIn" => Test::NotIn(values()?),
                "Exists" => Test::Exists,
                "DoesNotExist" => Test::Absent,
                _ => return None,
            };
            requirements.push(Requirement {
                key: expression["key"].as_str()?.to_owned(),
                test,
            });
        }
        // Parsing its text checks it as any other selector is checked.
        Self(requirements).to_string().parse().ok()
    }
}

impl FromStr for LabelSelector {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.trim().is_empty() {
            return Err(Invalid(
                "an empty selector would match everything; leave the argument out instead".into(),
            ));
        }
        let mut in_set = false;
        let between_requirements = |c: char| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        };
        let requirement = |part: &str| {
            requirement(part.trim()).ok_or_else(|| {
                Invalid(format!(
                    "{part:?} is not a label requirement: write key=value, key!=value, key in (a,b), key notin (a,b), key or !key"
                ))
            })
        };
        text.split(between_requirements)
            .map(requirement)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

fn requirement(text: &str) -> Option<Requirement> {
    let one = |text: &str| value(text).map(|value| vec![value]);
    let (key, test) = if let Some((head, set)) = text.split_once('(') {
        let set = set.strip_suffix(')').filter(|set| !set.trim().is_empty())?;
        let values = set.split(',').map(value).collect::<Option<_>>()?;
        match head.trim_end().rsplit_once(char::is_whitespace)? {
            (key, "in") => (key, Test::In(values)),
            (key, "notin") => (key, Test::NotIn(values)),
            _ => return None,
        }
    } else if let Some((key, rest)) = text.split_once("!=") {
        (key, Test::NotIn(one(rest)?))
    } else if let Some((key, rest)) = text.split_once('=') {
        (key, Test::In(one(rest.strip_prefix('=').unwrap_or(rest))?))
    } else if let Some(key) = text.strip_prefix('!') {
        (key, Test::Absent)
    } else {
        (text, Test::Exists)
    };
    let key = key.trim();
    let (prefix, name) = key.split_once('/').unwrap_or(("none", key));
    (is_word(prefix, 253) && is_word(name, 63)).then(|| Requirement {
        key: key.to_owned(),
        test,
    })
}

fn value(text: &str) -> Option<String> {
    let text = text.trim();
    (text.is_empty() || is_word(text, 63)).then(|| text.to_owned())
}

fn is_word(text: &str, longest: usize) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= longest
        && text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(|c| edge(c) || "-_.".contains(c))
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().map(|Requirement { key, test }| match test {
            Test::In(values) if values.len() == 1 => format!("{key}={}", values[0]),
            Test::NotIn(values) if values.len() == 1 => format!("{key}!={}", values[0]),
            Test::In(values) => format!("{key} in ({})", values.join(",")),
            Test::NotIn(values) => format!("{key} notin ({})", values.join(",")),
            Test::Exists => key.clone(),
            Test::Absent => format!("!{key}"),
        });
        f.write_str(&join(parts, ","))
    }
}

impl serde::Serialize for LabelSelector {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn matches_as_kubernetes_does() {
        let labels = BTreeMap::from([("app".into(), "web".into()), ("a.io/t".into(), "".into())]);
        for (selector, expected) in [
            ("app=web", true),
            ("app == web , a.io/t=", true),
            ("app=web,tier", false),
            ("app!=web", false),
            ("tier!=x", true),
            ("tier=", false),
            ("app in (db, web),!tier", true),
            ("app notin(web)", false),
            ("tier notin (a,b)", true),
        ] {
            let parsed: LabelSelector = selector.parse().unwrap();
            assert_eq!(parsed.matches(&labels), expected, "{selector}");
        }
    }

    #[test]
    fn refuses_what_is_not_a_selector() {
        for text in [
            "", " ", ",", "a=b,", "=b", "a=b=c", "a in ()", "a in (b", "a b", "a=*", "a: b",
        ] {
            assert!(text.parse::<LabelSelector>().is_err(), "{text:?}");
        }
    }

    #[test]
    fn a_structured_selector_is_never_empty() {
        assert_eq!(
            LabelSelector::from_structured(&json!({"matchLabels": {}})),
            None
        );
        let selector = json!({
            "matchLabels": {"a": "b"},
            "matchExpressions": [{"key": "c", "operator": "NotIn", "values": ["d", "e"]}],
        });
        let selector = LabelSelector::from_structured(&selector).unwrap();
        assert_eq!(selector.to_string(), "a=b,c notin (d,e)");
    }

    proptest! {
        #![proptest_config(teardown_support::seeded())]

        #[test]
        fn a_valid_selector_is_read_whole_and_reads_back(parts in prop::collection::vec("![ab]|[ab]( ?(=|!=|==) ?[ab]| (not)?in ?\\([ab](, ?[ab]){0,2}\\))?", 1..4)) {
            let selector: LabelSelector = parts.join(",").parse()?;
            prop_assert_eq!(selector.0.len(), parts.len());
            prop_assert_eq!(selector.to_string().parse(), Ok(selector));
        }
    }
}
