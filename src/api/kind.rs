//! A kind of object, as discovery describes it.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kind {
    pub group: String,
    pub version: String,
    pub other_versions: Vec<String>,
    pub kind: String,
    pub plural: String,
    /// The singular and the short names.
    pub aliases: Vec<String>,
    pub categories: Vec<String>,
    pub namespaced: bool,
    /// Can be listed and deleted, unlike metrics and reviews.
    pub stored: bool,
}

impl Kind {
    /// For a kind of which only `plural.group` is known.
    pub fn named(name: &str) -> Self {
        let (plural, group) = name.split_once('.').unwrap_or((name, ""));
        Self {
            group: group.into(),
            plural: plural.into(),
            ..Self::default()
        }
    }

    /// The same kind, at any version.
    pub fn is(&self, other: &Self) -> bool {
        self.plural == other.plural && self.group == other.group
    }

    pub fn is_event(&self) -> bool {
        self.plural == "events" && matches!(self.group.as_str(), "" | "events.k8s.io")
    }

    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }

    pub(super) fn is_spelled(&self, name: &str) -> bool {
        self.plural == name
            || self.kind.eq_ignore_ascii_case(name)
            || self.aliases.iter().any(|alias| alias == name)
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = String> {
        [self.plural.clone(), self.kind.to_lowercase()]
            .into_iter()
            .chain(self.aliases.clone())
    }
}

/// `plural.group`, which is also the name of its CRD.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&qualified(&self.plural, &self.group))
    }
}

pub fn qualified(name: &str, group: &str) -> String {
    if group.is_empty() {
        name.to_owned()
    } else {
        format!("{name}.{group}")
    }
}
