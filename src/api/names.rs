//! Names, and patterns for them.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use teardown_support::problem::Invalid;
use teardown_support::words::{join, printable};
use wildmatch::WildMatch;

/// A name, or a pattern in which `*` is any run of characters and `?` any one.
#[derive(Clone, Debug, PartialEq)]
pub struct Glob {
    text: String,
    /// Absent for a single name.
    pattern: Option<WildMatch>,
}

text_argument!(Glob);

impl Glob {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            pattern: text.contains(['*', '?']).then(|| WildMatch::new(text)),
        }
    }

    /// For a name that came from the cluster. A ClusterRole may be called `*`.
    pub fn literal(name: &str) -> Self {
        Self {
            text: name.to_owned(),
            pattern: None,
        }
    }

    pub fn matches(&self, name: &str) -> bool {
        match &self.pattern {
            Some(pattern) => pattern.matches(name),
            None => self.text == name,
        }
    }

    /// The one name that it matches, if it has no wildcard.
    pub fn exact(&self) -> Option<&str> {
        self.pattern.is_none().then_some(&self.text)
    }

    pub fn is_everything(&self) -> bool {
        self.pattern.is_some() && self.text == "*"
    }
}

pub fn any_matches(globs: &[Glob], name: &str) -> bool {
    globs.iter().any(|glob| glob.matches(name))
}

/// Whether a name, written into an argument that takes globs, would mean itself and nothing else.
pub fn reads_as_itself(name: &str) -> bool {
    name.parse::<Glob>()
        .is_ok_and(|glob| glob.exact().is_some())
        && printable(name) == name
}

/// Why one of these could match no namespace.
pub fn namespace_flaw(globs: &[Glob]) -> Option<String> {
    let is_foreign = |c: char| !(c.is_ascii_lowercase() || c.is_ascii_digit() || "-*?".contains(c));
    let name = &globs.iter().find(|it| it.text.contains(is_foreign))?.text;
    Some(format!(
        "{name:?} cannot be a namespace, which has only lower-case letters, digits and '-'"
    ))
}

impl FromStr for Glob {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.is_empty() {
            return Err(Invalid(
                "must not be empty; \"*\" matches everything".into(),
            ));
        }
        // These match nothing in a real cluster, which would read as "gone".
        if text.contains(|c: char| c.is_whitespace() || c.is_control() || ",[]{}".contains(c)) {
            return Err(Invalid(format!(
                "{text:?} is not a name or a glob: give one name an entry, with * and ? as the only wildcards"
            )));
        }
        Ok(Self::new(text))
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Globs, among which exact names are found at once however many there are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NameSet {
    exact: BTreeSet<String>,
    patterns: Vec<Glob>,
}

impl NameSet {
    pub fn matches(&self, name: &str) -> bool {
        self.exact.contains(name) || any_matches(&self.patterns, name)
    }

    pub fn is_empty(&self) -> bool {
        self.exact.is_empty() && self.is_exact()
    }

    pub fn is_exact(&self) -> bool {
        self.patterns.is_empty()
    }
}

impl From<Vec<Glob>> for NameSet {
    fn from(globs: Vec<Glob>) -> Self {
        let (exact, patterns): (Vec<_>, _) =
            globs.into_iter().partition(|glob| glob.exact().is_some());
        Self {
            exact: exact.into_iter().map(|glob| glob.text).collect(),
            patterns,
        }
    }
}

impl fmt::Display for NameSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(
            self.exact
                .iter()
                .chain(self.patterns.iter().map(|glob| &glob.text)),
            ", ",
        ))
    }
}

/// The exact name of a namespace, a release or a workload.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(String);

text_argument!(Name);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let valid = text.len() <= 253
            && text.starts_with(edge)
            && text.ends_with(edge)
            && text.chars().all(|c| edge(c) || c == '-' || c == '.');
        if !valid {
            return Err(Invalid(format!(
                "{text:?} is not a valid name: use lower-case letters, digits, '-' and '.'"
            )));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `namespace/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NamespacedName {
    pub namespace: Name,
    pub name: Name,
}

text_argument!(NamespacedName);

impl FromStr for NamespacedName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (namespace, name) = text
            .split_once('/')
            .ok_or_else(|| Invalid(format!("{text:?} must be written as \"namespace/name\"")))?;
        Ok(Self {
            namespace: namespace.parse()?,
            name: name.parse()?,
        })
    }
}

impl fmt::Display for NamespacedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_whole_names() {
        for (glob, name, expected) in [
            ("team", "team-a", false),
            ("team-*", "team-a", true),
            ("team-?", "team-ab", false),
            ("*.k8s.aws/*", "service.k8s.aws/resources", true),
            ("*", "a/b", true),
        ] {
            assert_eq!(Glob::new(glob).matches(name), expected, "{glob} {name}");
        }
    }

    #[test]
    fn a_literal_name_is_no_pattern() {
        let names = NameSet::from(vec![Glob::literal("team-*")]);
        assert!(names.matches("team-*") && !names.matches("team-a"));
        for (name, expected) in [
            ("system:a", true),
            ("a*", false),
            ("a?", false),
            ("a b", false),
        ] {
            assert_eq!(reads_as_itself(name), expected, "{name}");
        }
    }

    #[test]
    fn text_that_could_match_nothing_is_refused() {
        for text in ["", "a,b", "a b", "team-[ab]", "a\n"] {
            assert!(text.parse::<Glob>().is_err(), "{text:?}");
        }
        for text in ["kueue", "/kueue", "a/", "a/b/c", "A/b", "a/*", "../a"] {
            assert!(text.parse::<NamespacedName>().is_err(), "{text:?}");
        }
    }
}
